//! From a picture to a backbone's input, as the checkpoint's `preprocessor_config.json` and Pillow would have it.

use fast_image_resize::images::{Image, ImageRef};
use fast_image_resize::{FilterType, PixelType, ResizeAlg, ResizeOptions, Resizer};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::families::Family;
use super::program::Grid;
use crate::Result;
use crate::embed::image::Picture;
use crate::error::{invalid, require};

const LARGEST_SIDE: usize = 2048;

/// What is done to a picture before a backbone sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Preprocessing {
    /// The shorter side after resizing; without it the picture is squashed to `resized`.
    short_side: Option<usize>,
    /// Width and height.
    resized: [usize; 2],
    /// Width and height of the centre that is kept.
    kept: [usize; 2],
    /// Pillow's number for the filter.
    filter: u64,
    /// A channel's value is `byte * scale + shift`.
    scale: [f32; 3],
    shift: [f32; 3],
}

impl Preprocessing {
    /// Whatever `config` leaves out is as in the family's published checkpoints.
    pub(super) fn new(family: Family, config: &Json) -> Result<Self> {
        let number = |value: &Json| value.as_u64().map(|number| number as usize);
        let pair = |value: &Json| {
            number(value).map(|side| [side; 2]).or_else(|| Some([number(&value["width"])?, number(&value["height"])?]))
        };
        let enabled = |name: &str, default: bool| config[name].as_bool().unwrap_or(default);
        let size = &config["size"];
        let keeps_shape = matches!(family, Family::Dinov2 | Family::Resnet) && size["height"].is_null();
        let usual = if family == Family::Dinov2 { 256 } else { 224 };
        let mut short_side = number(&size["shortest_edge"]).or(keeps_shape.then(|| number(size).unwrap_or(usual)));
        let resized = short_side.map(|side| [side; 2]).or(pair(size)).unwrap_or([usual; 2]);
        let mut kept = resized;
        if enabled("do_center_crop", family == Family::Dinov2) {
            kept = pair(&config["crop_size"]).unwrap_or([224; 2]);
        } else if family == Family::Resnet {
            let share = config["crop_pct"].as_f64().unwrap_or(0.875);
            short_side = short_side.filter(|&side| side < 384).map(|side| (side as f64 / share) as usize);
        }
        let resized = short_side.map_or(resized, |side| [side; 2]);
        require!(
            (0..2).all(|axis| (1..=resized[axis]).contains(&kept[axis]) && resized[axis] <= LARGEST_SIDE),
            "preprocessor_config.json asks for {kept:?} pixels out of {resized:?}, which cannot be done"
        );

        let channels = |name: &str, imagenet: [f32; 3]| match &config[name] {
            Json::Null => Ok(if family == Family::Vit { [0.5; 3] } else { imagenet }),
            Json::Number(all) => Ok([all.as_f64().unwrap_or_default() as f32; 3]),
            each => <[f32; 3]>::deserialize(each)
                .map_err(|_| invalid!("{name} in preprocessor_config.json is not three numbers")),
        };
        let (mut mean, mut spread) = ([0.0; 3], [1.0; 3]);
        if enabled("do_normalize", true) {
            (mean, spread) =
                (channels("image_mean", [0.485, 0.456, 0.406])?, channels("image_std", [0.229, 0.224, 0.225])?);
        }
        let rescale =
            if enabled("do_rescale", true) { config["rescale_factor"].as_f64().unwrap_or(1.0 / 255.0) } else { 1.0 };
        let filter = config["resample"].as_u64().unwrap_or(if family == Family::Vit { 2 } else { 3 });
        let (scale, shift) = (spread.map(|spread| rescale as f32 / spread), [0, 1, 2].map(|c| -mean[c] / spread[c]));
        Ok(Self { short_side, resized, kept, filter, scale, shift })
    }

    pub(super) fn grid(&self) -> Grid {
        Grid { width: self.kept[0], height: self.kept[1] }
    }

    /// The most pixels that a side of the picture needs.
    pub(super) fn side(&self) -> u32 {
        self.resized[0].max(self.resized[1]) as u32
    }

    pub(super) fn apply(&self, picture: &Picture) -> Vec<f32> {
        let full = [picture.full_size.0 as usize, picture.full_size.1 as usize];
        let resized =
            self.short_side.map_or(self.resized, |short| full.map(|side| short * side / full[0].min(full[1])));
        let algorithm = match self.filter {
            0 => ResizeAlg::Nearest,
            1 => ResizeAlg::Convolution(FilterType::Lanczos3),
            2 => ResizeAlg::Convolution(FilterType::Bilinear),
            4 => ResizeAlg::Convolution(FilterType::Box),
            5 => ResizeAlg::Convolution(FilterType::Hamming),
            _ => ResizeAlg::Convolution(FilterType::CatmullRom),
        };
        // Pillow rounds to bytes between its two passes, so they are separate here too.
        let pass = |axis: usize, size: [u32; 2], pixels: &[u8]| {
            let step = full[axis] as f64 / f64::from(picture.reduction) / resized[axis] as f64;
            let (mut start, mut length, mut target) = ([0.0; 2], size.map(f64::from), size);
            start[axis] = ((resized[axis] - self.kept[axis]) / 2) as f64 * step;
            length[axis] = (self.kept[axis] as f64 * step).min((length[axis] - start[axis]) * (1.0 - f64::EPSILON));
            target[axis] = self.kept[axis] as u32;
            let options = ResizeOptions::new().resize_alg(algorithm).crop(start[0], start[1], length[0], length[1]);
            let source = ImageRef::new(size[0], size[1], pixels, PixelType::U8x3).expect("three bytes a pixel");
            let mut out = Image::new(target[0], target[1], PixelType::U8x3);
            Resizer::new().resize(&source, &mut out, &options).expect("the crop lies inside");
            (target, out.into_vec())
        };
        // Widening a very tall strip first would take far more memory than the strip.
        let first = usize::from(full[1] > 100 * full[0]);
        let (size, half_done) = pass(first, picture.pixels.dimensions().into(), &picture.pixels);
        let (_, bytes) = pass(1 - first, size, &half_done);
        let normalized = |pixel: &[u8; 3]| [0, 1, 2].map(|c| f32::from(pixel[c]) * self.scale[c] + self.shift[c]);
        bytes.as_chunks::<3>().0.iter().map(normalized).collect::<Vec<_>>().into_flattened()
    }
}
