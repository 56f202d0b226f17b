//! The graph over which a classifier spreads the labels.

use rayon::prelude::*;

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
        /// UMAP's weighted graph. It needs distances, so it is built from features and not from ranked lists.
        Fuzzy,
    }
}

/// Links each item to the first `k` of its list, counting itself.
pub fn from_lists(lists: &RankedLists, kind: GraphKind, k: usize, run: &Run) -> Result<Graph> {
    require!(kind != GraphKind::Fuzzy, "a fuzzy graph needs distances, which ranked lists lack; use knn or reciprocal");
    require!(k > 0, "graph k is 0; it counts the item itself, so use at least 1");
    let (k, depth) = (run.shrunk("graph k", k, lists.items()), lists.depth());
    require!(
        k <= depth,
        "graph k is {k} but each ranked list holds {depth} items; lower k to {depth}, or rank again with a depth of at least {k}"
    );
    let _task = run.task("graph", 0);
    run.install(|| {
        let mut heads = lists.head(k).ids().to_vec();
        heads.par_chunks_mut(k).for_each(<[u32]>::sort_unstable);
        let head = |item: u32| &heads[item as usize * k..][..k];
        // No self-loops here: the classifiers add their own.
        let keep = |item: u32, other: u32| item != other && (kind == GraphKind::Knn || head(other).binary_search(&item).is_ok());
        let row = |item: u32| head(item).iter().filter(move |&&other| keep(item, other)).map(|&other| (other, 1.0));
        Ok(Graph::trusted(Sparse::in_parallel(lists.items(), |item| row(item as u32))))
    })
}
