//! Reads `preprocessor_config.json`. Whatever it leaves out is as in the family's published checkpoints.

use serde::Deserialize;
use serde_json::Value as Json;

use super::resize::{BICUBIC, BILINEAR};
use crate::error::{Error, Result};
use crate::families::Family;

/// No side may be resized to more than this.
const MAX_SIDE: usize = 2048;
/// The side of the input of every family's published checkpoints.
const USUAL_SIDE: usize = 224;
/// DINOv2 resizes the shorter side to this before it crops.
const DINOV2_SHORT_SIDE: usize = 256;
/// ResNet's processor, `ConvNextImageProcessor`, crops this fraction of the shorter side.
const RESNET_CROP_FRACTION: f64 = 0.875;
/// From this size on, that processor squashes the picture instead.
const RESNET_SQUASHES_FROM: usize = 384;
const IMAGENET_MEAN: [f32; 3] = [0.485, 0.456, 0.406];
const IMAGENET_STD: [f32; 3] = [0.229, 0.224, 0.225];
/// ViT's mean and standard deviation, which bring each channel to the range from -1 to 1.
const VIT_STATISTIC: [f32; 3] = [0.5; 3];

/// What a family's processor in transformers does where its configuration is silent.
struct Defaults {
    side: usize,
    /// Whether `side` is that of the shorter side. Otherwise the picture is squashed to a square.
    keeps_aspect_ratio: bool,
    crops_centre: bool,
    /// Whether the configured size is that of a crop of `crop_pct` of the shorter side.
    crops_fraction: bool,
    mean: [f32; 3],
    std: [f32; 3],
    filter: u64,
}

impl Defaults {
    fn of(family: Family) -> Self {
        let usual = Self {
            side: USUAL_SIDE,
            keeps_aspect_ratio: false,
            crops_centre: false,
            crops_fraction: false,
            mean: IMAGENET_MEAN,
            std: IMAGENET_STD,
            filter: BICUBIC,
        };
        match family {
            Family::Dinov2 => Self { side: DINOV2_SHORT_SIDE, keeps_aspect_ratio: true, crops_centre: true, ..usual },
            Family::Vit => Self { mean: VIT_STATISTIC, std: VIT_STATISTIC, filter: BILINEAR, ..usual },
            Family::Swin => usual,
            Family::Resnet => Self { keeps_aspect_ratio: true, crops_fraction: true, ..usual },
        }
    }
}

/// How a picture is resized and cropped. See [`Preprocessing`](super::Preprocessing) for the fields.
pub struct Sizes {
    pub short_side: Option<usize>,
    pub resized: [usize; 2],
    pub crop: [usize; 2],
}

/// A channel's value is `byte * scale + shift`.
pub struct Normalization {
    pub scale: [f32; 3],
    pub shift: [f32; 3],
}

/// The sizes that `config` asks for.
///
/// # Errors
/// `InvalidPreprocessing` if they are too large, or the crop is empty or does not fit.
pub fn sizes(family: Family, config: &Json) -> Result<Sizes> {
    let size = &config["size"];
    let defaults = Defaults::of(family);
    let keeps_aspect_ratio = defaults.keeps_aspect_ratio && size["height"].is_null();
    let mut short_side = integer(&size["shortest_edge"]);
    if short_side.is_none() && keeps_aspect_ratio {
        short_side = Some(integer(size).unwrap_or(defaults.side));
    }
    let nominal = match short_side {
        Some(side) => [side; 2],
        None => width_and_height(size).unwrap_or([defaults.side; 2]),
    };

    let mut crop = nominal;
    if config["do_center_crop"].as_bool().unwrap_or(defaults.crops_centre) {
        crop = width_and_height(&config["crop_size"]).unwrap_or([USUAL_SIDE; 2]);
    } else if defaults.crops_fraction {
        // Here the configured size is that of the crop, so the picture is first resized to more.
        let fraction = config["crop_pct"].as_f64().unwrap_or(RESNET_CROP_FRACTION);
        short_side = match short_side {
            Some(side) if side < RESNET_SQUASHES_FROM => Some((side as f64 / fraction) as usize),
            _ => None,
        };
    }
    let resized = short_side.map_or(nominal, |side| [side; 2]);

    for (crop_side, resized_side) in crop.into_iter().zip(resized) {
        if resized_side > MAX_SIDE || !(1..=resized_side).contains(&crop_side) {
            let problem = format!("it asks for {crop:?} pixels out of {resized:?}");
            return Err(Error::InvalidPreprocessing { problem });
        }
    }
    Ok(Sizes { short_side, resized, crop })
}

/// Folds `(byte * rescale - mean) / std` into one scale and one shift.
///
/// # Errors
/// `InvalidPreprocessing` if the mean or the standard deviation is neither one number nor three.
pub fn normalization(family: Family, config: &Json) -> Result<Normalization> {
    let mut mean = [0.0; 3];
    let mut std = [1.0; 3];
    if config["do_normalize"].as_bool().unwrap_or(true) {
        let defaults = Defaults::of(family);
        mean = per_channel(config, "image_mean", defaults.mean)?;
        std = per_channel(config, "image_std", defaults.std)?;
    }
    let mut rescale = 1.0;
    if config["do_rescale"].as_bool().unwrap_or(true) {
        rescale = config["rescale_factor"].as_f64().unwrap_or(1.0 / 255.0) as f32;
    }
    Ok(Normalization {
        scale: std.map(|std| rescale / std),
        shift: std::array::from_fn(|channel| -mean[channel] / std[channel]),
    })
}

/// Pillow's number for the resampling filter.
pub fn filter(family: Family, config: &Json) -> u64 {
    config["resample"].as_u64().unwrap_or(Defaults::of(family).filter)
}

fn integer(value: &Json) -> Option<usize> {
    value.as_u64().map(|number| number as usize)
}

/// A size is one number for a square, or an object with both sides.
fn width_and_height(size: &Json) -> Option<[usize; 2]> {
    match integer(size) {
        Some(side) => Some([side; 2]),
        None => Some([integer(&size["width"])?, integer(&size["height"])?]),
    }
}

fn per_channel(config: &Json, name: &str, default: [f32; 3]) -> Result<[f32; 3]> {
    match &config[name] {
        Json::Null => Ok(default),
        Json::Number(for_all) => Ok([for_all.as_f64().unwrap_or_default() as f32; 3]),
        for_each => <[f32; 3]>::deserialize(for_each)
            .map_err(|_| Error::InvalidPreprocessing { problem: format!("{name} is not three numbers") }),
    }
}
