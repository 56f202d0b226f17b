//! Why an image cannot be used.

use std::{fmt, io};

use crate::limits;

/// Why an image cannot be used. Its text is written for the row of a skipped item.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text explains it")]
pub enum DecodeError {
    /// The box that was given for the subject lies outside a picture of this size.
    #[error("its box lies outside the picture, which is {width} x {height} pixels")]
    BoxOutside { width: u32, height: u32 },
    #[error("cannot read the file: {0}")]
    Unreadable(io::ErrorKind),
    #[error("it is a pipe, a device or a folder, not a file")]
    NotAFile,
    #[error("the file is empty")]
    EmptyFile,
    #[error("{bytes} bytes are more than the limit of {}", limits::IMAGE_BYTES)]
    TooManyBytes { bytes: u64 },
    #[error("{width} x {height} pixels are more than the limit of {}", limits::PIXELS)]
    TooManyPixels { width: u32, height: u32 },
    #[error("decoding it needs {} MB, which is more memory than there is", bytes / 1_000_000)]
    OutOfMemory { bytes: u64 },
    #[error("the image has no pixels")]
    NoPixels,
    #[error("{bytes} bytes do not make rows of {width} RGB pixels")]
    PartialRow { bytes: usize, width: u32 },
    #[error("not an image in a format that kinlabel reads")]
    UnknownFormat,
    #[error("TIFF with {0} is not supported; save it as PNG")]
    UnsupportedTiff(String),
    #[error(
        "this build of kinlabel cannot read HEIC; build it with the Cargo feature `heic`, or save the image as JPEG"
    )]
    HeicDisabled,
    #[error("the file is cut short")]
    CutShort,
    #[error("cannot decode the image: {0}")]
    Damaged(String),
    #[error("the decoder failed on this file")]
    DecoderPanicked,
}

impl DecodeError {
    pub(crate) fn damaged(cause: impl fmt::Display) -> Self {
        Self::Damaged(cause.to_string())
    }
}

impl From<io::Error> for DecodeError {
    fn from(error: io::Error) -> Self {
        Self::Unreadable(error.kind())
    }
}
