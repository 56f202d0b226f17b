//! RFE's groups, and each item's embedding by its similarity to them.
//!
//! Each query q has an edge to each j at ranks 2 to K, of strength ⟨h_q, h_j⟩·w(q)·w(j). The strongest fraction θ of
//! these edges make an undirected graph, and its connected components of two or more items are the groups. Then
//!
//! ```text
//! c_g    = Σ_{x in g} h_x
//! z_q(g) = ⟨h_q, c_g⟩
//! ```

use std::cmp::Ordering;

use itertools::Itertools;

use super::hypergraph::Hypergraph;
use crate::Result;
use crate::data::{RankedLists, Sparse, components};
use crate::rerank::batches::{Batches, Row, Workspace};
use crate::rerank::params::{Resolved, Threshold};

/// The groups, numbered by their smallest item.
pub struct Groups {
    /// Each item's group, if it is in one.
    pub group_of: Vec<Option<u32>>,
    /// Row g is c_g.
    pub hyperedge_sums: Sparse<f64>,
    /// Row q is z_q, in order of column.
    pub embeddings: Sparse<f64>,
}

impl Groups {
    /// The passes that [`Self::new`] makes: the hypergraph's, one for the edges and one for the embeddings.
    pub const PASSES: usize = Hypergraph::PASSES + 2;

    /// The groups in the hypergraph of `lists`.
    ///
    /// # Errors
    /// Only if the run is cancelled.
    pub fn new(lists: &RankedLists, params: &Resolved, batches: &Batches) -> Result<Self> {
        let items = lists.items();
        let hypergraph = Hypergraph::new(lists, params.k, batches)?;
        let theta = match params.rfe.threshold {
            Threshold::Fixed(theta) => theta,
            Threshold::HalfMeanWeight => hypergraph.weights.iter().sum::<f64>() / items as f64 / 2.0,
        };
        let mut edges = edges(lists, &hypergraph, params.k, batches)?;
        keep_strongest(&mut edges, theta);
        let mut groups = components(items, edges.iter().map(|edge| (edge.query, edge.item)));
        groups.retain(|members| members.len() > 1);

        let mut group_of = vec![None; items];
        for (group, members) in (0..).zip(&groups) {
            for &member in members {
                group_of[member as usize] = Some(group);
            }
        }

        // H is symmetric, so c_g(x) is the sum of h_x over the members of g. This matrix has c_g as its column g.
        let h = &hypergraph.incidence;
        let sums_by_item = Sparse::par_from_rows(items, |item| sum_by_group(h.row(item), &group_of));
        let embeddings = batches.matrix(|queries, z, [hyperedges, ..]| {
            hyperedges.add_rows(h, queries);
            z.add_product(hyperedges, &sums_by_item);
        })?;
        Ok(Self { group_of, hyperedge_sums: sums_by_item.transposed(groups.len()), embeddings })
    }

    /// The number of groups.
    pub fn count(&self) -> usize {
        self.hyperedge_sums.rows()
    }

    /// ⟨z_a, z_b⟩.
    pub fn dot(&self, a: usize, b: usize) -> f64 {
        let by_group = self.embeddings.row(a).merge_join_by(self.embeddings.row(b), |(a, _), (b, _)| a.cmp(b));
        let in_both = by_group.filter_map(|entries| entries.both());
        in_both.fold(0.0, |sum, ((_, a), (_, b))| sum + a * b)
    }
}

#[derive(Clone, Copy, Default)]
struct Edge {
    strength: f64,
    query: u32,
    item: u32,
}

impl Edge {
    /// By strength, then by query, then by item.
    fn compare(&self, other: &Self) -> Ordering {
        self.strength.total_cmp(&other.strength).then(self.query.cmp(&other.query)).then(self.item.cmp(&other.item))
    }
}

/// The N·(K - 1) edges. (q,j) and (j,q) count separately.
fn edges(lists: &RankedLists, hypergraph: &Hypergraph, k: usize, batches: &Batches) -> Result<Vec<Edge>> {
    let Hypergraph { incidence, weights } = hypergraph;
    let neighbors = |query: usize| &lists.row(query)[1..k];
    let mut edges = vec![Edge::default(); lists.items() * (k - 1)];
    batches.fill(&mut edges, |mut batch, Workspace { scratch: [hyperedges, dots, ..], .. }| {
        hyperedges.add_rows(incidence, batch.queries);
        let all_neighbors = batch.queries.iter().flat_map(|&query| neighbors(query as usize));
        dots.set_to_masked_dots(all_neighbors.copied(), hyperedges, incidence);
        for Row { query, lane, out } in batch.rows() {
            for (edge, &item) in out.iter_mut().zip(neighbors(query)) {
                let strength = dots.get(item, lane) * (weights[query] * weights[item as usize]);
                *edge = Edge { strength, query: query as u32, item };
            }
        }
    })?;
    Ok(edges)
}

/// Keeps the strongest `fraction` of the edges, rounded up, in no particular order.
fn keep_strongest(edges: &mut Vec<Edge>, fraction: f64) {
    let wanted = (fraction * edges.len() as f64).ceil() as usize;
    let count = wanted.clamp(1, edges.len());
    edges.select_nth_unstable_by(count - 1, |a, b| b.compare(a));
    edges.truncate(count);
}

/// Turns `(item, value)` entries into `(group, sum)` entries, in order of group. Items in no group are left out.
fn sum_by_group(entries: impl Iterator<Item = (u32, f64)>, group_of: &[Option<u32>]) -> Vec<(u32, f64)> {
    let mut sums: Vec<(u32, f64)> =
        entries.filter_map(|(item, value)| Some((group_of[item as usize]?, value))).collect();
    sums.sort_by_key(|&(group, _)| group);
    sums.dedup_by(|(group, value), (earlier_group, sum)| {
        let is_same_group = group == earlier_group;
        if is_same_group {
            *sum += *value;
        }
        is_same_group
    });
    sums
}
