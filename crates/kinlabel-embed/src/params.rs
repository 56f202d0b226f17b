//! The settings that choose the backbones.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::precision::Precision;

/// The backbones that have a short name, with their Hugging Face ids.
pub const BACKBONES: [(&str, &str); 7] = [
    ("dinov2-base", "facebook/dinov2-base"),
    ("dinov2-small", "facebook/dinov2-small"),
    ("siglip2-base", "google/siglip2-base-patch16-224"),
    ("vit-base", "google/vit-base-patch16-224"),
    ("swin-base", "microsoft/swin-base-patch4-window7-224"),
    ("resnet-152", "microsoft/resnet-152"),
    ("resnet-50", "microsoft/resnet-50"),
];

const DEFAULT_BACKBONES: &str = "siglip2-base+dinov2-base";
const PAPER_BACKBONE: &str = "dinov2-base";

/// The Hugging Face id for a short name in any case.
pub fn hub_id(short_name: &str) -> Option<&'static str> {
    BACKBONES.iter().find(|(name, _)| name.eq_ignore_ascii_case(short_name)).map(|&(_, id)| id)
}

/// How much of a picture a backbone is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Framing {
    /// All of it.
    Whole,
    /// What the checkpoint's own preprocessing keeps, which is often the centre.
    Checkpoint,
}

/// Which backbones make the features, and how.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EmbedParams {
    /// A name from [`BACKBONES`], a Hugging Face id or a folder; or several of them, joined by `+`.
    pub backbone: String,
    /// How much of each picture they are shown.
    pub framing: Framing,
    /// The number format of the large products.
    pub precision: Precision,
    /// Whether to use kinlabel's own kernels where the processor allows. If not, `rten-gemm` does the products.
    pub own_kernels: bool,
}

impl Default for EmbedParams {
    fn default() -> Self {
        Self {
            backbone: DEFAULT_BACKBONES.into(),
            framing: Framing::Whole,
            precision: Precision::Auto,
            own_kernels: true,
        }
    }
}

impl EmbedParams {
    /// The paper's best backbone, with its own preprocessing.
    pub fn of_paper() -> Self {
        Self { backbone: PAPER_BACKBONE.into(), framing: Framing::Checkpoint, ..Self::default() }
    }

    /// Each of the backbones. A `+` in the path of a folder is part of that path.
    pub fn backbones(&self) -> Vec<String> {
        let mut backbones = Vec::new();
        let all_parts: Vec<&str> = self.backbone.split('+').collect();
        let mut parts = &all_parts[..];
        while !parts.is_empty() {
            let is_folder = |&count: &usize| Path::new(&parts[..count].join("+")).is_dir();
            let count = (2..=parts.len()).rev().find(is_folder).unwrap_or(1);
            backbones.push(parts[..count].join("+").trim().into());
            parts = &parts[count..];
        }
        backbones
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plus_joins_backbones_unless_it_is_part_of_a_folder() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("c++").display().to_string();
        std::fs::create_dir(&folder).unwrap();
        let split = |backbone: String| EmbedParams { backbone, ..EmbedParams::default() }.backbones();
        assert_eq!(split("a/b + c".into()), ["a/b", "c"]);
        assert_eq!(split(folder.clone()), [folder.as_str()]);
        assert_eq!(split(format!("a+{folder}+b")), ["a", &folder, "b"]);
    }
}
