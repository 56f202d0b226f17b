//! Brings any kind of pixel to 8-bit RGB.

use image::RgbImage;
use ndarray::{ArrayView2, Axis, s};

use super::levels::{Levels, Sample};

/// A backbone sees red, green and blue.
pub const CHANNELS_SHOWN: usize = 3;
/// The weights of red and blue in luma, by ITU-R BT.601.
pub const BT601: [f32; 2] = [0.299, 0.114];

/// What the first samples of a pixel mean.
#[derive(Clone, Debug, PartialEq)]
pub enum Colour {
    Grey,
    /// Grey in which zero is white.
    InvertedGrey,
    /// Three separate measurements, such as spectral bands. They become red, green and blue.
    Bands,
    Rgb,
    /// Amounts of ink.
    Cmyk,
    /// At full range, with these weights of red and blue in luma.
    YCbCr([f32; 2]),
    /// An index into these colours.
    Palette(Vec<[u8; 3]>),
}

/// A sample that is the pixel's opacity.
#[derive(Clone, Copy, Debug)]
pub struct Alpha {
    /// Its place in the pixel.
    pub channel: usize,
    /// Whether the colours have been multiplied by it.
    pub premultiplied: bool,
}

/// How to read the samples of a picture.
#[derive(Clone, Debug)]
pub struct Raster {
    pub width: u32,
    pub height: u32,
    pub colour: Colour,
    pub alpha: Option<Alpha>,
    /// The range of the samples, if it is fixed. That of a deep picture is found from its values.
    pub levels: Option<Levels>,
    /// The value that the file declares for pixels without a measurement. In a deep picture they become black.
    pub no_data: Option<f64>,
}

impl Colour {
    pub fn channels(&self) -> usize {
        match self {
            Self::Grey | Self::InvertedGrey | Self::Palette(_) => 1,
            Self::Bands | Self::Rgb | Self::YCbCr(_) => 3,
            Self::Cmyk => 4,
        }
    }

    fn to_rgb(&self, [first, second, third, fourth]: [u8; 4]) -> [u8; 3] {
        match self {
            Self::Grey => [first; 3],
            Self::InvertedGrey => [!first; 3],
            Self::Bands | Self::Rgb => [first, second, third],
            Self::Cmyk => [first, second, third].map(|ink| multiply_bytes(!ink, !fourth)),
            Self::YCbCr(weights) => ycbcr_to_rgb([first, second, third], *weights),
            Self::Palette(colours) => colours.get(usize::from(first)).copied().unwrap_or_default(),
        }
    }
}

impl Raster {
    /// Scales the samples to bytes, and lays transparent pixels on white. `samples` has a row for each pixel.
    pub fn to_rgb<T: Sample>(&self, samples: ArrayView2<T>) -> RgbImage {
        let levels = self.channel_levels(samples);
        let alpha_levels = |alpha: Alpha| {
            let opacities = samples.column(alpha.channel).insert_axis(Axis(1));
            (alpha, self.levels.unwrap_or_else(|| Levels::of_alpha(opacities)))
        };
        let alpha = self.alpha.map(alpha_levels);
        let no_data = self.no_data.filter(|_| self.levels.is_none());

        let mut image = RgbImage::new(self.width, self.height);
        for (out, pixel) in image.pixels_mut().zip(samples.rows()) {
            let mut bytes = [0; 4];
            for (channel, levels) in levels.iter().enumerate() {
                let value = pixel[channel].into();
                bytes[channel] = if Some(value) == no_data { 0 } else { levels.to_byte(value) };
            }
            out.0 = self.colour.to_rgb(bytes);
            if let Some((alpha, levels)) = alpha {
                out.0 = over_white(out.0, levels.to_byte(pixel[alpha.channel].into()), alpha.premultiplied);
            }
        }
        image
    }

    /// The levels of each channel of the colour.
    fn channel_levels<T: Sample>(&self, samples: ArrayView2<T>) -> Vec<Levels> {
        let channels = self.colour.channels();
        let of_channels = |start, end| Levels::of_picture(samples.slice(s![.., start..end]), self.no_data);
        match (self.levels, &self.colour) {
            (Some(fixed), _) => vec![fixed; channels],
            // One band may be a hundred times as bright as another.
            (None, Colour::Bands) => (0..channels).map(|channel| of_channels(channel, channel + 1)).collect(),
            (None, _) => vec![of_channels(0, channels); channels],
        }
    }
}

/// `a * b / 255`, rounded: the product of two bytes that stand for 0 to 1.
pub fn multiply_bytes(a: u8, b: u8) -> u8 {
    ((u32::from(a) * u32::from(b) + 127) / 255) as u8
}

/// The colour of a pixel with this opacity, in front of white.
pub fn over_white(rgb: [u8; 3], alpha: u8, premultiplied: bool) -> [u8; 3] {
    rgb.map(|value| if premultiplied { value.saturating_add(!alpha) } else { !multiply_bytes(!value, alpha) })
}

/// The equations of TIFF 6.0, section 21.
fn ycbcr_to_rgb([y, cb, cr]: [u8; 3], [red_weight, blue_weight]: [f32; 2]) -> [u8; 3] {
    // The half turns the truncation below into rounding.
    let luma = f32::from(y) + 0.5;
    let red = luma + (2.0 - 2.0 * red_weight) * (f32::from(cr) - 128.0);
    let blue = luma + (2.0 - 2.0 * blue_weight) * (f32::from(cb) - 128.0);
    let green = (luma - red_weight * red - blue_weight * blue) / (1.0 - red_weight - blue_weight);
    [red as u8, green as u8, blue as u8]
}
