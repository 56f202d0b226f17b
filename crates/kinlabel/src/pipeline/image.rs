//! An image as the caller gives it: its name in the cache, and its pixels.

use std::borrow::Cow;
use std::path::Path;

use kinlabel_embed::decode::{self, DecodeError, NeededSide, Picture};

use crate::Run;
use crate::cache::{Cache, Key};

/// One image to embed.
#[derive(Clone, Copy, Debug)]
pub enum Image<'a> {
    /// An image file.
    File(&'a Path),
    /// The bytes of an image file.
    Encoded(&'a [u8]),
    /// Rows of RGB bytes. Their features are not cached.
    Pixels {
        /// Pixels in a row.
        width: u32,
        /// Three bytes for each pixel.
        rgb: &'a [u8],
    },
}

impl Image<'_> {
    /// The hash of its content, if what is made of it may be cached.
    pub(super) fn content_key(&self, cache: &Cache, run: &Run) -> Result<Option<Key>, DecodeError> {
        Ok(match *self {
            Self::File(path) => {
                decode::check_file(path)?;
                Some(cache.content_key(path, run)?)
            }
            Self::Encoded(bytes) => Some(Key::of_bytes(bytes)),
            Self::Pixels { .. } => None,
        })
    }

    /// What `shrink` makes of its picture, as in [`decode::decode`]. The key is of the very bytes that were decoded, in
    /// case a file has changed since it was looked up.
    pub(super) fn decode<T>(
        &self,
        needed_side: NeededSide,
        shrink: impl FnOnce(Picture) -> T,
    ) -> Result<(T, Option<Key>), DecodeError> {
        let bytes = match *self {
            Self::File(path) => Cow::Owned(std::fs::read(path)?),
            Self::Encoded(bytes) => Cow::Borrowed(bytes),
            Self::Pixels { width, rgb } => return Ok((shrink(Picture::from_rgb(width, rgb)?), None)),
        };
        Ok((decode::decode_for(&bytes, needed_side, shrink)?, Some(Key::of_bytes(&bytes))))
    }

    /// How a notice refers to it, if it has this number among the images.
    pub(super) fn name(&self, number: usize) -> String {
        match self {
            Self::File(path) => path.display().to_string(),
            _ => format!("image {number}"),
        }
    }
}
