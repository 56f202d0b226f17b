//! The number formats in which a backbone can run, and the ones known to suit published checkpoints.

/// The number format of a backbone's large products.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    serde::Serialize,
    serde::Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
    strum::VariantArray,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Precision {
    /// The fastest format that is known to keep this checkpoint's features.
    Auto,
    /// As PyTorch computes.
    F32,
    /// Indistinguishable from `f32` on every checkpoint measured.
    Int16,
    /// The fastest. It harms some checkpoints, ResNet's above all.
    Int8,
}

/// The checkpoints whose agreement with PyTorch was measured (docs/backbones.md), by the start of their weights' hash.
const MEASURED: [(&str, Precision); 6] = [
    ("f1b66555ec087877", Precision::Int8),  // google/siglip2-base-patch16-224
    ("8b32450d810ab323", Precision::Int8),  // facebook/dinov2-small
    ("87c88ce274dff5de", Precision::Int8),  // facebook/dinov2-base
    ("bd0d46335bb06bc8", Precision::Int8),  // google/vit-base-patch16-224
    ("4f61f580108a3c64", Precision::Int8),  // microsoft/swin-base-patch4-window7-224
    ("c561259301c2e191", Precision::Int16), // microsoft/resnet-50
];

impl Precision {
    /// What `Auto` means for a measured checkpoint, given the BLAKE3 hash of its weights in hexadecimal.
    pub fn measured_for(weights_hash: &str) -> Option<Self> {
        MEASURED.iter().find(|(start, _)| weights_hash.starts_with(start)).map(|&(_, precision)| precision)
    }
}
