//! The settings of the ranked lists.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::data::{Metric, limits};
use crate::error::within;

/// The depth that is enough for every re-ranking method at its default settings.
pub const DEFAULT_DEPTH: usize = 1400;

/// How ranked lists are made.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RankParams {
    /// The distance between features. Lists in a projection are always Euclidean.
    pub metric: Metric,
    /// The width of the lists that `rank` gives. A whole job ranks only as deep as it needs.
    pub depth: usize,
}

impl RankParams {
    /// Refuses a setting that is out of range.
    pub(crate) fn check(&self) -> Result<()> {
        within!("rank", self, 1..=limits::ITEMS, depth);
        Ok(())
    }
}
