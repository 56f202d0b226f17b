//! The settings of the refinement.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::error::{check_range, within};

/// The refinement, and the model's head.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RefineParams {
    /// How often the class means are taken and the items assigned anew.
    pub rounds: usize,
    /// How far the covariance within classes is shrunk towards a sphere.
    pub shrinkage: f32,
    /// The factor that turns cosines into log-odds. Its path is `refinement.sharpness`.
    #[serde(rename = "sharpness")]
    pub inverse_temperature: f32,
    /// The weight of the classifier's own log-probabilities in every round.
    pub anchor: f32,
    /// Neighbours of each item, counting itself, in the graph that smooths the probabilities.
    pub neighbors: usize,
    /// The weight of an item's neighbours in its probabilities, in every round.
    pub smoothing: f32,
}

impl Default for RefineParams {
    fn default() -> Self {
        Self { rounds: 5, shrinkage: 0.3, inverse_temperature: 30.0, anchor: 0.4, neighbors: 15, smoothing: 0.3 }
    }
}

impl RefineParams {
    /// The values that `inverse_temperature` may take.
    pub(crate) const INVERSE_TEMPERATURES: std::ops::RangeInclusive<f32> = 1.0..=1000.0;

    pub(crate) fn check(&self) -> Result<()> {
        within!("refinement", self, 1..=1000, rounds);
        within!("refinement", self, 2..=1000, neighbors);
        within!("refinement", self, 0.01..=1.0, shrinkage, anchor);
        within!("refinement", self, 0.0..=0.99, smoothing);
        check_range("refinement.sharpness", self.inverse_temperature, Self::INVERSE_TEMPERATURES)
    }
}
