//! Nearest neighbours, shared by the projection, the ranked lists and the graphs.
//!
//! [`Neighbors::find`] chooses the search: a k-d tree in few dimensions, a comparison of all pairs among few items,
//! and otherwise an approximate search through an inverted file.

mod approximate;
mod block;
mod copies;
pub(crate) mod exact;
mod fuzzy;
mod inverted;
mod kmeans;
mod params;
mod points;
mod reorder;
mod tree;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub(crate) use self::copies::Copies;
pub(crate) use self::fuzzy::{fuzzy_graph, memberships};
pub use self::params::SearchParams;
pub(crate) use self::points::Points;
pub(crate) use self::reorder::rows_in_order;
use crate::data::{Features, Metric, RankedLists};
use crate::{Result, Run};

/// With no more than this many items for each neighbour wanted, an approximate search has too few to leave out.
const MIN_ITEMS_PER_NEIGHBOR: usize = 8;

/// Each item's nearest items, itself first.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Neighbors {
    pub lists: RankedLists,
    /// The fraction of the true neighbours of a sample that were found, if the search was approximate.
    pub recall: Option<f32>,
}

impl Neighbors {
    /// The `k` nearest items of each, by distance and then by id. `k` must be from 1 to the number of items.
    ///
    /// # Errors
    /// Only if the run is cancelled.
    pub fn find(features: &Features, metric: Metric, k: usize, params: &SearchParams, run: &Run) -> Result<Self> {
        let points = Points::new(features, metric);
        let items = features.items();
        if points.dimensions() <= tree::MAX_DIMENSIONS {
            let ids = tree::search(&points, k, &run.task("neighbours", items))?;
            return Ok(Self::new(ids, k, None));
        }
        if items <= params.exact_up_to {
            let all: Vec<u32> = (0..items as u32).collect();
            return Ok(Self::new(search_all_pairs(&points, &all, k, run)?, k, None));
        }

        // Identical rows would all fall into one cluster, so only one of each is searched.
        let copies = Copies::find(features);
        let distinct = &copies.firsts;
        let width = k.min(distinct.len());
        if distinct.len() <= params.exact_up_to.max(MIN_ITEMS_PER_NEIGHBOR * k) {
            let ids = search_all_pairs(&points, distinct, width, run)?;
            return Ok(Self::new(copies.expand(ids, width, k), k, None));
        }
        let found = approximate::search(&points, distinct, width, params.recall, run)?;
        Ok(Self::new(copies.expand(found.ids, width, k), k, Some(found.recall)))
    }

    /// Puts each item first in its own list, which a copy or a rounding error can keep it from being.
    fn new(mut ids: Vec<u32>, k: usize, recall: Option<f32>) -> Self {
        ids.par_chunks_mut(k).enumerate().for_each(|(item, list)| RankedLists::put_first(list, item as u32));
        Self { lists: RankedLists::trusted(ids, k), recall }
    }

    /// Tells the user the recall, if the search was approximate.
    pub fn report(&self, params: &SearchParams, run: &Run) {
        let Some(recall) = self.recall else { return };
        let mut notice = format!("neighbours are approximate: a sample has {:.1}% of its true ones", 100.0 * recall);
        if recall < params.recall {
            notice.push_str(", which is the most that a bounded search finds in these features");
        }
        run.notice(notice);
    }
}

/// For each of `items`, its `k` nearest among them.
fn search_all_pairs(points: &Points, items: &[u32], k: usize, run: &Run) -> Result<Vec<u32>> {
    let candidates = exact::blocks(points, items);
    exact::search(&candidates, points, items, k, &run.task("neighbours", items.len()))
}
