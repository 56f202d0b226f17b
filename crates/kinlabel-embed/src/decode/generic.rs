//! Decodes the formats that the `image` crate reads as they are: PNG, WebP, BMP, GIF and PNM.

use std::io::Cursor;

use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, RgbImage};
use ndarray::ArrayView2;

use super::error::DecodeError;
use super::levels::{Levels, Sample};
use super::memory::Reservation;
use super::picture::{Picture, upright};
use super::raster::{Alpha, Colour, Raster};

/// What a decoder may allocate beside the picture: for a colour profile, say, or a GIF's frame.
const DECODER_BYTES: u64 = 256 << 20;

pub fn decode(bytes: &[u8], format: ImageFormat, memory: &mut Reservation) -> Result<Picture, DecodeError> {
    let mut decoder_limits = image::Limits::default();
    decoder_limits.max_alloc = Some(DECODER_BYTES);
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

fn to_rgb(image: DynamicImage) -> RgbImage {
    if let Some(deep) = image.as_flat_samples_u16() {
        return samples_to_rgb(&image, deep.samples, None);
    }
    if image.has_alpha() {
        return samples_to_rgb(&image, image.as_bytes(), Some(Levels::of_bits(8)));
    }
    image.into_rgb8()
}

fn samples_to_rgb<T: Sample>(image: &DynamicImage, samples: &[T], levels: Option<Levels>) -> RgbImage {
    let channels = usize::from(image.color().channel_count());
    let raster = Raster {
        width: image.width(),
        height: image.height(),
        colour: if image.color().has_color() { Colour::Rgb } else { Colour::Grey },
        alpha: image.has_alpha().then_some(Alpha { channel: channels - 1, premultiplied: false }),
        levels,
        no_data: None,
    };
    raster.to_rgb(ArrayView2::from_shape((samples.len() / channels, channels), samples).expect("whole pixels"))
}
