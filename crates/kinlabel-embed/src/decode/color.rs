//! Brings any kind of pixel to 8-bit RGB.

use image::{DynamicImage, GrayImage, RgbImage};

/// What stands for white: floats end at 1 or 255, and sensors fill 8, 10, 12, 14 or all of a file's 16 bits.
const WHITE_LEVELS: [f64; 6] = [1.0, 255.0, 1023.0, 4095.0, 16383.0, 65535.0];
/// Samples that span less than this fraction of their nominal range, as thermal ones do, are stretched.
const MIN_SPAN: f64 = 0.25;

/// Scales deep images to the range that they use, and lays transparent ones on white.
pub fn to_rgb(image: DynamicImage) -> RgbImage {
    let width = image.width();
    let height = image.height();
    let grey = |samples| GrayImage::from_raw(width, height, samples).expect("one byte for each pixel");
    let rgb = |samples| RgbImage::from_raw(width, height, samples).expect("three bytes for each pixel");
    match image {
        DynamicImage::ImageLuma16(deep) => DynamicImage::from(grey(to_bytes(&deep))).into_rgb8(),
        DynamicImage::ImageRgb16(deep) => rgb(to_bytes(&deep)),
        DynamicImage::ImageRgb32F(deep) => rgb(to_bytes(&deep)),
        transparent if transparent.color().has_alpha() => {
            let rgba = transparent.into_rgba8();
            let (pixels, _) = rgba.as_chunks();
            rgb(pixels.iter().flat_map(over_white).collect())
        }
        opaque => opaque.into_rgb8(),
    }
}

/// Maps deep samples to bytes, from black to white.
pub fn to_bytes<T: Copy + Into<f64>>(samples: &[T]) -> Vec<u8> {
    let mut low = f64::MAX;
    let mut high = f64::MIN;
    for &sample in samples {
        let sample: f64 = sample.into();
        if sample.is_finite() {
            low = low.min(sample);
            high = high.max(sample);
        }
    }
    let (black, white) = black_and_white(low, high);
    let factor = 255.0 / (white - black);
    samples.iter().map(|&sample| ((sample.into() - black) * factor + 0.5) as u8).collect()
}

/// The smallest nominal range that holds the samples, or else the range of the samples themselves.
fn black_and_white(low: f64, high: f64) -> (f64, f64) {
    let nominal_white = WHITE_LEVELS.into_iter().find(|&white| low >= 0.0 && high <= white);
    match nominal_white {
        Some(white) if low == high || high - low >= MIN_SPAN * white => (0.0, white),
        _ => (low, high),
    }
}

/// `a * b / 255`, rounded: the product of two bytes that stand for 0 to 1.
pub fn multiply_bytes(a: u8, b: u8) -> u8 {
    ((u32::from(a) * u32::from(b) + 127) / 255) as u8
}

fn over_white(&[red, green, blue, alpha]: &[u8; 4]) -> [u8; 3] {
    [red, green, blue].map(|value| 255 - multiply_bytes(255 - value, alpha))
}
