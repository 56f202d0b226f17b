use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Sparse;
use crate::Result;
use crate::error::require;

/// A directed graph over the items, with positive weights, no repeated edges and no self-loops.
///
/// Information flows along an edge from its source to its target.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Graph {
    /// Row i holds the targets of item i, in increasing order.
    outgoing: Sparse,
}

impl Graph {
    /// Takes `(source, target, weight)` edges. Self-loops and edges of weight 0 are dropped, since the classifiers add
    /// their own loops; an edge that is listed twice counts once, at its larger weight.
    pub fn new(items: usize, mut edges: Vec<(u32, u32, f32)>) -> Result<Self> {
        for &(source, target, weight) in &edges {
            require!(
                (source.max(target) as usize) < items,
                "the edge {source} -> {target} leaves the {items} items, which are numbered from 0"
            );
            require!(
                (0.0..=1e15).contains(&weight),
                "the edge {source} -> {target} weighs {weight}; weights must lie between 0 and 1e15"
            );
        }
        edges.retain(|&(source, target, weight)| source != target && weight > 0.0);
        let listed = Sparse::from_entries(items, edges.iter().copied());
        let row = |source: usize| {
            let heaviest_first = listed.row(source).sorted_unstable_by_key(|edge| (edge.0, !edge.1.to_bits()));
            heaviest_first.dedup_by(|a, b| a.0 == b.0)
        };
        Ok(Self { outgoing: Sparse::in_parallel(items, row) })
    }

    /// For a matrix that one of our stages made, and so keeps the rules.
    pub(crate) fn trusted(outgoing: Sparse) -> Self {
        debug_assert!(outgoing.entries().tuple_windows().all(|(a, b)| (a.0, a.1) < (b.0, b.1)));
        debug_assert!(outgoing.entries().all(|(source, target, weight)| source != target && weight > 0.0));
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

    pub(crate) fn outgoing(&self) -> &Sparse {
        &self.outgoing
    }

    /// Row i holds the sources of item i, in increasing order.
    pub(crate) fn incoming(&self) -> Sparse {
        self.outgoing.transposed(self.items())
    }
}

/// The connected components of an undirected graph, by their smallest item and each in order.
pub(crate) fn components(items: usize, edges: impl Iterator<Item = (u32, u32)>) -> Vec<Vec<u32>> {
    fn root(parents: &mut [u32], mut item: u32) -> u32 {
        while parents[item as usize] != item {
            parents[item as usize] = parents[parents[item as usize] as usize];
            item = parents[item as usize];
        }
        item
    }
    let mut parents: Vec<u32> = (0..items as u32).collect();
    for (a, b) in edges {
        let (a, b) = (root(&mut parents, a), root(&mut parents, b));
        parents[a.max(b) as usize] = a.min(b);
    }
    let mut members = vec![Vec::new(); items];
    (0..items as u32).for_each(|item| members[root(&mut parents, item) as usize].push(item));
    members.retain(|members| !members.is_empty());
    members
}
