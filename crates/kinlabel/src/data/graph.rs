//! A weighted graph over the rows.

use std::cmp::Reverse;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Sparse;
use crate::error::require;
use crate::{Error, Result};

/// Sums of heavier edges could overflow.
const HEAVIEST_EDGE: f32 = 1e15;

/// A directed graph over the items, with positive weights, no repeated edges and no self-loops.
///
/// Information flows along an edge from its source to its target.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Graph {
    /// Row i holds the targets of item i, in increasing order.
    outgoing: Sparse,
}

/// A graph as it was stored.
#[derive(Deserialize)]
struct Unchecked {
    outgoing: Sparse,
}

impl TryFrom<Unchecked> for Graph {
    type Error = Error;

    fn try_from(Unchecked { outgoing }: Unchecked) -> Result<Self> {
        let items = outgoing.rows();
        if !keeps_the_rules(&outgoing) {
            return Self::new(items, outgoing.entries().collect());
        }
        // A graph from the cache is large and already in order, so it is not built again.
        outgoing.entries().try_for_each(|edge| check_edge(items, edge))?;
        Ok(Self { outgoing })
    }
}

impl Graph {
    /// Takes `(source, target, weight)` edges. Self-loops and edges of weight 0 are dropped, since the classifiers add
    /// their own loops; an edge that is listed twice counts once, at its larger weight.
    ///
    /// # Errors
    /// If an edge ends outside the `items`, or its weight is negative, huge or NaN.
    pub fn new(items: usize, mut edges: Vec<(u32, u32, f32)>) -> Result<Self> {
        edges.iter().try_for_each(|&edge| check_edge(items, edge))?;
        edges.retain(|&(source, target, weight)| source != target && weight > 0.0);
        let listed = Sparse::from_entries(items, edges.iter().copied());
        let row = |source: usize| {
            // Positive floats order as their bits do.
            let heaviest_first =
                listed.row(source).sorted_unstable_by_key(|&(target, weight)| (target, Reverse(weight.to_bits())));
            heaviest_first.dedup_by(|a, b| a.0 == b.0)
        };
        Ok(Self { outgoing: Sparse::par_from_rows(items, row) })
    }

    /// For a matrix that one of our stages made, and so keeps the rules.
    pub(crate) fn trusted(outgoing: Sparse) -> Self {
        debug_assert!(keeps_the_rules(&outgoing));
        Self { outgoing }
    }

    /// The number of items.
    pub fn items(&self) -> usize {
        self.outgoing.rows()
    }

    /// Every `(source, target, weight)`, by source and then by target.
    pub fn edges(&self) -> impl Iterator<Item = (u32, u32, f32)> + Clone + '_ {
        self.outgoing.entries()
    }

    /// The edges among the given items, which are numbered by their place in `items`.
    pub(crate) fn select(&self, items: &[usize]) -> Self {
        let order = items.iter().map(|&item| item as u32).collect_vec();
        Self::trusted(self.outgoing.reordered(&order))
    }

    pub(crate) fn outgoing(&self) -> &Sparse {
        &self.outgoing
    }

    /// Row i holds the sources of item i, in increasing order.
    pub(crate) fn incoming(&self) -> Sparse {
        self.outgoing.transposed(self.items())
    }
}

fn check_edge(items: usize, (source, target, weight): (u32, u32, f32)) -> Result<()> {
    require!(
        (source.max(target) as usize) < items,
        "the edge {source} -> {target} leaves the {items} items, which are numbered from 0"
    );
    require!(
        (0.0..=HEAVIEST_EDGE).contains(&weight),
        "the edge {source} -> {target} weighs {weight}; weights must lie between 0 and {HEAVIEST_EDGE:e}"
    );
    Ok(())
}

/// Whether each row is in order, without repeats, self-loops or weights of 0.
fn keeps_the_rules(outgoing: &Sparse) -> bool {
    let is_in_order = |row| outgoing.columns(row).is_sorted_by(|a, b| a < b);
    let is_kept = |(source, target, weight)| source != target && weight > 0.0;
    (0..outgoing.rows()).all(is_in_order) && outgoing.entries().all(is_kept)
}

/// The connected components of an undirected graph, by their smallest item and each in order.
pub(crate) fn components(items: usize, edges: impl Iterator<Item = (u32, u32)>) -> Vec<Vec<u32>> {
    // Union-find with path halving.
    fn root(parents: &mut [u32], mut item: u32) -> u32 {
        while parents[item as usize] != item {
            parents[item as usize] = parents[parents[item as usize] as usize];
            item = parents[item as usize];
        }
        item
    }
    let mut parents: Vec<u32> = (0..items as u32).collect();
    for (a, b) in edges {
        let a = root(&mut parents, a);
        let b = root(&mut parents, b);
        parents[a.max(b) as usize] = a.min(b);
    }
    let mut members = vec![Vec::new(); items];
    for item in 0..items as u32 {
        members[root(&mut parents, item) as usize].push(item);
    }
    members.retain(|members| !members.is_empty());
    members
}
