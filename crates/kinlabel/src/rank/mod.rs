//! Ranked lists: each item's nearest items, in order.

use serde::{Deserialize, Serialize};

use crate::data::{Features, Metric, RankedLists};
use crate::error::require;
use crate::neighbors::{Neighbors, SearchParams};
use crate::{Result, Run};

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

/// Lists the `depth` nearest items of each, or all if there are fewer: itself first, then by distance, then by id.
pub fn rank(features: &Features, params: &RankParams, search: &SearchParams, run: &Run) -> Result<RankedLists> {
    let RankParams { metric, depth } = *params;
    require!(depth > 0, "depth is 0; a ranked list holds at least the item itself");
    search.check()?;
    crate::memory::require_room("the ranked lists", 4 * features.items() * depth.min(features.items()))?;
    let neighbors = run.install(|| Neighbors::find(features, metric, depth.min(features.items()), search, run))?;
    neighbors.report(search, run);
    Ok(neighbors.lists)
}
