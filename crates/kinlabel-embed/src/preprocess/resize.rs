//! Resizes a picture and crops its centre as Pillow would, computing only the pixels that are kept.

use fast_image_resize::images::{Image, ImageRef};
use fast_image_resize::{FilterType, PixelType, ResizeAlg, ResizeOptions, Resizer};
use image::RgbImage;

use crate::decode::Picture;

// Pillow's numbers for its filters, which checkpoints store.
const NEAREST: u64 = 0;
const LANCZOS: u64 = 1;
pub const BILINEAR: u64 = 2;
pub const BICUBIC: u64 = 3;
const BOX: u64 = 4;
pub const HAMMING: u64 = 5;

// The places of the width and the height in a size.
const X: usize = 0;
const Y: usize = 1;

/// A picture this many times taller than wide is resized in height first. Widening it first would take far more
/// memory than the picture itself.
const TALL_STRIP: u64 = 100;

/// A resize of the whole picture, and then a crop of its centre. Sizes are width and height.
pub struct ResizeAndCrop {
    pub resized: [usize; 2],
    pub crop: [usize; 2],
    pub filter: u64,
}

impl ResizeAndCrop {
    /// Pillow rounds to bytes between its two passes, so they are separate here too.
    pub fn apply(&self, picture: &Picture) -> RgbImage {
        let [width, height] = picture.full_size.map(u64::from);
        let [first_axis, second_axis] = if height > TALL_STRIP * width { [Y, X] } else { [X, Y] };
        let half_done = self.pass(first_axis, &picture.pixels, picture);
        self.pass(second_axis, &half_done, picture)
    }

    /// Resizes and crops `source` along one axis, on which it still has the size of `picture`.
    fn pass(&self, axis: usize, source: &RgbImage, picture: &Picture) -> RgbImage {
        let source_size: [u32; 2] = source.dimensions().into();
        // A reduced JPEG rounds its size up, so its true extent is a fraction.
        let extent = f64::from(picture.full_size[axis]) / f64::from(picture.reduction);
        let source_per_output = extent / self.resized[axis] as f64;
        let margin = (self.resized[axis] - self.crop[axis]) / 2;

        // The region of the source that the crop covers. Rounding must not carry it past the edge.
        let mut start = [0.0; 2];
        let mut length = source_size.map(f64::from);
        start[axis] = margin as f64 * source_per_output;
        let room = (length[axis] - start[axis]) * (1.0 - f64::EPSILON);
        length[axis] = (self.crop[axis] as f64 * source_per_output).min(room);
        let options = ResizeOptions::new().resize_alg(self.algorithm()).crop(start[X], start[Y], length[X], length[Y]);

        let mut out_size = source_size;
        out_size[axis] = self.crop[axis] as u32;
        let source = ImageRef::new(source_size[X], source_size[Y], source, PixelType::U8x3).expect("an RGB image");
        let mut out = Image::new(out_size[X], out_size[Y], PixelType::U8x3);
        Resizer::new().resize(&source, &mut out, &options).expect("the region lies inside");
        RgbImage::from_raw(out_size[X], out_size[Y], out.into_vec()).expect("an RGB image")
    }

    fn algorithm(&self) -> ResizeAlg {
        match self.filter {
            NEAREST => ResizeAlg::Nearest,
            LANCZOS => ResizeAlg::Convolution(FilterType::Lanczos3),
            BILINEAR => ResizeAlg::Convolution(FilterType::Bilinear),
            BOX => ResizeAlg::Convolution(FilterType::Box),
            HAMMING => ResizeAlg::Convolution(FilterType::Hamming),
            // Pillow's bicubic filter is Catmull-Rom.
            _ => ResizeAlg::Convolution(FilterType::CatmullRom),
        }
    }
}
