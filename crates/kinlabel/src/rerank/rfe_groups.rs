//! RFE's hypergraph, the groups that its strongest edges join, and each item's likeness to each group.

use itertools::Itertools;
use rayon::prelude::*;

use super::RerankParams;
use super::bundles::{Bundles, log_weights, top_sum};
use crate::Result;
use crate::data::{RankedLists, Sparse, components};

pub struct Hypergraph {
    /// `E(q, x) * E(x, q)`, where `E = A + A A`.
    pub edges: Sparse<f64>,
    pub weights: Vec<f64>,
}

impl Hypergraph {
    pub fn new(lists: &RankedLists, k: usize, bundles: &Bundles) -> Result<Self> {
        let (forward, backward) = log_weights(lists, k);
        let edges = bundles.matrix(|bundle, [rows, columns, first, second, both]| {
            rows.add(first.add_rows(&forward, bundle)).add_product(first, &forward);
            columns.add(second.add_rows(&backward, bundle)).add_product(second, &backward);
            for &item in rows.items() {
                both.cell(item).0 = std::array::from_fn(|lane| rows.get(item, lane) * columns.get(item, lane));
            }
            both
        })?;
        let weight = |item| top_sum(edges.values(item).iter().copied(), k);
        let weights: Vec<f64> = (0..lists.items()).into_par_iter().map(weight).collect();
        let largest = weights.iter().copied().fold(0.0, f64::max);
        Ok(Self { edges, weights: weights.into_iter().map(|weight| weight / largest).collect() })
    }
}

pub struct Groups {
    pub group_of: Vec<Option<u32>>,
    /// A row for each group: the sum of its members' hyperedges.
    pub sums: Sparse<f64>,
    /// A row for each item, with a column for each group.
    pub embeddings: Sparse<f64>,
}

impl Groups {
    pub fn new(lists: &RankedLists, params: &RerankParams, bundles: &Bundles) -> Result<Self> {
        let (k, items) = (params.k, lists.items());
        let Hypergraph { edges, weights } = Hypergraph::new(lists, k, bundles)?;
        let mut links = vec![(0.0, 0, 0); items * (k - 1)];
        bundles.fill(&mut links, |bundle, out, [rows, dots, ..], _| {
            bundle.iter().flat_map(|&item| &lists.row(item as usize)[1..k]).for_each(|&other| _ = dots.cell(other));
            dots.set_to_dots(rows.add_rows(&edges, bundle), &edges);
            for (lane, (&item, out)) in bundle.iter().zip(out).enumerate() {
                for (out, &other) in out.iter_mut().zip(&lists.row(item as usize)[1..]) {
                    *out = (dots.get(other, lane) * (weights[item as usize] * weights[other as usize]), item, other);
                }
            }
        })?;
        let share = if let Some(threshold) = params.rfe.threshold.filter(|&threshold| threshold > 0.0) {
            threshold
        } else {
            weights.iter().sum::<f64>() / items as f64 / 2.0
        };
        let strongest = ((share * links.len() as f64).ceil() as usize).clamp(1, links.len());
        links.select_nth_unstable_by(strongest - 1, |a, b| b.0.total_cmp(&a.0).then((b.1, b.2).cmp(&(a.1, a.2))));
        let members = components(items, links[..strongest].iter().map(|link| (link.1, link.2)));
        let members: Vec<Vec<u32>> = members.into_iter().filter(|members| members.len() > 1).collect();

        let mut group_of = vec![None; items];
        (0..)
            .zip(&members)
            .for_each(|(group, members)| members.iter().for_each(|&item| group_of[item as usize] = Some(group)));
        // The hypergraph is symmetric, so an item's entries in the sums are its own row, added up by group.
        let in_groups = |item| {
            let entries = edges.row(item).filter_map(|(other, value)| Some((group_of[other as usize]?, value)));
            entries
                .sorted_by_key(|entry| entry.0)
                .coalesce(|a, b| if a.0 == b.0 { Ok((a.0, a.1 + b.1)) } else { Err((a, b)) })
        };
        let by_item = Sparse::in_parallel(items, in_groups);
        let embeddings =
            bundles.matrix(|bundle, [rows, out, ..]| out.add_product(rows.add_rows(&edges, bundle), &by_item))?;
        Ok(Self { group_of, sums: by_item.transposed(members.len()), embeddings })
    }
}

/// The dot product of two rows that are in order of column.
pub fn dot(matrix: &Sparse<f64>, a: u32, b: u32) -> f64 {
    let pairs = matrix.row(a as usize).merge_join_by(matrix.row(b as usize), |a, b| a.0.cmp(&b.0));
    pairs.filter_map(|pair| pair.both()).fold(0.0, |sum, (a, b)| sum + a.1 * b.1)
}
