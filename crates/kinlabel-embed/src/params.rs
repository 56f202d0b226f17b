//! The settings that choose a backbone.

use serde::{Deserialize, Serialize};

use crate::precision::Precision;

/// The backbones that have a short name, with their Hugging Face ids. The first is the default.
pub const BACKBONES: [(&str, &str); 6] = [
    ("dinov2-base", "facebook/dinov2-base"),
    ("dinov2-small", "facebook/dinov2-small"),
    ("vit-base", "google/vit-base-patch16-224"),
    ("swin-base", "microsoft/swin-base-patch4-window7-224"),
    ("resnet-152", "microsoft/resnet-152"),
    ("resnet-50", "microsoft/resnet-50"),
];

/// The Hugging Face id for a short name in any case.
pub fn hub_id(short_name: &str) -> Option<&'static str> {
    BACKBONES.iter().find(|(name, _)| name.eq_ignore_ascii_case(short_name)).map(|&(_, id)| id)
}

/// Which backbone makes the features, and how.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EmbedParams {
    /// A name from [`BACKBONES`], a Hugging Face id or a folder.
    pub backbone: String,
    /// The number format of the large products.
    pub precision: Precision,
    /// Whether to use kinlabel's own kernels where the processor allows. If not, `rten-gemm` does the products.
    pub own_kernels: bool,
}

impl Default for EmbedParams {
    fn default() -> Self {
        let (name, _) = BACKBONES[0];
        Self { backbone: name.into(), precision: Precision::Auto, own_kernels: true }
    }
}
