//! The graph over which a classifier spreads the labels.

mod params;

use rayon::prelude::*;

pub use self::params::{GraphKind, GraphParams};
use crate::data::{Graph, RankedLists, Sparse};
use crate::{Error, Remedy, Result, Run};

/// Links each item to the first `k` of its list, counting itself. Every edge weighs 1.
///
/// # Errors
/// [`Error::OutOfRange`] if k is 0, [`Error::ListsTooShort`] if the lists hold fewer than k, and [`Error::Usage`] for
/// a fuzzy graph, which lists alone cannot give.
pub fn from_lists(lists: &RankedLists, params: &GraphParams, run: &Run) -> Result<Graph> {
    let k = params.resolve_k(lists.items(), lists.depth(), run)?;
    if params.kind == GraphKind::Fuzzy {
        let problem = "ranked lists make a knn or a reciprocal graph, but lack the distances for a fuzzy one";
        return Err(Error::usage(problem, Remedy::Change("graph")));
    }
    let _task = run.task("graph", 0);
    let reciprocal = params.kind == GraphKind::Reciprocal;
    Ok(run.install(|| link(lists, k, reciprocal)))
}

/// The edges i -> j with j among the first `k` of i and, if `reciprocal`, i among the first `k` of j.
fn link(lists: &RankedLists, k: usize, reciprocal: bool) -> Graph {
    // The first k of each list by id, as a graph stores them and as a binary search needs them.
    let mut heads = lists.head(k).into_ids();
    heads.par_chunks_mut(k).for_each(|head| head.sort_unstable());
    let head = |item: u32| &heads[item as usize * k..][..k];

    let is_listed_back = |item: u32, other: u32| head(other).binary_search(&item).is_ok();
    // No self-loops here: the classifiers add their own.
    let is_edge = |item: u32, other: u32| item != other && (!reciprocal || is_listed_back(item, other));
    let edges_of = |item: u32| head(item).iter().filter(move |&&other| is_edge(item, other)).map(|&other| (other, 1.0));
    Graph::trusted(Sparse::par_from_rows(lists.items(), |item| edges_of(item as u32)))
}
