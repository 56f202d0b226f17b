//! CPRR, the Cartesian product of ranking references (Valem and Pedronette, 2016): two items are alike if the same
//! lists hold both near the top, and if their own lists begin with the same items. O(N K^2 + N L log L) an iteration.

use super::RerankParams;
use super::bundles::{Bundles, Sheets, rank_weights, reciprocal_score};
use crate::Result;
use crate::data::{RankedLists, Sparse};
use kinlabel_kernels::sheet::Sheet;

/// The top of every list, from which the scores follow.
struct References {
    top: Sparse<f64>,
    listers: Sparse<f64>,
    /// Both again, without each item's reference to itself.
    others: Sparse<f64>,
    other_listers: Sparse<f64>,
}

impl References {
    fn new(lists: &RankedLists, k: usize) -> Self {
        let (top, listers) = rank_weights(lists, k, |rank| (k + 1 - rank) as f64);
        let [others, other_listers] =
            [&top, &listers].map(|matrix| matrix.map(|row, column, weight| if row == column { 0.0 } else { weight }));
        Self { top, listers, others, other_listers }
    }

    /// The sum of each one's scores, halved: only their order matters.
    fn scores<'s>(all: &[Self], bundle: &[u32], [scores, vectors, ..]: &'s mut Sheets) -> &'s Sheet {
        for one in all {
            let items = one.top.rows();
            scores.add_product(vectors.reset(items).add_rows(&one.listers, bundle), &one.top);
            scores.add_product(vectors.reset(items).add_rows(&one.others, bundle), &one.other_listers);
        }
        scores
    }
}

pub fn run(inputs: &[RankedLists], params: &RerankParams, bundles: &Bundles) -> Result<RankedLists> {
    let depth = inputs[0].depth();
    let iterate = |lists: &RankedLists, earlier: &mut Vec<References>| {
        earlier.push(References::new(lists, params.k));
        bundles.sort(lists, |bundle, sheets| References::scores(earlier, bundle, sheets))
    };
    let mut last = Vec::new();
    for input in inputs {
        let mut lists = bundles.sort_by_ranks(input, |_, _, rank, reverse| reciprocal_score(depth, rank, reverse))?;
        for _ in 1..params.iterations {
            lists = iterate(&lists, &mut Vec::new())?;
        }
        if inputs.len() == 1 {
            return iterate(&lists, &mut last);
        }
        last.push(References::new(&lists, params.k));
    }
    let fused = bundles.lists(depth, |bundle, out, sheets, sorter| {
        let scores = References::scores(&last, bundle, sheets);
        bundle
            .iter()
            .zip(out)
            .enumerate()
            .for_each(|(lane, (&item, out))| sorter.sort_union(inputs, item, scores, lane, out));
    })?;
    iterate(&iterate(&fused, &mut last)?, &mut Vec::new())
}
