//! Decodes TIFF, including the kinds that instruments and scanners write and that the `image` crate has no type for.

use std::io::Cursor;

use image::metadata::Orientation;
use image::{DynamicImage, GrayAlphaImage, GrayImage, ImageFormat, RgbImage};
use tiff::ColorType;
use tiff::decoder::{Decoder, DecodingResult, Limits};
use tiff::tags::Tag;

use super::color::{to_bytes, to_rgb};
use super::error::DecodeError;
use super::generic;
use super::memory::Reservation;
use super::picture::{Picture, upright};

/// Classic TIFF and BigTIFF, in either byte order.
const SIGNATURES: [&[u8]; 4] = [b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"];
const GREY_WITH_ALPHA: ColorType = ColorType::Multiband { bit_depth: 8, num_samples: 2 };
/// The memory to reserve besides a stored sample: two copies in RGB.
const RGB_BYTES_PER_PIXEL: u64 = 6;

pub fn recognizes(bytes: &[u8]) -> bool {
    SIGNATURES.iter().any(|signature| bytes.starts_with(signature))
}

pub fn decode(bytes: &[u8], memory: &mut Reservation) -> Result<Picture, DecodeError> {
    let mut decoder = Decoder::new(Cursor::new(bytes)).map_err(DecodeError::damaged)?;
    let color_type = decoder.colortype().map_err(DecodeError::damaged)?;
    let (width, height) = decoder.dimensions().map_err(DecodeError::damaged)?;
    if !matches!(color_type, ColorType::Gray(16 | 32 | 64) | ColorType::YCbCr(8) | GREY_WITH_ALPHA) {
        return generic::decode(bytes, ImageFormat::Tiff, memory);
    }
    let sample_bytes = u64::from(color_type.bit_depth()) / 8;
    memory.reserve(width, height, sample_bytes + RGB_BYTES_PER_PIXEL)?;

    // The reservation has checked the size of the image, and one strip can be as large as the file.
    let mut limits = Limits::default();
    limits.decoding_buffer_size = usize::MAX;
    limits.intermediate_buffer_size = limits.intermediate_buffer_size.max(bytes.len());

    let orientation = decoder.find_tag_unsigned(Tag::Orientation).ok().flatten().and_then(Orientation::from_exif);
    let samples = decoder.with_limits(limits).read_image().map_err(DecodeError::damaged)?;
    let image = to_image(samples, color_type, width, height).ok_or(DecodeError::UnsupportedTiff)?;
    Ok(upright(to_rgb(image), orientation).into())
}

/// An image with 8-bit samples, or nothing if the samples are of another type or too few.
fn to_image(samples: DecodingResult, color_type: ColorType, width: u32, height: u32) -> Option<DynamicImage> {
    let grey = |bytes| GrayImage::from_raw(width, height, bytes).map(DynamicImage::from);
    match samples {
        DecodingResult::U8(samples) if color_type == GREY_WITH_ALPHA => {
            GrayAlphaImage::from_raw(width, height, samples).map(DynamicImage::from)
        }
        DecodingResult::U8(samples) => {
            let (pixels, _) = samples.as_chunks();
            let rgb = pixels.iter().flat_map(ycbcr_to_rgb).collect();
            RgbImage::from_raw(width, height, rgb).map(DynamicImage::from)
        }
        DecodingResult::U16(samples) => grey(to_bytes(&samples)),
        DecodingResult::I16(samples) => grey(to_bytes(&samples)),
        DecodingResult::F16(samples) => grey(to_bytes(&samples)),
        DecodingResult::U32(samples) => grey(to_bytes(&samples)),
        DecodingResult::I32(samples) => grey(to_bytes(&samples)),
        DecodingResult::F32(samples) => grey(to_bytes(&samples)),
        DecodingResult::F64(samples) => grey(to_bytes(&samples)),
        _ => None,
    }
}

/// The equations of ITU-R BT.601 at full range, as in JPEG.
fn ycbcr_to_rgb(&[y, cb, cr]: &[u8; 3]) -> [u8; 3] {
    // The half turns the truncation below into rounding.
    let y = f32::from(y) + 0.5;
    let cb = f32::from(cb) - 128.0;
    let cr = f32::from(cr) - 128.0;
    let red = y + 1.402 * cr;
    let green = y - 0.344_136 * cb - 0.714_136 * cr;
    let blue = y + 1.772 * cb;
    [red as u8, green as u8, blue as u8]
}
