//! Makes a small copy of an image.

use image::codecs::jpeg::JpegEncoder;
use image::{RgbImage, imageops};

use crate::decode::{DecodeError, Picture, decode};

const JPEG_QUALITY: u8 = 75;

/// A JPEG of the image file in `bytes`, whose longer side is at most `side`. A smaller image keeps its size.
///
/// # Errors
/// As [`decode`].
pub fn thumbnail(bytes: &[u8], side: u32) -> Result<Vec<u8>, DecodeError> {
    // `decode` keeps twice the pixels asked for, to hide its reduction from a backbone. The eye needs no such margin.
    let small = decode(bytes, side / 2, |picture| shrink(&picture.pixels, side))?;
    let mut jpeg = Vec::new();
    JpegEncoder::new_with_quality(&mut jpeg, JPEG_QUALITY).encode_image(&small).map_err(DecodeError::damaged)?;
    Ok(jpeg)
}

/// The brightness of a picture that is squashed to `width` x `height`, row by row.
pub fn grey_thumbnail(picture: &Picture, width: u32, height: u32) -> Vec<u8> {
    imageops::grayscale(&imageops::thumbnail(&picture.pixels, width, height)).into_raw()
}

fn shrink(pixels: &RgbImage, side: u32) -> RgbImage {
    let (width, height) = pixels.dimensions();
    let longest = side.max(width).max(height);
    let shrunk = |length: u32| (u64::from(length) * u64::from(side) / u64::from(longest)).max(1) as u32;
    imageops::thumbnail(pixels, shrunk(width), shrunk(height))
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use super::*;

    #[test]
    fn a_thumbnail_keeps_the_proportions_and_never_grows() {
        for ((width, height), expected) in [((200, 100), (50, 25)), ((20, 30), (20, 30)), ((1, 900), (1, 50))] {
            let mut png = Cursor::new(Vec::new());
            RgbImage::new(width, height).write_to(&mut png, image::ImageFormat::Png).unwrap();
            let jpeg = thumbnail(png.get_ref(), 50).unwrap();
            let found = image::load_from_memory_with_format(&jpeg, image::ImageFormat::Jpeg).unwrap();
            assert_eq!((found.width(), found.height()), expected);
        }
    }
}
