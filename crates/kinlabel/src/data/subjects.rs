//! What is known of the subjects of a collection whose pictures were cropped.

use std::collections::BTreeMap;

use kinlabel_embed::PixelBox;
use serde::{Deserialize, Serialize};

/// The column of the predictions that holds the boxes.
pub const BOX_COLUMN: &str = "box";

/// What sets the patches of a collection's subjects apart from the rest: `weights . patch + offset` is about 1 on a
/// subject, and 0 on average.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Appearance {
    pub weights: Vec<f32>,
    pub offset: f32,
}

/// Where the boxes came from. It is stored with features, and in models.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cropping {
    /// The user gave them.
    Given,
    /// They were found among the patches of this `backbone`, whose `weights` have this hash.
    Found { backbone: String, weights: String, appearance: Appearance },
}

/// The subjects that the backbones were shown in place of whole pictures.
#[derive(Clone, Debug, PartialEq)]
pub struct Subjects {
    pub cropping: Cropping,
    /// By item. An item without a box was shown whole.
    pub boxes: BTreeMap<usize, PixelBox>,
}
