//! A decoded image.

use image::metadata::Orientation;
use image::{DynamicImage, RgbImage};

use super::error::DecodeError;
use super::note::Note;

/// The pixels that are needed on a picture's shorter side, given the number that its file has there.
pub type NeededSide<'a> = &'a dyn Fn(u32) -> u32;

/// An upright image in 8-bit RGB.
pub struct Picture {
    /// The pixels, which may be fewer than the file holds.
    pub pixels: RgbImage,
    /// What the user should know of how it was read.
    pub notes: Vec<Note>,
    /// The upright width and height in the file.
    pub(crate) full_size: [u32; 2],
    /// `pixels` has `full_size` divided by this, rounded up.
    pub(crate) reduction: u32,
}

impl Picture {
    /// A picture from rows of `width` pixels, with three bytes for each.
    ///
    /// # Errors
    /// `PartialRow` unless there are whole rows, and at least one.
    pub fn from_rgb(width: u32, rgb: &[u8]) -> Result<Self, DecodeError> {
        let partial_row = DecodeError::PartialRow { bytes: rgb.len(), width };
        let row_bytes = 3 * width as usize;
        if rgb.is_empty() || !rgb.len().is_multiple_of(row_bytes) {
            return Err(partial_row);
        }
        let height = (rgb.len() / row_bytes) as u32;
        RgbImage::from_raw(width, height, rgb.to_vec()).map(Self::from).ok_or(partial_row)
    }
}

impl From<RgbImage> for Picture {
    fn from(pixels: RgbImage) -> Self {
        Self { full_size: pixels.dimensions().into(), pixels, notes: Vec::new(), reduction: 1 }
    }
}

/// The image that a decoder's output makes.
///
/// # Errors
/// `Damaged` if there are too few bytes.
pub fn rgb_image(width: u32, height: u32, rgb: Vec<u8>) -> Result<RgbImage, DecodeError> {
    RgbImage::from_raw(width, height, rgb).ok_or_else(|| DecodeError::damaged("wrong size"))
}

/// Turns and flips the pixels as the file's EXIF orientation, if it has one, asks.
pub fn upright(pixels: RgbImage, orientation: Option<Orientation>) -> RgbImage {
    let Some(orientation) = orientation else { return pixels };
    let mut image = DynamicImage::from(pixels);
    image.apply_orientation(orientation);
    image.into_rgb8()
}
