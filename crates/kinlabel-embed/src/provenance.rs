//! The record of what made a set of features.

use serde::{Deserialize, Serialize};

use crate::precision::Precision;
use crate::preprocess::Preprocessing;

/// What made a set of features. It is stored with them, and in models.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    /// The backbone as the user named it.
    pub backbone: String,
    /// The BLAKE3 hash of its weights file or, for several files, of their hashes.
    pub weights: String,
    /// The precision that was used: never `auto`.
    pub precision: Precision,
    /// What was done to each picture.
    pub preprocessing: Preprocessing,
    /// Whether the backbone also makes features of texts, which can be compared with these.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reads_text: bool,
}

impl Provenance {
    /// Whether the two sets of features can be compared: they have the same weights and preprocessing.
    pub fn is_like(&self, other: &Self) -> bool {
        self.weights == other.weights && self.preprocessing == other.preprocessing
    }
}
