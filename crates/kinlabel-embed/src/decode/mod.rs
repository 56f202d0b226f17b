//! Decodes an image file to upright 8-bit RGB. The format is told from the content, not from the name.

mod error;
mod generic;
#[cfg_attr(not(feature = "heic"), path = "heic/disabled.rs")]
mod heic;
mod jpeg;
mod levels;
mod memory;
mod note;
mod picture;
mod raster;
mod tiff;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use image::ImageFormat;

pub use self::error::DecodeError;
use self::memory::Reservation;
pub use self::note::Note;
pub use self::picture::{NeededSide, Picture};
use crate::limits;

/// Checks that a path is a file, and small enough to read. Opening a pipe could wait for ever.
///
/// # Errors
/// `Unreadable`, `NotAFile` or `TooManyBytes`.
pub fn check_file(path: &Path) -> Result<(), DecodeError> {
    let metadata = std::fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(DecodeError::NotAFile);
    }
    let bytes = metadata.len();
    if bytes > limits::IMAGE_BYTES {
        return Err(DecodeError::TooManyBytes { bytes });
    }
    Ok(())
}

/// Decodes `bytes` and hands the picture to `shrink`, which needs no more than `needed_side` pixels on the shorter side.
///
/// The picture counts against a memory budget that all threads share, until `shrink` returns. So `shrink` must not
/// wait for other threads: they may be waiting for this picture's memory.
///
/// # Errors
/// If `bytes` are not an image in a format that this build reads, or the image is too large.
pub fn decode<T>(bytes: &[u8], needed_side: u32, shrink: impl FnOnce(Picture) -> T) -> Result<T, DecodeError> {
    decode_for(bytes, &|_| needed_side, shrink)
}

/// The same as [`decode`], where the pixels needed depend on how many the file has on its shorter side.
///
/// # Errors
/// As [`decode`].
pub fn decode_for<T>(
    bytes: &[u8],
    needed_side: NeededSide,
    shrink: impl FnOnce(Picture) -> T,
) -> Result<T, DecodeError> {
    if bytes.is_empty() {
        return Err(DecodeError::EmptyFile);
    }
    let mut memory = Reservation::default();
    // One bad file must not end a run of hours, even through a decoder's own fault.
    let attempt = catch_unwind(AssertUnwindSafe(|| decode_by_format(bytes, needed_side, &mut memory)));
    let picture = attempt.unwrap_or(Err(DecodeError::DecoderPanicked))?;
    if picture.pixels.is_empty() {
        return Err(DecodeError::NoPixels);
    }
    Ok(shrink(picture))
}

fn decode_by_format(bytes: &[u8], needed_side: NeededSide, memory: &mut Reservation) -> Result<Picture, DecodeError> {
    match image::guess_format(bytes) {
        Ok(ImageFormat::Jpeg) => jpeg::decode(bytes, needed_side, memory),
        _ if tiff::recognizes(bytes) => tiff::decode(bytes, memory),
        Ok(format) if format.reading_enabled() => generic::decode(bytes, format, memory),
        _ if heic::recognizes(bytes) => heic::decode(bytes, memory),
        _ => Err(DecodeError::UnknownFormat),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error_of(bytes: &[u8]) -> DecodeError {
        decode(bytes, 1, drop).unwrap_err()
    }

    #[test]
    fn each_kind_of_bad_file_has_its_own_error() {
        assert_eq!(error_of(b""), DecodeError::EmptyFile);
        assert_eq!(error_of(b"hello"), DecodeError::UnknownFormat);
        assert_eq!(error_of(b"\0\0\0\x14ftypavif\0\0\0\0mif1 heic"), DecodeError::UnknownFormat);
        assert_eq!(error_of(b"P5 20000 20000 255 "), DecodeError::TooManyPixels { width: 20_000, height: 20_000 });
        assert!(matches!(error_of(b"P5 2 2 255 cut"), DecodeError::Damaged(_)));
    }

    #[test]
    #[cfg(not(feature = "heic"))]
    fn without_its_feature_heic_is_still_recognised() {
        assert_eq!(error_of(b"\0\0\0\x14ftypheic\0\0\0\0mif1"), DecodeError::HeicDisabled);
        assert_eq!(error_of(b"\0\0\0\x14ftypmif1\0\0\0\0heic"), DecodeError::HeicDisabled);
        assert_eq!(error_of(b"\0\0\0\x10ftypisom\0\0\0\0heic"), DecodeError::UnknownFormat);
    }

    #[test]
    fn raw_pixels_must_make_whole_rows() {
        assert_eq!(Picture::from_rgb(2, &[0; 18]).unwrap().pixels.dimensions(), (2, 3));
        for (width, bytes) in [(2, 9), (2, 0), (0, 6)] {
            assert_eq!(Picture::from_rgb(width, &vec![0; bytes]).err(), Some(DecodeError::PartialRow { bytes, width }));
        }
    }
}
