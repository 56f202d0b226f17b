//! Ranked lists: each item's nearest items, in order.

mod params;

pub use self::params::{DEFAULT_DEPTH, RankParams};
use crate::data::{Features, RankedLists};
use crate::neighbors::{Neighbors, SearchParams};
use crate::{Result, Run, memory};

/// Lists the `depth` nearest items of each, or all if there are fewer: itself first, then by distance, then by id.
///
/// # Errors
/// [`OutOfRange`](crate::Error::OutOfRange) for a bad setting, [`OutOfMemory`](crate::Error::OutOfMemory) if the lists
/// cannot fit, and [`Cancelled`](crate::Error::Cancelled).
pub fn rank(features: &Features, params: &RankParams, search: &SearchParams, run: &Run) -> Result<RankedLists> {
    params.check()?;
    search.check()?;
    let depth = params.depth.min(features.items());
    memory::require_room("the ranked lists", size_of::<u32>() * features.items() * depth)?;
    let neighbors = run.install(|| Neighbors::find(features, params.metric, depth, search, run))?;
    neighbors.report(search, run);
    Ok(neighbors.lists)
}
