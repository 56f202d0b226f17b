//! Ranked lists: each item's nearest items, in order.

use crate::data::{Features, Metric, RankedLists};
use crate::error::require;
use crate::neighbors::{Neighbors, SearchParams};
use crate::{Result, Run};

/// The depth that is enough for every re-ranking method at its default settings.
pub const DEFAULT_DEPTH: usize = 1400;

/// Lists the `depth` nearest items of each, or all if there are fewer: itself first, then by distance, then by id.
pub fn rank(features: &Features, metric: Metric, depth: usize, search: &SearchParams, run: &Run) -> Result<RankedLists> {
    require!(depth > 0, "depth is 0; a ranked list holds at least the item itself");
    search.check()?;
    let neighbors = run.install(|| Neighbors::find(features, metric, depth.min(features.items()), search, run))?;
    neighbors.report(search, run);
    Ok(neighbors.lists)
}
