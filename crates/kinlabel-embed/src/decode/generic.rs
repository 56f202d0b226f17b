//! Decodes the formats that the `image` crate reads as they are: PNG, WebP, BMP, GIF, PNM and ordinary TIFF.

use std::io::Cursor;

use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader};

use super::color::to_rgb;
use super::error::DecodeError;
use super::memory::Reservation;
use super::picture::{Picture, upright};
use crate::limits;

/// The widest pixel is four `f32`.
const MAX_BYTES_PER_PIXEL: u64 = 16;

pub fn decode(bytes: &[u8], format: ImageFormat, memory: &mut Reservation) -> Result<Picture, DecodeError> {
    let mut decoder_limits = image::Limits::default();
    decoder_limits.max_alloc = Some(MAX_BYTES_PER_PIXEL * limits::PIXELS);
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.limits(decoder_limits);
    let mut decoder = reader.into_decoder().map_err(DecodeError::damaged)?;

    // Room for the stored pixels twice over, and for the result in RGB.
    let (width, height) = decoder.dimensions();
    let stored_bytes = u64::from(decoder.color_type().bytes_per_pixel());
    memory.reserve(width, height, 2 * stored_bytes + 3)?;

    let orientation = decoder.orientation().ok();
    let image = DynamicImage::from_decoder(decoder).map_err(DecodeError::damaged)?;
    Ok(upright(to_rgb(image), orientation).into())
}
