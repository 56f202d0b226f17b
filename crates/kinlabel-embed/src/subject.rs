//! The box around a picture's subject, and the crop that a backbone is shown of it.

use std::fmt;

use image::{RgbImage, imageops};
use serde::{Deserialize, Serialize};

use crate::decode::{DecodeError, Picture};

/// The side of a crop, as a multiple of its box's longer side. The margin keeps ears and tails.
const MARGIN: f32 = 1.25;
/// The least side of a crop, as a fraction of the picture's shorter side. A smaller one would be only a blur.
const SMALLEST_CROP: f32 = 0.2;
/// The fraction of a crop's samples, at each end, that may be clipped when its contrast is stretched.
const CLIPPED: f32 = 0.005;
/// Contrast is stretched by at most this factor, so that noise does not become the picture.
const LARGEST_GAIN: f32 = 8.0;

/// A box in whole pixels of the upright picture, from its top left corner. As text it is `x;y;width;height`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PixelBox(pub [u32; 4]);

/// Where a picture's subject is: its x, y, width and height in the upright picture.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum SubjectBox {
    /// In pixels.
    Pixels([f32; 4]),
    /// In fractions of the picture's width and height.
    Fractions([f32; 4]),
}

impl fmt::Display for PixelBox {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [x, y, width, height] = self.0;
        write!(out, "{x};{y};{width};{height}")
    }
}

impl From<PixelBox> for SubjectBox {
    fn from(pixels: PixelBox) -> Self {
        Self::Pixels(pixels.0.map(|value| value as f32))
    }
}

impl SubjectBox {
    /// The pixels that a picture must keep on its `short_side`, so that `needed_side` of them lie across the crop.
    pub fn needed_side(self, needed_side: u32, short_side: u32) -> u32 {
        let fraction = match self {
            Self::Pixels([_, _, width, height]) => width.max(height) / short_side as f32,
            Self::Fractions([_, _, width, height]) => width.max(height),
        };
        (needed_side as f32 / (MARGIN * fraction).clamp(SMALLEST_CROP, 1.0)) as u32
    }

    /// The part of the box that lies in a picture of this width and height.
    ///
    /// # Errors
    /// `BoxOutside` if there is none.
    pub fn within(self, size: [u32; 2]) -> Result<PixelBox, DecodeError> {
        let [full_width, full_height] = size.map(|side| side as f32);
        let [x, y, width, height] = match self {
            Self::Pixels(pixels) => pixels,
            Self::Fractions([x, y, width, height]) => {
                [x * full_width, y * full_height, width * full_width, height * full_height]
            }
        };
        let span = |start: f32, length: f32, full: u32| {
            // The casts clamp a negative position to 0.
            let first = start.round() as u32;
            let end = ((start + length).round() as u32).max(first.saturating_add(1)).min(full);
            (first < end && start + length > 0.0).then(|| (first, end - first))
        };
        let outside = DecodeError::BoxOutside { width: size[0], height: size[1] };
        let ((x, width), (y, height)) = span(x, width, size[0]).zip(span(y, height, size[1])).ok_or(outside)?;
        Ok(PixelBox([x, y, width, height]))
    }
}

impl Picture {
    /// The upright width and height in the file.
    pub fn size(&self) -> [u32; 2] {
        self.full_size
    }

    /// A square around a subject, as far as the picture has room for one, with its contrast stretched.
    pub fn crop_around(&self, subject: PixelBox) -> Self {
        let [x, y, width, height] = subject.0.map(|value| value as f32 / self.reduction as f32);
        let (full_width, full_height) = self.pixels.dimensions();
        let side = (MARGIN * width.max(height)).max(SMALLEST_CROP * full_width.min(full_height) as f32);
        let span = |centre: f32, full: u32| {
            let length = (side.round() as u32).clamp(1, full);
            let first = (centre - length as f32 / 2.0).round() as u32;
            (first.min(full - length), length)
        };
        let (left, columns) = span(x + width / 2.0, full_width);
        let (top, rows) = span(y + height / 2.0, full_height);
        let mut pixels = imageops::crop_imm(&self.pixels, left, top, columns, rows).to_image();
        stretch_contrast(&mut pixels);
        Self { notes: self.notes.clone(), ..pixels.into() }
    }
}

/// A camera exposes for its whole frame, so a part of it is often dim. All channels are stretched alike.
fn stretch_contrast(pixels: &mut RgbImage) {
    let mut counts = [0usize; 256];
    for &sample in pixels.iter() {
        counts[usize::from(sample)] += 1;
    }
    let clipped = (CLIPPED * pixels.len() as f32) as usize;
    let levels_within = |counts: &mut dyn Iterator<Item = &usize>| {
        let totals = counts.scan(0, |total, count| {
            *total += count;
            Some(*total)
        });
        totals.take_while(|&total| total <= clipped).count() as f32
    };
    let darkest = levels_within(&mut counts.iter());
    let brightest = 255.0 - levels_within(&mut counts.iter().rev());
    let gain = (255.0 / (brightest - darkest)).min(LARGEST_GAIN);
    for sample in pixels.iter_mut() {
        *sample = ((f32::from(*sample) - darkest) * gain).round() as u8;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_box_is_cut_to_the_picture_or_refused() {
        let within = |subject: SubjectBox| subject.within([200, 100]).map(|found| found.to_string()).ok();
        assert_eq!(within(SubjectBox::Fractions([0.25, 0.5, 0.5, 0.1])).unwrap(), "50;50;100;10");
        assert_eq!(within(SubjectBox::Pixels([-10.0, 90.0, 30.0, 30.0])).unwrap(), "0;90;20;10");
        assert_eq!(within(SubjectBox::Pixels([5.0, 5.0, 0.1, 0.1])).unwrap(), "5;5;1;1");
        for outside in [[200.0, 0.0, 9.0, 9.0], [0.0, -20.0, 9.0, 9.0], [1e30, 0.0, 1e30, 1.0]] {
            assert_eq!(within(SubjectBox::Pixels(outside)), None);
        }
    }

    #[test]
    fn a_crop_holds_its_whole_subject_even_at_the_edge() {
        for subject @ [x, y, width, height] in [[0, 0, 20, 40], [180, 90, 20, 10], [10, 40, 180, 20], [99, 49, 1, 1]] {
            let is_inside = |column, row| (x..x + width).contains(&column) && (y..y + height).contains(&row);
            let pixel = |column, row| image::Rgb([if is_inside(column, row) { 255 } else { 0 }, 255, 0]);
            let crop = Picture::from(RgbImage::from_fn(200, 100, pixel)).crop_around(PixelBox(subject)).pixels;
            assert_eq!(crop.pixels().filter(|pixel| pixel[0] == 255).count() as u32, width * height, "{subject:?}");
            let side = (width.max(height) * 5 / 4).max(20);
            assert_eq!(crop.dimensions(), (side.min(200), side.min(100)));
        }
    }

    #[test]
    fn a_dim_crop_is_stretched_but_a_flat_one_stays_flat() {
        let range_of = |darkest: u8, levels: u32| {
            let mut pixels = RgbImage::from_fn(levels, 1, |x, _| image::Rgb([darkest + x as u8; 3]));
            stretch_contrast(&mut pixels);
            pixels.iter().max().unwrap() - pixels.iter().min().unwrap()
        };
        assert_eq!([range_of(10, 52), range_of(10, 3), range_of(10, 1)], [255, 16, 0]);
    }
}
