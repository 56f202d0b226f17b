//! Decodes JPEG, at a fraction of its size where that is enough.

use image::ImageFormat;
use image::metadata::Orientation;
use libjpeg_turbo_rs::{ColorSpace, DecodeWarning, Decoder, Image, JpegError, PixelFormat, ScalingFactor};

use super::error::DecodeError;
use super::generic;
use super::memory::Reservation;
use super::note::Note;
use super::picture::{NeededSide, Picture, rgb_image, upright};
use super::raster::multiply_bytes;

/// The factors by which the decoder can shrink an image at little cost, largest first.
const REDUCTIONS: [u32; 3] = [8, 4, 2];
/// A reduction must leave this many pixels along a side for each one needed. Then the later resize hides it.
const OVERSAMPLING: u32 = 2;
/// The memory to reserve for each pixel of the output.
const BYTES_PER_OUTPUT_PIXEL: u64 = 8;
/// With several scans, every coefficient stays in memory, so this is reserved for each pixel of the file instead.
const BYTES_PER_PROGRESSIVE_PIXEL: u64 = 12;
/// A file that is cut short is read if no more than this fraction of the picture is lost.
const MOST_LOST: f64 = 0.1;
/// The samples that the decoder gives for what is lost: mid-grey, or its inverse.
const LOST_SAMPLES: [u8; 2] = [127, 128];
const START_OF_SCAN: [u8; 2] = [0xFF, 0xDA];
const END_OF_IMAGE: [u8; 2] = [0xFF, 0xD9];

/// The result has at least `needed_side` pixels on its shorter side, if the file has.
pub fn decode(bytes: &[u8], needed_side: NeededSide, memory: &mut Reservation) -> Result<Picture, DecodeError> {
    match decode_with(bytes, false, needed_side, memory) {
        // A lenient decoder is slower, so only these files get one.
        Err(DecodeError::CutShort) => {
            *memory = Reservation::default();
            let picture = decode_with(&[bytes, &END_OF_IMAGE].concat(), true, needed_side, memory)?;
            Ok(Picture { notes: vec![Note::CutShort], ..picture })
        }
        outcome => outcome,
    }
}

fn decode_with(
    bytes: &[u8],
    lenient: bool,
    needed_side: NeededSide,
    memory: &mut Reservation,
) -> Result<Picture, DecodeError> {
    let mut decoder = Decoder::new(bytes)?;
    let is_cmyk = matches!(decoder.jpeg_color_space(), ColorSpace::Cmyk | ColorSpace::Ycck);
    let is_subsampled =
        decoder.header().components.iter().any(|ink| ink.horizontal_sampling * ink.vertical_sampling > 1);
    if is_cmyk && is_subsampled {
        return decode_subsampled_inks(bytes, lenient, memory);
    }
    let width = decoder.header().width as u32;
    let height = decoder.header().height as u32;
    let short_side = width.min(height);
    let leaves_enough = |&reduction: &u32| short_side / reduction >= OVERSAMPLING * needed_side(short_side);
    let reduction = REDUCTIONS.into_iter().find(leaves_enough).unwrap_or(1);
    let bytes_per_pixel = if decoder.has_multiple_scans() {
        BYTES_PER_PROGRESSIVE_PIXEL
    } else {
        BYTES_PER_OUTPUT_PIXEL.div_ceil(u64::from(reduction * reduction))
    };
    memory.reserve(width, height, bytes_per_pixel)?;

    decoder.set_output_format(if is_cmyk { PixelFormat::Cmyk } else { PixelFormat::Rgb });
    decoder.set_scale(ScalingFactor::try_new(1, reduction)?);
    decoder.set_lenient(lenient);
    let decoded = decoder.decode_image()?;
    if lenient {
        check_loss(&decoded)?;
    }
    let rgb = if is_cmyk { cmyk_to_rgb(decoded.data) } else { decoded.data };
    let pixels = rgb_image(decoded.width as u32, decoded.height as u32, rgb)?;

    let orientation = decoder.exif_orientation().and_then(Orientation::from_exif);
    let full_size = if orientation.is_some_and(swaps_sides) { [height, width] } else { [width, height] };
    Ok(Picture { pixels: upright(pixels, orientation), notes: Vec::new(), full_size, reduction })
}

/// `libjpeg_turbo_rs` panics on some of these, so the `image` crate reads them. It would make up any part that is
/// missing without a word, so the file must be whole.
fn decode_subsampled_inks(bytes: &[u8], was_cut: bool, memory: &mut Reservation) -> Result<Picture, DecodeError> {
    let last = |marker: [u8; 2]| bytes.windows(2).rposition(|pair| pair == marker);
    if was_cut || last(END_OF_IMAGE) < last(START_OF_SCAN) {
        return Err(DecodeError::CutShort);
    }
    generic::decode(bytes, ImageFormat::Jpeg, memory)
}

/// Checks that a lenient decoder made up little of the picture.
///
/// The loss is counted in the pixels, because a progressive file that lacks half its last scan lacks only fine detail.
fn check_loss(decoded: &Image) -> Result<(), DecodeError> {
    let is_damage = |warning: &DecodeWarning| {
        matches!(warning, DecodeWarning::HuffmanError { .. } | DecodeWarning::UnsupportedRecovered { .. })
    };
    if decoded.warnings.iter().any(is_damage) {
        return Err(DecodeError::damaged("its compressed data is corrupt"));
    }
    let pixels = decoded.data.chunks(decoded.pixel_format.bytes_per_pixel());
    let allowed = MOST_LOST * pixels.len() as f64;
    let lost = pixels.filter(|pixel| pixel.iter().all(|sample| LOST_SAMPLES.contains(sample))).count();
    if lost as f64 > allowed { Err(DecodeError::CutShort) } else { Ok(()) }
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

impl From<JpegError> for DecodeError {
    fn from(error: JpegError) -> Self {
        match error {
            JpegError::UnexpectedEof => Self::CutShort,
            other => Self::damaged(other),
        }
    }
}

#[cfg(test)]
mod tests {
    use image::RgbImage;
    use image::codecs::jpeg::JpegEncoder;

    use super::*;

    /// A file whose bytes are spread evenly over its rows.
    fn file() -> Vec<u8> {
        let texture = RgbImage::from_fn(128, 512, |x, y| [(x * y * 7) as u8, (x * 2) as u8, 20].into());
        let mut file = Vec::new();
        JpegEncoder::new(&mut file).encode_image(&texture).unwrap();
        file
    }

    fn read(bytes: &[u8]) -> Result<Picture, DecodeError> {
        decode(bytes, &|_| 128, &mut Reservation::default())
    }

    #[test]
    fn a_file_that_lacks_its_last_hundredth_is_read_with_a_note() {
        let file = file();
        let whole = read(&file).unwrap();
        let cut = read(&file[..file.len() * 99 / 100]).unwrap();
        assert_eq!(whole.notes, []);
        assert_eq!(cut.notes, [Note::CutShort]);
        assert!(whole.pixels.rows().zip(cut.pixels.rows()).take(490).all(|(whole, cut)| whole.eq(cut)));
    }

    #[test]
    fn a_file_that_lacks_much_is_refused() {
        let file = file();
        for kept in [100, file.len() / 2, file.len() * 8 / 10] {
            assert_eq!(read(&file[..kept]).err(), Some(DecodeError::CutShort), "{kept}");
        }
    }
}
