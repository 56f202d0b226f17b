//! The settings of the ridge.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::error::{check_range, within};

/// The `ridge` classifier.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RidgeParams {
    /// The penalty, lambda. More makes a smoother fit.
    pub penalty: f32,
    /// Steps of graph convolution.
    pub steps: usize,
    /// The weight of the neighbours in each step. Its path is `ridge.share`.
    #[serde(rename = "share")]
    pub alpha: f32,
    /// With more labels than this, or than two a class, the kernel is taken only to that many of them.
    pub centres: usize,
}

impl Default for RidgeParams {
    fn default() -> Self {
        Self { penalty: 0.1, steps: 10, alpha: 0.9, centres: 1024 }
    }
}

impl RidgeParams {
    pub(crate) fn check(&self) -> Result<()> {
        within!("ridge", self, 1e-4..=1e4, penalty);
        within!("ridge", self, 0..=1000, steps);
        within!("ridge", self, 1..=20_000, centres);
        check_range("ridge.share", self.alpha, 0.0..=1.0)
    }
}
