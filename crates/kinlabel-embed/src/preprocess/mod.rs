//! From a picture to a backbone's input, as the checkpoint's `preprocessor_config.json` and Pillow would have it.

mod config;
mod processors;
mod resize;

use ndarray::Array2;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use self::config::{Config, Normalization, Sizes};
use self::resize::ResizeAndCrop;
use crate::decode::Picture;
use crate::error::Result;
use crate::families::Family;
use crate::grid::Grid;
use crate::input::Input;

/// What is done to a picture before a backbone sees it: a resize, a crop of the centre, and a normalisation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Preprocessing {
    /// The shorter side after resizing; without it the picture is squashed to `resized`.
    short_side: Option<usize>,
    /// Width and height after resizing a square picture.
    resized: [usize; 2],
    /// Width and height of the centre that is kept.
    #[serde(rename = "kept")]
    crop: [usize; 2],
    /// Pillow's number for the filter.
    filter: u64,
    /// A channel's value is `byte * scale + shift`.
    scale: [f32; 3],
    shift: [f32; 3],
}

/// A [`Preprocessing`] as it was stored.
#[derive(Deserialize)]
struct Unchecked {
    short_side: Option<usize>,
    resized: [usize; 2],
    kept: [usize; 2],
    filter: u64,
    scale: [f32; 3],
    shift: [f32; 3],
}

impl TryFrom<Unchecked> for Preprocessing {
    type Error = String;

    fn try_from(stored: Unchecked) -> Result<Self, String> {
        let Unchecked { short_side, resized, kept: crop, filter, scale, shift } = stored;
        if !(Sizes { short_side, resized, crop }).are_possible() {
            return Err(format!("no preprocessing keeps {crop:?} pixels out of {resized:?}"));
        }
        Ok(Self { short_side, resized, crop, filter, scale, shift })
    }
}

impl Preprocessing {
    /// Reads the content of a `preprocessor_config.json`.
    pub(crate) fn new(family: Family, config: &Json) -> Result<Self> {
        let config = Config::new(family, config)?;
        let Sizes { short_side, resized, crop } = config.sizes()?;
        let Normalization { scale, shift } = config.normalization()?;
        Ok(Self { short_side, resized, crop, filter: config.filter()?, scale, shift })
    }

    /// The same, but the whole picture is squashed to this width and height, and nothing is cut off.
    pub(crate) fn whole(&self, size: [usize; 2]) -> Self {
        Self { short_side: None, resized: size, crop: size, ..self.clone() }
    }

    /// Whether it shows a backbone the whole picture.
    pub fn keeps_whole_picture(&self) -> bool {
        self.short_side.is_none() && self.resized == self.crop
    }

    /// The width and height of the input that it makes.
    pub(crate) fn size(&self) -> [usize; 2] {
        self.crop
    }

    /// The pixels of the input that it makes.
    pub(crate) fn grid(&self) -> Grid {
        let [width, height] = self.crop;
        Grid { width, height }
    }

    /// The most pixels that it needs on a picture's shorter side, for [`decode`](crate::decode::decode).
    pub fn needed_side(&self) -> u32 {
        let [width, height] = self.resized;
        width.max(height) as u32
    }

    /// Makes the backbone's input.
    pub fn apply(&self, picture: &Picture) -> Input {
        let resize = ResizeAndCrop { resized: self.resized_size(picture), crop: self.crop, filter: self.filter };
        let cropped = resize.apply(picture);
        let (pixels, _) = cropped.as_chunks();
        let normalized = pixels.iter().map(|pixel| self.normalize(pixel)).collect();
        let Grid { height, width } = self.grid();
        Input::Pixels(Array2::from_shape_vec((height, width), normalized).expect("cropped to this size"))
    }

    fn resized_size(&self, picture: &Picture) -> [usize; 2] {
        let Some(short_side) = self.short_side else { return self.resized };
        let [width, height] = picture.full_size.map(|side| side as usize);
        [width, height].map(|side| short_side * side / width.min(height))
    }

    fn normalize(&self, pixel: &[u8; 3]) -> [f32; 3] {
        [0, 1, 2].map(|channel| f32::from(pixel[channel]) * self.scale[channel] + self.shift[channel])
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_stored_form_is_fixed() {
        let config = json!({"size": 256, "do_rescale": false, "image_mean": 1, "image_std": [1, 2, 4]});
        let stored = serde_json::to_string(&Preprocessing::new(Family::Dinov2, &config).unwrap()).unwrap();
        let sizes = r#""short_side":256,"resized":[256,256],"kept":[224,224],"filter":3"#;
        assert_eq!(stored, format!(r#"{{{sizes},"scale":[1.0,0.5,0.25],"shift":[-1.0,-0.5,-0.25]}}"#));
    }

    #[test]
    fn each_way_of_giving_a_size_is_understood() {
        let cases = [
            (Family::Vit, json!({}), None, [224, 224], [224, 224]),
            (Family::Swin, json!({"size": {"width": 64, "height": 32}}), None, [64, 32], [64, 32]),
            (Family::Dinov2, json!({"size": 40, "crop_size": 28}), Some(40), [40, 40], [28, 28]),
            (Family::Vit, json!({"size": [32, 64], "do_center_crop": null}), None, [64, 32], [64, 32]),
            (Family::Vit, json!({"size": 64, "crop_size": 32, "crop_pct": 0.5}), None, [64, 64], [64, 64]),
            (Family::Dinov2, json!({"size": [32, 32], "do_center_crop": null}), None, [32, 32], [32, 32]),
            (Family::Dinov2, json!({"size": 256, "default_to_square": true}), None, [256, 256], [224, 224]),
            (Family::Resnet, json!({"size": 224}), Some(256), [256, 256], [224, 224]),
            (Family::Resnet, json!({"size": {"shortest_edge": 384}}), None, [384, 384], [384, 384]),
        ];
        for (family, config, short_side, resized, crop) in cases {
            let found = Preprocessing::new(family, &config).unwrap();
            assert_eq!((found.short_side, found.resized, found.crop), (short_side, resized, crop), "{config}");
        }
    }

    #[test]
    fn the_named_processor_decides_whatever_the_family() {
        let cases = [
            (json!({"image_processor_type": "ViTImageProcessorFast", "size": 56}), None, [56, 56], [56, 56]),
            (json!({"feature_extractor_type": "DeiTFeatureExtractor"}), None, [256, 256], [224, 224]),
            (json!({"image_processor_type": "CLIPImageProcessor", "size": 300}), Some(300), [300, 300], [224, 224]),
            (
                json!({"image_processor_type": "ConvNextImageProcessor", "size": 56, "crop_pct": 0.5}),
                Some(112),
                [112, 112],
                [56, 56],
            ),
        ];
        for family in [Family::Dinov2, Family::Vit, Family::Swin, Family::Resnet] {
            for (config, short_side, resized, crop) in &cases {
                let found = Preprocessing::new(family, config).unwrap();
                assert_eq!((found.short_side, found.resized, found.crop), (*short_side, *resized, *crop), "{config}");
            }
        }
    }

    #[test]
    fn what_cannot_be_followed_is_refused_by_its_field() {
        let cases = [
            (Family::Vit, "image_processor_type", json!("Siglip2ImageProcessor")),
            (Family::Vit, "feature_extractor_type", json!("LevitFeatureExtractor")),
            (Family::Vit, "do_resize", json!(false)),
            (Family::Dinov2, "do_center_crop", json!(false)),
            (Family::Dinov2, "crop_size", json!(300)),
            (Family::Dinov2, "size", json!({"shortest_edge": 256, "longest_edge": 300})),
            (Family::Vit, "size", json!({"max_height": 224, "max_width": 224})),
            (Family::Vit, "size", json!("224")),
            (Family::Resnet, "size", json!({"height": 224, "width": 224})),
            (Family::Resnet, "crop_pct", json!(1.15)),
            (Family::Vit, "resample", json!("bicubic")),
            (Family::Vit, "resample", json!(6)),
            (Family::Vit, "do_normalize", json!("false")),
            (Family::Vit, "rescale_factor", json!("1/255")),
            (Family::Vit, "image_mean", json!([0.5, 0.5])),
            (Family::Vit, "image_std", json!(0)),
        ];
        for (family, field, value) in cases {
            let mut config = json!({"size": 224});
            config[field] = value;
            let message = Preprocessing::new(family, &config).unwrap_err().to_string();
            assert!(message.contains(field), "{message}");
        }
    }

    #[test]
    fn stored_sizes_are_checked() {
        let preprocessing = Preprocessing::new(Family::Dinov2, &json!({})).unwrap();
        let stored = serde_json::to_value(&preprocessing).unwrap();
        assert_eq!(Preprocessing::deserialize(&stored).unwrap(), preprocessing);
        for (field, value) in [("kept", json!([225, 224])), ("kept", json!([0, 0])), ("short_side", json!(1))] {
            let mut altered = stored.clone();
            altered[field] = value;
            assert!(Preprocessing::deserialize(&altered).is_err(), "{altered}");
        }
    }
}
