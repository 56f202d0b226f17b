//! Decodes an image file to upright 8-bit RGB.

mod tiff;

use std::io::Cursor;
use std::sync::{Condvar, Mutex, PoisonError};

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, RgbImage};
use libjpeg_turbo_rs::{ColorSpace, Decoder, PixelFormat, ScalingFactor};

use crate::data::limits;

/// Why an image cannot be used.
pub type Reason = String;

/// A JPEG is decoded at a fraction of its size while this many pixels remain for each one wanted. Then the later
/// resize hides the difference.
const OVERSAMPLING: usize = 2;
/// Memory for all images being decoded at once. A larger image is decoded alone.
const MEMORY_BUDGET: u64 = 384 << 20;

pub struct Picture {
    pub pixels: RgbImage,
    /// The upright size in the file, which `pixels` may have reduced by the factor `reduction`, rounding up.
    pub full_size: (u32, u32),
    pub reduction: u32,
}

impl From<RgbImage> for Picture {
    fn from(pixels: RgbImage) -> Self {
        Self { full_size: pixels.dimensions(), pixels, reduction: 1 }
    }
}

/// Decodes `bytes` and hands the picture to `shrink`, which needs no more than `side` pixels on the shorter side.
///
/// `shrink` must not wait for other threads: they may be waiting for this picture's memory.
pub fn decode<T>(bytes: &[u8], side: u32, shrink: impl FnOnce(Picture) -> T) -> Result<T, Reason> {
    if bytes.is_empty() {
        return Err("the file is empty".into());
    }
    let mut share = MemoryShare(0);
    let decode = std::panic::AssertUnwindSafe(|| match image::guess_format(bytes) {
        Ok(ImageFormat::Jpeg) => jpeg(bytes, side, &mut share),
        _ if tiff::SIGNATURES.iter().any(|start| bytes.starts_with(start)) => tiff::decode(bytes, &mut share),
        Ok(format) if format.reading_enabled() => other(bytes, format, &mut share),
        _ if bytes.get(4..8) == Some(b"ftyp") && heic_rs::probe(bytes).is_ok() => heic(bytes, &mut share),
        _ => Err("not an image in a format that kinlabel reads".into()),
    });
    // One bad file must not end a run of hours, even through a decoder's own fault.
    let picture = std::panic::catch_unwind(decode).unwrap_or_else(|_| Err("the decoder failed on this file".into()))?;
    if picture.pixels.is_empty() { Err("the image has no pixels".into()) } else { Ok(shrink(picture)) }
}

/// Refuses a file that is too large to read.
pub fn check_file(path: &std::path::Path) -> Result<(), Reason> {
    match std::fs::metadata(path).map_err(unreadable)?.len() {
        ..=limits::IMAGE_BYTES => Ok(()),
        bytes => Err(format!("{bytes} bytes are more than the limit of {}", limits::IMAGE_BYTES)),
    }
}

pub fn unreadable(error: std::io::Error) -> Reason {
    format!("cannot read the file: {}", error.kind())
}

pub fn from_pixels(width: u32, rgb: &[u8]) -> Result<Picture, Reason> {
    let row = 3 * width as usize;
    let whole = !rgb.is_empty() && rgb.len().is_multiple_of(row);
    let pixels = whole.then(|| RgbImage::from_raw(width, (rgb.len() / row) as u32, rgb.to_vec())).flatten();
    Ok(pixels.ok_or_else(|| format!("{} bytes do not make rows of {width} RGB pixels", rgb.len()))?.into())
}

fn damaged(error: impl std::fmt::Display) -> Reason {
    format!("cannot decode the image: {error}")
}

fn jpeg(bytes: &[u8], side: u32, share: &mut MemoryShare) -> Result<Picture, Reason> {
    let mut decoder = Decoder::new(bytes).map_err(damaged)?;
    let (width, height) = (decoder.header().width as u32, decoder.header().height as u32);
    let enough = |reduction: &u32| width.min(height) / reduction >= OVERSAMPLING as u32 * side;
    let reduction = [8, 4, 2].into_iter().find(enough).unwrap_or(1);
    // Several scans keep every coefficient in memory, whatever the output size.
    let pixel_bytes = if decoder.has_multiple_scans() { 12 } else { 8u64.div_ceil(u64::from(reduction * reduction)) };
    share.reserve(width, height, pixel_bytes)?;
    let inks = matches!(decoder.jpeg_color_space(), ColorSpace::Cmyk | ColorSpace::Ycck);
    decoder.set_output_format(if inks { PixelFormat::Cmyk } else { PixelFormat::Rgb });
    decoder.set_scale(ScalingFactor::try_new(1, reduction).map_err(damaged)?);
    let decoded = decoder.decode_image().map_err(damaged)?;
    let mut data = decoded.data;
    if inks {
        // JPEG stores inks inverted.
        let light = |ink: u8, black: u8| ((u32::from(ink) * u32::from(black) + 127) / 255) as u8;
        data =
            data.as_chunks::<4>().0.iter().flat_map(|&[c, m, y, k]| [light(c, k), light(m, k), light(y, k)]).collect();
    }
    let pixels =
        RgbImage::from_raw(decoded.width as u32, decoded.height as u32, data).ok_or_else(|| damaged("wrong size"))?;
    let orientation = decoder.exif_orientation().and_then(Orientation::from_exif).unwrap_or(Orientation::NoTransforms);
    let turned = matches!(orientation.to_exif(), 5..=8);
    let full_size = if turned { (height, width) } else { (width, height) };
    Ok(Picture { pixels: upright(pixels, orientation), full_size, reduction })
}

fn heic(bytes: &[u8], share: &mut MemoryShare) -> Result<Picture, Reason> {
    let about = heic_rs::probe(bytes).map_err(damaged)?;
    share.reserve(about.width, about.height, 12)?;
    let options =
        heic_rs::DecodeOptions::default().with_layout(heic_rs::PixelLayout::Rgb8).with_max_pixels(Some(limits::PIXELS));
    let decoded = heic_rs::decode(bytes, &options).map_err(damaged)?;
    Ok(RgbImage::from_raw(decoded.width, decoded.height, decoded.data).ok_or_else(|| damaged("wrong size"))?.into())
}

fn other(bytes: &[u8], format: ImageFormat, share: &mut MemoryShare) -> Result<Picture, Reason> {
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    let mut allowance = image::Limits::default();
    allowance.max_alloc = Some(16 * limits::PIXELS);
    reader.limits(allowance);
    let mut decoder = reader.into_decoder().map_err(damaged)?;
    let (width, height) = decoder.dimensions();
    share.reserve(width, height, 2 * u64::from(decoder.color_type().bytes_per_pixel()) + 3)?;
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    Ok(upright(to_rgb(DynamicImage::from_decoder(decoder).map_err(damaged)?), orientation).into())
}

fn upright(pixels: RgbImage, orientation: Orientation) -> RgbImage {
    let mut image = DynamicImage::from(pixels);
    image.apply_orientation(orientation);
    image.into_rgb8()
}

/// Scales deep images to the range that they use, and lays transparent ones on white.
fn to_rgb(image: DynamicImage) -> RgbImage {
    let (width, height) = (image.width(), image.height());
    let image = match image {
        DynamicImage::ImageLuma16(grey) => image::GrayImage::from_raw(width, height, to_bytes(&grey)).map(Into::into),
        DynamicImage::ImageRgb16(colour) => RgbImage::from_raw(width, height, to_bytes(&colour)).map(Into::into),
        DynamicImage::ImageRgb32F(colour) => RgbImage::from_raw(width, height, to_bytes(&colour)).map(Into::into),
        other => Some(other),
    };
    let image: DynamicImage = image.expect("one byte for each sample");
    if !image.color().has_alpha() {
        return image.into_rgb8();
    }
    let over_white = |value: u8, alpha: u8| 255 - ((u32::from(255 - value) * u32::from(alpha) + 127) / 255) as u8;
    let pixels = image.into_rgba8();
    let flat = pixels.as_chunks::<4>().0.iter().flat_map(|&[r, g, b, a]| [r, g, b].map(|value| over_white(value, a)));
    RgbImage::from_raw(width, height, flat.collect()).expect("three bytes for each pixel")
}

/// Sensors fill 10, 12 or 14 of a file's 16 bits, and floats end at 1 or 255: the smallest such range that holds the
/// samples becomes black to white. Samples that fill under a quarter of it, as thermal ones do, are stretched.
fn to_bytes<T: Copy + Into<f64>>(samples: &[T]) -> Vec<u8> {
    let finite = samples.iter().map(|&sample| sample.into()).filter(|sample| sample.is_finite());
    let (low, high) = finite.fold((f64::MAX, f64::MIN), |(low, high), sample| (low.min(sample), high.max(sample)));
    let nominal = [1.0, 255.0, 1023.0, 4095.0, 16383.0, 65535.0].into_iter().find(|&white| low >= 0.0 && high <= white);
    let (black, white) =
        nominal.filter(|white| low == high || high - low >= white / 4.0).map_or((low, high), |white| (0.0, white));
    let factor = 255.0 / (white - black);
    samples.iter().map(|&sample| ((sample.into() - black) * factor + 0.5) as u8).collect()
}

static MEMORY_IN_USE: Mutex<u64> = Mutex::new(0);
static MEMORY_FREED: Condvar = Condvar::new();

/// One image's part of [`MEMORY_BUDGET`].
struct MemoryShare(u64);

impl MemoryShare {
    fn reserve(&mut self, width: u32, height: u32, pixel_bytes: u64) -> Result<(), Reason> {
        let pixels = u64::from(width) * u64::from(height);
        if pixels > limits::PIXELS {
            return Err(format!("{width} x {height} pixels are more than the limit of {}", limits::PIXELS));
        }
        let bytes = (pixels * pixel_bytes).min(MEMORY_BUDGET);
        let in_use = MEMORY_IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
        let in_use = MEMORY_FREED.wait_while(in_use, |in_use| *in_use + bytes > MEMORY_BUDGET);
        *in_use.unwrap_or_else(PoisonError::into_inner) += bytes;
        self.0 += bytes;
        Ok(())
    }
}

impl Drop for MemoryShare {
    fn drop(&mut self) {
        *MEMORY_IN_USE.lock().unwrap_or_else(PoisonError::into_inner) -= self.0;
        MEMORY_FREED.notify_all();
    }
}
