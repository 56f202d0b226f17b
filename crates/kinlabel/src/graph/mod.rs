//! The graph over which a classifier spreads the labels.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::data::{Graph, RankedLists, Sparse, choices};
use crate::error::require;
use crate::{Result, Run};

choices! {
    /// Which items are linked.
    GraphKind {
        /// An edge from each item to each of its first k.
        Knn,
        /// Only pairs that have each other among their first k.
        Reciprocal,
        /// UMAP's weighted graph. It needs the features beside the lists, for their distances.
        Fuzzy,
    }
}

/// How the graph is made.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GraphParams {
    /// Which items are linked.
    pub kind: GraphKind,
    /// Neighbours of each item, counting itself. `None` means 15 for a fuzzy graph and 40 for the others.
    #[serde(with = "crate::data::automatic")]
    pub k: Option<usize>,
}

impl GraphParams {
    pub(crate) fn k(&self) -> usize {
        match (self.k, self.kind) {
            (None, GraphKind::Fuzzy) => 15,
            (None, _) => 40,
            (Some(k), _) => k,
        }
    }

    /// k for these lists.
    pub(crate) fn fitted(&self, items: usize, depth: usize, run: &Run) -> Result<usize> {
        require!(self.k != Some(0), "graph k is 0; it counts the item itself, so use at least 1");
        let k = run.shrunk("graph k", self.k(), items);
        require!(
            k <= depth,
            "graph k is {k} but each ranked list holds {depth} items; lower k to {depth}, or rank again with a depth of at least {k}"
        );
        Ok(k)
    }
}

/// Links each item to the first `k` of its list, counting itself.
pub fn from_lists(lists: &RankedLists, params: &GraphParams, run: &Run) -> Result<Graph> {
    let (kind, k) = (params.kind, params.fitted(lists.items(), lists.depth(), run)?);
    require!(kind != GraphKind::Fuzzy, "a fuzzy graph needs distances, which ranked lists lack; use knn or reciprocal");
    let _task = run.task("graph", 0);
    run.install(|| {
        let mut heads = lists.head(k).ids().to_vec();
        heads.par_chunks_mut(k).for_each(<[u32]>::sort_unstable);
        let head = |item: u32| &heads[item as usize * k..][..k];
        // No self-loops here: the classifiers add their own.
        let keep = |item: u32, other: u32| {
            item != other && (kind == GraphKind::Knn || head(other).binary_search(&item).is_ok())
        };
        let row = |item: u32| head(item).iter().filter(move |&&other| keep(item, other)).map(|&other| (other, 1.0));
        Ok(Graph::trusted(Sparse::in_parallel(lists.items(), |item| row(item as u32))))
    })
}
