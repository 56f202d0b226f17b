//! The image processors of transformers that can be followed, and what each does where its configuration is silent.

use super::resize::{BICUBIC, BILINEAR};
use crate::families::Family;

const HALVES: [f32; 3] = [0.5; 3];
const CLIP_MEAN: [f32; 3] = [0.481_454_66, 0.457_827_5, 0.408_210_73];
const CLIP_STD: [f32; 3] = [0.268_629_54, 0.261_302_6, 0.275_777_1];
/// What follows the name in a class, in its several backends and in older versions.
const CLASS_ENDINGS: [&str; 4] = ["ImageProcessor", "ImageProcessorFast", "ImageProcessorPil", "FeatureExtractor"];

/// The defaults of one class, as in transformers 5.
#[derive(Clone, Copy)]
pub struct Processor {
    /// The start of the class's name.
    pub name: &'static str,
    pub size: usize,
    /// Whether a size of one number is the shorter side. Otherwise the picture is squashed to a square.
    pub keeps_aspect_ratio: bool,
    pub crop_size: Option<usize>,
    pub crops_centre: bool,
    /// If it has one, the size is that of a crop of this fraction of the shorter side.
    pub crop_fraction: Option<f64>,
    pub mean: [f32; 3],
    pub std: [f32; 3],
    pub filter: u64,
}

const VIT: Processor = Processor {
    name: "ViT",
    size: 224,
    keeps_aspect_ratio: false,
    crop_size: None,
    crops_centre: false,
    crop_fraction: None,
    mean: HALVES,
    std: HALVES,
    filter: BILINEAR,
};
const BEIT: Processor = Processor { name: "Beit", crop_size: Some(224), filter: BICUBIC, ..VIT };
const DEIT: Processor = Processor { name: "DeiT", size: 256, crops_centre: true, ..BEIT };
const BIT: Processor =
    Processor { name: "Bit", keeps_aspect_ratio: true, crops_centre: true, mean: CLIP_MEAN, std: CLIP_STD, ..BEIT };
const CLIP: Processor = Processor { name: "CLIP", ..BIT };
const SIGLIP: Processor = Processor { name: "Siglip", filter: BICUBIC, ..VIT };
const CONVNEXT: Processor = Processor {
    name: "ConvNext",
    size: 384,
    keeps_aspect_ratio: true,
    crop_fraction: Some(0.875),
    filter: BICUBIC,
    ..VIT
};

impl Processor {
    pub const ALL: [Self; 7] = [BEIT, BIT, CLIP, CONVNEXT, DEIT, SIGLIP, VIT];

    /// The one that transformers takes if the configuration names none.
    pub fn of(family: Family) -> Self {
        match family {
            Family::Dinov2 | Family::Dinov2WithRegisters => BIT,
            Family::Siglip => SIGLIP,
            Family::Vit | Family::Swin => VIT,
            Family::Resnet => CONVNEXT,
        }
    }

    /// The one for a class such as `ViTImageProcessor`.
    pub fn named(class: &str) -> Option<Self> {
        let name = CLASS_ENDINGS.iter().find_map(|ending| class.strip_suffix(ending))?;
        Self::ALL.into_iter().find(|processor| processor.name == name)
    }
}
