//! Decodes JPEG, at a fraction of its size where that is enough.

use image::metadata::Orientation;
use libjpeg_turbo_rs::{ColorSpace, Decoder, PixelFormat, ScalingFactor};

use super::color::multiply_bytes;
use super::error::DecodeError;
use super::memory::Reservation;
use super::picture::{Picture, rgb_image, upright};

/// The factors by which the decoder can shrink an image at little cost, largest first.
const REDUCTIONS: [u32; 3] = [8, 4, 2];
/// A reduction must leave this many pixels along a side for each one needed. Then the later resize hides it.
const OVERSAMPLING: u32 = 2;
/// The memory to reserve for each pixel of the output.
const BYTES_PER_OUTPUT_PIXEL: u64 = 8;
/// With several scans, every coefficient stays in memory, so this is reserved for each pixel of the file instead.
const BYTES_PER_PROGRESSIVE_PIXEL: u64 = 12;

/// The result has at least `needed_side` pixels on its shorter side, if the file has.
pub fn decode(bytes: &[u8], needed_side: u32, memory: &mut Reservation) -> Result<Picture, DecodeError> {
    let mut decoder = Decoder::new(bytes).map_err(DecodeError::damaged)?;
    let width = decoder.header().width as u32;
    let height = decoder.header().height as u32;
    let leaves_enough = |&reduction: &u32| width.min(height) / reduction >= OVERSAMPLING * needed_side;
    let reduction = REDUCTIONS.into_iter().find(leaves_enough).unwrap_or(1);
    let bytes_per_pixel = if decoder.has_multiple_scans() {
        BYTES_PER_PROGRESSIVE_PIXEL
    } else {
        BYTES_PER_OUTPUT_PIXEL.div_ceil(u64::from(reduction * reduction))
    };
    memory.reserve(width, height, bytes_per_pixel)?;

    let is_cmyk = matches!(decoder.jpeg_color_space(), ColorSpace::Cmyk | ColorSpace::Ycck);
    decoder.set_output_format(if is_cmyk { PixelFormat::Cmyk } else { PixelFormat::Rgb });
    decoder.set_scale(ScalingFactor::try_new(1, reduction).map_err(DecodeError::damaged)?);
    let decoded = decoder.decode_image().map_err(DecodeError::damaged)?;
    let rgb = if is_cmyk { cmyk_to_rgb(decoded.data) } else { decoded.data };
    let pixels = rgb_image(decoded.width as u32, decoded.height as u32, rgb)?;

    let orientation = decoder.exif_orientation().and_then(Orientation::from_exif);
    let full_size = if orientation.is_some_and(swaps_sides) { [height, width] } else { [width, height] };
    Ok(Picture { pixels: upright(pixels, orientation), full_size, reduction })
}

/// JPEG stores inks inverted, so each sample already says how much light gets through.
fn cmyk_to_rgb(cmyk: Vec<u8>) -> Vec<u8> {
    let (pixels, _) = cmyk.as_chunks();
    pixels.iter().flat_map(|&[c, m, y, k]| [c, m, y].map(|ink| multiply_bytes(ink, k))).collect()
}

fn swaps_sides(orientation: Orientation) -> bool {
    use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
    matches!(orientation, Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH)
}
