//! The settings of the search for subjects.

use serde::{Deserialize, Serialize};

use crate::data::Automatic;

/// The search for the subjects of fixed cameras.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SubjectParams {
    /// Whether subjects are looked for, if the pictures come from fixed cameras.
    pub find: Automatic,
    /// The DINOv2 or ViT whose patches are compared.
    pub backbone: String,
}

impl Default for SubjectParams {
    fn default() -> Self {
        Self { find: Automatic::Auto, backbone: "dinov2-small".into() }
    }
}
