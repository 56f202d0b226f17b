//! Reads `preprocessor_config.json` as transformers does. What cannot be followed is refused by the name of its field.

use itertools::Itertools;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::processors::Processor;
use super::resize::HAMMING;
use crate::error::{Error, Result};
use crate::families::Family;

/// No side may be resized to more than this.
const MAX_SIDE: usize = 2048;
/// From this size on, a processor that crops a fraction squashes the picture instead.
const SQUASHES_FROM: usize = 384;
/// The fields that may name the processor's class. The second is that of older checkpoints.
const CLASS_FIELDS: [&str; 2] = ["image_processor_type", "feature_extractor_type"];
const SIZES_WOULD_DIFFER: &str = "so pictures would differ in size, but a backbone here takes one size";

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

/// The content of the file, with the defaults of its processor.
///
/// Each method fails with `InvalidPreprocessing`.
pub struct Config<'a> {
    json: &'a Json,
    processor: Processor,
}

/// The ways to write a size.
#[derive(Deserialize)]
#[serde(untagged)]
enum WrittenSize {
    Number(usize),
    HeightAndWidth([usize; 2]),
    Named(NamedSides),
}

#[derive(Deserialize)]
struct NamedSides {
    height: Option<usize>,
    width: Option<usize>,
    shortest_edge: Option<usize>,
    longest_edge: Option<usize>,
}

#[derive(Clone, Copy)]
enum Size {
    ShortSide(usize),
    WidthAndHeight([usize; 2]),
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Statistic {
    ForAll(f32),
    ForEach([f32; 3]),
}

impl Sizes {
    /// Whether the crop is not empty and lies within the resized picture, which is not too large.
    pub fn are_possible(&self) -> bool {
        let fits = |(crop, resized): (usize, usize)| resized <= MAX_SIDE && (1..=resized).contains(&crop);
        let is_consistent = self.short_side.is_none_or(|side| self.resized == [side; 2]);
        is_consistent && self.crop.into_iter().zip(self.resized).all(fits)
    }

    fn of(size: Size, crop: [usize; 2]) -> Self {
        match size {
            Size::ShortSide(side) => Self { short_side: Some(side), resized: [side; 2], crop },
            Size::WidthAndHeight(resized) => Self { short_side: None, resized, crop },
        }
    }
}

impl<'a> Config<'a> {
    pub fn new(family: Family, json: &'a Json) -> Result<Self> {
        if !json.is_object() {
            return Err(refusal("it is not a JSON object"));
        }
        let usual = Self { json, processor: Processor::of(family) };
        let Some(field) = CLASS_FIELDS.into_iter().find(|field| !json[field].is_null()) else { return Ok(usual) };
        let processor = json[field].as_str().and_then(Processor::named).ok_or_else(|| {
            let known = Processor::ALL.iter().map(|processor| processor.name).join(", ");
            usual.refuse(field, &format!("but only the image processors of {known} can be followed"))
        })?;
        Ok(Self { json, processor })
    }

    pub fn sizes(&self) -> Result<Sizes> {
        if !self.switch("do_resize", true)? {
            return Err(self.refuse("do_resize", SIZES_WOULD_DIFFER));
        }
        if self.switch("do_pad", false)? && !self.json["pad_size"].is_null() {
            return Err(self.refuse("do_pad", "but pictures cannot be padded here"));
        }
        if self.switch("use_square_size", false)? {
            return Err(self.refuse("use_square_size", "which is not followed; give size a height and a width"));
        }
        let number_is_square = self.switch("default_to_square", !self.processor.keeps_aspect_ratio)?;
        let size = self.size("size", Some(self.processor.size), !number_is_square)?;
        let crop = self.centre_crop()?;
        let sizes = match (self.processor.crop_fraction, size, crop) {
            (Some(usual_fraction), ..) => self.sizes_by_fraction(size, crop, usual_fraction)?,
            (None, _, Some(crop)) | (None, Size::WidthAndHeight(crop), None) => Sizes::of(size, crop),
            (None, Size::ShortSide(_), None) => {
                return Err(refusal(format!("size is a shorter side and do_center_crop is off, {SIZES_WOULD_DIFFER}")));
            }
        };
        if !sizes.are_possible() {
            return Err(refusal(format!(
                "size and crop_size ask for {:?} pixels out of {:?}, but the crop must fit, and a side is 1 to {MAX_SIDE}",
                sizes.crop, sizes.resized
            )));
        }
        Ok(sizes)
    }

    /// Here the configured size is that of the crop, so the picture is first resized to more.
    fn sizes_by_fraction(&self, size: Size, crop: Option<[usize; 2]>, usual_fraction: f64) -> Result<Sizes> {
        let Size::ShortSide(side) = size else {
            return Err(self.refuse("size", "but this processor takes a shortest_edge"));
        };
        if crop.is_some_and(|crop| crop != [side; 2]) {
            return Err(self.refuse("do_center_crop", "but this processor already crops by crop_pct"));
        }
        if side >= SQUASHES_FROM {
            return Ok(Sizes::of(Size::WidthAndHeight([side; 2]), [side; 2]));
        }
        let fraction = self.field("crop_pct", "a number")?.unwrap_or(usual_fraction);
        if fraction <= 0.0 || fraction > 1.0 {
            return Err(self.refuse("crop_pct", "but must be more than 0, up to 1"));
        }
        Ok(Sizes::of(Size::ShortSide((side as f64 / fraction) as usize), [side; 2]))
    }

    fn centre_crop(&self) -> Result<Option<[usize; 2]>> {
        if !self.switch("do_center_crop", self.processor.crops_centre)? {
            return Ok(None);
        }
        match self.size("crop_size", self.processor.crop_size, false)? {
            Size::WidthAndHeight(crop) => Ok(Some(crop)),
            Size::ShortSide(_) => Err(self.refuse("crop_size", "but must have a height and a width")),
        }
    }

    fn size(&self, name: &str, default: Option<usize>, number_is_short_side: bool) -> Result<Size> {
        const EXPECTED: &str = "a whole number, a height and a width, or a shortest_edge alone";
        let unusable = || self.refuse(name, &format!("but must be {EXPECTED}"));
        match self.field(name, EXPECTED)?.or(default.map(WrittenSize::Number)).ok_or_else(unusable)? {
            WrittenSize::Number(side) if number_is_short_side => Ok(Size::ShortSide(side)),
            WrittenSize::Number(side) => Ok(Size::WidthAndHeight([side; 2])),
            WrittenSize::HeightAndWidth([height, width]) => Ok(Size::WidthAndHeight([width, height])),
            WrittenSize::Named(sides) => match (sides.width, sides.height, sides.shortest_edge, sides.longest_edge) {
                (Some(width), Some(height), None, None) => Ok(Size::WidthAndHeight([width, height])),
                (None, None, Some(side), None) => Ok(Size::ShortSide(side)),
                _ => Err(unusable()),
            },
        }
    }

    /// Folds `(byte * rescale - mean) / std` into one scale and one shift.
    pub fn normalization(&self) -> Result<Normalization> {
        let mut mean = [0.0; 3];
        let mut std = [1.0; 3];
        if self.switch("do_normalize", true)? {
            mean = self.per_channel("image_mean", self.processor.mean)?;
            std = self.per_channel("image_std", self.processor.std)?;
        }
        if std.contains(&0.0) {
            return Err(self.refuse("image_std", "but nothing can be divided by 0"));
        }
        let mut rescale = 1.0;
        if self.switch("do_rescale", true)? {
            rescale = self.field::<f64>("rescale_factor", "a number")?.unwrap_or(1.0 / 255.0) as f32;
        }
        Ok(Normalization {
            scale: std.map(|std| rescale / std),
            shift: std::array::from_fn(|channel| -mean[channel] / std[channel]),
        })
    }

    /// Pillow's number for the resampling filter.
    pub fn filter(&self) -> Result<u64> {
        let expected = format!("one of Pillow's filters, from 0 to {HAMMING}");
        match self.field("resample", &expected)?.unwrap_or(self.processor.filter) {
            filter @ ..=HAMMING => Ok(filter),
            _ => Err(self.refuse("resample", &format!("but must be {expected}"))),
        }
    }

    fn per_channel(&self, name: &str, default: [f32; 3]) -> Result<[f32; 3]> {
        Ok(match self.field(name, "one number or three")? {
            None => default,
            Some(Statistic::ForAll(value)) => [value; 3],
            Some(Statistic::ForEach(values)) => values,
        })
    }

    /// Null turns a step off, as `None` does in Python.
    fn switch(&self, name: &str, default: bool) -> Result<bool> {
        if self.json.get(name).is_none() {
            return Ok(default);
        }
        Ok(self.field(name, "true or false")?.unwrap_or(false))
    }

    /// Nothing if the field is absent or null.
    fn field<T: DeserializeOwned>(&self, name: &str, expected: &str) -> Result<Option<T>> {
        Option::deserialize(&self.json[name]).map_err(|_| self.refuse(name, &format!("but must be {expected}")))
    }

    fn refuse(&self, name: &str, reason: &str) -> Error {
        refusal(format!("{name} is {}, {reason}", self.json[name]))
    }
}

fn refusal(problem: impl Into<String>) -> Error {
    Error::InvalidPreprocessing { problem: problem.into() }
}
