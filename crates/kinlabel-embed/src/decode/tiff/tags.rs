//! What the tags of a page say of its samples.

use tiff::decoder::ifd::Value;
use tiff::tags::{CompressionMethod, ExtraSamples, PhotometricInterpretation, SampleFormat, Tag};

use super::file::PageDecoder;
use crate::decode::error::DecodeError;
use crate::decode::levels::Levels;
use crate::decode::raster::{Alpha, BT601, CHANNELS_SHOWN, Colour, Raster};

const YCBCR_COEFFICIENTS: Tag = Tag::Unknown(529);
/// The `FillOrder` of bytes whose lowest bit comes first.
const REVERSED_BITS: u16 = 2;

/// The meaning of a page's samples.
pub struct Tags {
    pub raster: Raster,
    pub bits: u8,
    pub samples_per_pixel: usize,
    /// Whether a pixel has samples that are neither its colour nor its alpha.
    pub has_unused_samples: bool,
}

impl Tags {
    pub fn read(page: &mut PageDecoder) -> Result<Self, DecodeError> {
        let (width, height) = page.dimensions()?;
        let bits = numbers(page, Tag::BitsPerSample).first().map_or(1, |&bits| bits as u8);
        let samples_per_pixel = number(page, Tag::SamplesPerPixel).map_or(1, usize::from);
        let format = number(page, Tag::SampleFormat).map_or(SampleFormat::Uint, SampleFormat::from_u16_exhaustive);
        let can_be_unpacked = bits < 16 && format == SampleFormat::Uint;
        if is_packed(bits) && !can_be_unpacked {
            return Err(unsupported(format!("this kind of {bits}-bit sample")));
        }
        if number(page, Tag::FillOrder) == Some(REVERSED_BITS) {
            return Err(unsupported("reversed bits"));
        }

        let mut alpha = alpha(page, samples_per_pixel);
        let opaque_samples = alpha.map_or(samples_per_pixel, |alpha| alpha.channel);
        let colour = colour(page, opaque_samples)?;
        if colour.channels() > opaque_samples {
            return Err(DecodeError::damaged("its pixels have too few samples for their colours"));
        }
        // Some programs write RGBA without saying what the fourth sample is.
        if colour == Colour::Rgb && samples_per_pixel == 4 && numbers(page, Tag::ExtraSamples).is_empty() {
            alpha = Some(Alpha { channel: 3, premultiplied: false });
        }
        let has_unused_samples = samples_per_pixel > colour.channels() + usize::from(alpha.is_some());

        let is_light = matches!(colour, Colour::Grey | Colour::InvertedGrey | Colour::Bands | Colour::Rgb);
        let levels = match colour {
            // An index stays as it is.
            Colour::Palette(_) if bits <= 8 => Some(Levels::of_bits(8)),
            Colour::Palette(_) => return Err(unsupported(format!("a palette of {bits} bits"))),
            // Inks and chroma have a fixed range at any depth.
            _ if format == SampleFormat::Uint && (bits <= 8 || !is_light) => Some(Levels::of_bits(bits)),
            _ => None,
        };
        let raster = Raster { width, height, colour, alpha, levels, no_data: no_data(page, format, bits) };
        Ok(Self { raster, bits, samples_per_pixel, has_unused_samples })
    }
}

/// Whether samples of this many bits share their bytes, as bilevel and 12-bit ones do.
pub fn is_packed(bits: u8) -> bool {
    !matches!(bits, 8 | 16 | 32 | 64)
}

fn colour(page: &mut PageDecoder, opaque_samples: usize) -> Result<Colour, DecodeError> {
    use PhotometricInterpretation::{BlackIsZero, CMYK, RGB, RGBPalette, WhiteIsZero, YCbCr};
    match number(page, Tag::PhotometricInterpretation).and_then(PhotometricInterpretation::from_u16) {
        // GDAL marks any stack of bands as grey. A lone further sample is more often a mask or a depth than a colour.
        Some(BlackIsZero) if opaque_samples >= CHANNELS_SHOWN => Ok(Colour::Bands),
        Some(BlackIsZero) => Ok(Colour::Grey),
        Some(WhiteIsZero) => Ok(Colour::InvertedGrey),
        Some(RGB) => Ok(Colour::Rgb),
        Some(CMYK) => Ok(Colour::Cmyk),
        Some(RGBPalette) => Ok(Colour::Palette(palette(page)?)),
        Some(YCbCr) if is_subsampled(page) => Err(unsupported("subsampled YCbCr")),
        Some(YCbCr) => Ok(Colour::YCbCr(luma_weights(page).unwrap_or(BT601))),
        _ => Err(unsupported("Lab colours or a mask")),
    }
}

/// The extra samples come last in a pixel, and any of them may be alpha.
fn alpha(page: &mut PageDecoder, samples_per_pixel: usize) -> Option<Alpha> {
    let extras = numbers(page, Tag::ExtraSamples);
    let first_extra = samples_per_pixel.checked_sub(extras.len())?;
    (first_extra..).zip(extras).find_map(|(channel, kind)| match ExtraSamples::from_u16(kind)? {
        ExtraSamples::AssociatedAlpha => Some(Alpha { channel, premultiplied: true }),
        ExtraSamples::UnassociatedAlpha => Some(Alpha { channel, premultiplied: false }),
        _ => None,
    })
}

/// The tag lists all the reds, then the greens, then the blues, in 16 bits.
fn palette(page: &mut PageDecoder) -> Result<Vec<[u8; 3]>, DecodeError> {
    let values = page.get_tag_u16_vec(Tag::ColorMap)?;
    // Old programs wrote bytes. libtiff tells them apart in the same way.
    let shift = if values.iter().all(|&value| value <= u8::MAX.into()) { 0 } else { u8::BITS };
    let colours = values.len() / 3;
    Ok((0..colours).map(|index| [0, 1, 2].map(|channel| (values[channel * colours + index] >> shift) as u8)).collect())
}

/// Whether there is less chroma than luma after decompression. JPEG's decoder restores it.
fn is_subsampled(page: &mut PageDecoder) -> bool {
    let is_jpeg = number(page, Tag::Compression) == Some(CompressionMethod::ModernJPEG.to_u16());
    !is_jpeg && numbers(page, Tag::ChromaSubsampling) != [1, 1]
}

fn luma_weights(page: &mut PageDecoder) -> Option<[f32; 2]> {
    let Ok(Value::List(weights)) = page.get_tag(YCBCR_COEFFICIENTS) else { return None };
    let fraction = |value: &Value| match *value {
        Value::Rational(numerator, denominator) => Some(numerator as f32 / denominator as f32),
        _ => None,
    };
    Some([fraction(weights.first()?)?, fraction(weights.get(2)?)?])
}

/// GDAL's tag holds the value as text, which may have more digits than the samples.
fn no_data(page: &mut PageDecoder, format: SampleFormat, bits: u8) -> Option<f64> {
    let value: f64 = page.get_tag_ascii_string(Tag::GdalNodata).ok()?.trim().parse().ok()?;
    Some(if format == SampleFormat::IEEEFP && bits == 32 { f64::from(value as f32) } else { value })
}

/// The first value of a tag, if the page has it.
pub fn number(page: &mut PageDecoder, tag: Tag) -> Option<u16> {
    numbers(page, tag).first().copied()
}

fn numbers(page: &mut PageDecoder, tag: Tag) -> Vec<u16> {
    page.find_tag_unsigned_vec(tag).ok().flatten().unwrap_or_default()
}

fn unsupported(feature: impl Into<String>) -> DecodeError {
    DecodeError::UnsupportedTiff(feature.into())
}
