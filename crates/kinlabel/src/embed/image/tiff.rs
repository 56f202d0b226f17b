//! The kinds of TIFF that instruments and scanners write, and that the `image` crate has no type for.

use std::io::Cursor;

use image::metadata::Orientation;
use image::{DynamicImage, GrayAlphaImage, GrayImage, ImageFormat, RgbImage};
use tiff::ColorType;
use tiff::decoder::{Decoder, DecodingResult, Limits};
use tiff::tags::Tag;

use super::{MemoryShare, Picture, Reason, damaged, other, to_bytes, to_rgb, upright};

/// Classic TIFF and BigTIFF, in either byte order.
pub const SIGNATURES: [&[u8]; 4] = [b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"];

pub(super) fn decode(bytes: &[u8], share: &mut MemoryShare) -> Result<Picture, Reason> {
    let mut decoder = Decoder::new(Cursor::new(bytes)).map_err(damaged)?;
    let (kind, (width, height)) = (decoder.colortype().map_err(damaged)?, decoder.dimensions().map_err(damaged)?);
    let grey_with_alpha = ColorType::Multiband { bit_depth: 8, num_samples: 2 };
    if !matches!(kind, ColorType::Gray(16 | 32 | 64) | ColorType::YCbCr(8)) && kind != grey_with_alpha {
        return other(bytes, ImageFormat::Tiff, share);
    }
    share.reserve(width, height, u64::from(kind.bit_depth()) / 8 + 6)?;
    let orientation = decoder.find_tag_unsigned(Tag::Orientation).ok().flatten().and_then(Orientation::from_exif);
    let mut allowance = Limits::default();
    (allowance.decoding_buffer_size, allowance.intermediate_buffer_size) =
        (usize::MAX, bytes.len().max(allowance.intermediate_buffer_size));
    let grey = |samples| GrayImage::from_raw(width, height, samples).map(DynamicImage::from);
    let image = match decoder.with_limits(allowance).read_image().map_err(damaged)? {
        DecodingResult::U8(samples) if kind == grey_with_alpha => {
            GrayAlphaImage::from_raw(width, height, samples).map(Into::into)
        }
        DecodingResult::U8(samples) => {
            RgbImage::from_raw(width, height, samples.as_chunks().0.iter().flat_map(from_ycbcr).collect())
                .map(Into::into)
        }
        DecodingResult::U16(samples) => grey(to_bytes(&samples)),
        DecodingResult::I16(samples) => grey(to_bytes(&samples)),
        DecodingResult::F16(samples) => grey(to_bytes(&samples)),
        DecodingResult::U32(samples) => grey(to_bytes(&samples)),
        DecodingResult::I32(samples) => grey(to_bytes(&samples)),
        DecodingResult::F32(samples) => grey(to_bytes(&samples)),
        DecodingResult::F64(samples) => grey(to_bytes(&samples)),
        _ => None,
    };
    let image = image.ok_or("this kind of TIFF is not supported; save it as PNG")?;
    Ok(upright(to_rgb(image), orientation.unwrap_or(Orientation::NoTransforms)).into())
}

/// ITU-R BT.601, as in JPEG.
fn from_ycbcr(pixel: &[u8; 3]) -> [u8; 3] {
    let [luma, blue, red] = [f32::from(pixel[0]) + 0.5, f32::from(pixel[1]) - 128.0, f32::from(pixel[2]) - 128.0];
    [luma + 1.402 * red, luma - 0.344_136 * blue - 0.714_136 * red, luma + 1.772 * blue].map(|value| value as u8)
}
