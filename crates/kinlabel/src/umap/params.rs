//! The settings of the projection.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::data::Metric;
use crate::error::{check_range, within};

// umap-learn's numbers of epochs, and the size at which it goes from one to the other.
const EPOCHS_IF_SMALL: usize = 500;
const EPOCHS_IF_LARGE: usize = 200;
const MAX_SMALL_ITEMS: usize = 10_000;

/// UMAP's settings, with umap-learn's defaults but for the paper's metric.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProjectParams {
    /// The size of the projection.
    pub dimensions: usize,
    /// The distance between features.
    pub metric: Metric,
    /// Neighbours of each item, counting itself. More keep more of the large-scale shape.
    pub neighbors: usize,
    /// How close two points may lie. Less makes tighter clusters.
    pub min_dist: f32,
    /// Rounds of optimisation. `None` means 500 for up to 10,000 items and 200 for more.
    #[serde(with = "crate::data::automatic")]
    pub epochs: Option<usize>,
}

impl Default for ProjectParams {
    fn default() -> Self {
        Self { dimensions: 2, metric: Metric::Cosine, neighbors: 15, min_dist: 0.1, epochs: None }
    }
}

impl ProjectParams {
    /// Refuses a setting that is out of range.
    pub(crate) fn check(&self) -> Result<()> {
        within!("project", self, 1..=1024, dimensions);
        within!("project", self, 2..=10_000, neighbors);
        within!("project", self, 0.0..=1.0, min_dist);
        if let Some(epochs) = self.epochs {
            check_range("project.epochs", epochs, 1..=1_000_000)?;
        }
        Ok(())
    }

    /// The number of epochs, given or automatic.
    pub(super) fn epochs_for(&self, items: usize) -> usize {
        let automatic = if items <= MAX_SMALL_ITEMS { EPOCHS_IF_SMALL } else { EPOCHS_IF_LARGE };
        self.epochs.unwrap_or(automatic)
    }
}
