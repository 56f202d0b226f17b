//! CPRR, the Cartesian product of ranking references (Valem and Pedronette, 2016).
//!
//! Two items are alike if the same lists hold both near the top, and if their own lists begin with the same items.
//! With a_c(x) = K + 1 - r_c(x) for ranks up to K, and 0 beyond:
//!
//! ```text
//! X(q,j) = 2 · ( Σ_c a_c(q)·a_c(j)  +  Σ_{c ≠ q, c ≠ j} a_q(c)·a_j(c) )
//! ```
//!
//! The method sorts by the reciprocal score ρ, and then T times by the X of the current lists. An iteration costs
//! O(N·K² + Σ_c d_c² + N·L log L), where d_c lists have c among their first K.

use kinlabel_kernels::accumulator::SparseAccumulator;

use super::batches::{Batches, Scratch};
use super::params::Resolved;
use super::sorts;
use super::weights::RankWeights;
use crate::data::{RankedLists, Sparse};
use crate::{Result, Run};

/// The passes of fusion after those over each input.
const FUSION_PASSES: usize = 3;

/// Re-ranks one input, or fuses several.
///
/// # Errors
/// Only if the run is cancelled.
pub fn rerank(inputs: &[RankedLists], params: &Resolved, run: &Run) -> Result<RankedLists> {
    if let [input] = inputs {
        let batches = Batches::new(input, 1 + params.iterations, run);
        return sort_and_iterate(input, params.iterations, params, &batches);
    }
    let batches = Batches::new(&inputs[0], inputs.len() * params.iterations + FUSION_PASSES, run);
    fuse(inputs, params, &batches)
}

/// Sorts by ρ, and then `iterations` times by X.
fn sort_and_iterate(
    input: &RankedLists,
    iterations: usize,
    params: &Resolved,
    batches: &Batches,
) -> Result<RankedLists> {
    let mut lists = sorts::by_ranks(input, batches, |pair| pair.reciprocal_score(params.depth))?;
    for _ in 0..iterations {
        lists = iterate(&lists, params.k, batches)?;
    }
    Ok(lists)
}

/// Sorts by X.
fn iterate(lists: &RankedLists, k: usize, batches: &Batches) -> Result<RankedLists> {
    let references = [References::new(lists, k)];
    sorts::by_scores(lists, batches, sum_of_scores(&references))
}

/// With F = Σ_f X_f, where X_f is the X of the last iteration on input f: sorts the union of the inputs by F, then by
/// F + X, and then by X alone.
fn fuse(inputs: &[RankedLists], params: &Resolved, batches: &Batches) -> Result<RankedLists> {
    let mut references = Vec::new();
    for input in inputs {
        // Of the last iteration only the scores are wanted, and not the lists that they would sort.
        let lists = sort_and_iterate(input, params.iterations - 1, params, batches)?;
        references.push(References::new(&lists, params.k));
    }
    let fused = sorts::union_by_scores(inputs, batches, sum_of_scores(&references))?;
    references.push(References::new(&fused, params.k));
    let fused = sorts::by_scores(&fused, batches, sum_of_scores(&references))?;
    iterate(&fused, params.k, batches)
}

/// A function that adds the X / 2 of each of `all` to a batch's scores. The factor of 2 would change no order.
fn sum_of_scores(all: &[References]) -> impl Fn(&[u32], &mut SparseAccumulator, &mut Scratch) + Sync {
    move |queries, scores, [rows, ..]| {
        for references in all {
            references.add_scores(queries, scores, rows);
        }
    }
}

/// The top of every list, from which X follows.
struct References {
    /// The matrix whose entry (c,x) is a_c(x).
    all: RankWeights,
    /// The same with a diagonal of zeros, which leaves out c = q and c = j.
    off_diagonal: RankWeights,
}

impl References {
    fn new(lists: &RankedLists, k: usize) -> Self {
        let all = RankWeights::new(lists, k, |rank| (k + 1 - rank) as f64);
        let off_diagonal =
            RankWeights { matrix: without_diagonal(&all.matrix), transposed: without_diagonal(&all.transposed) };
        Self { all, off_diagonal }
    }

    /// Adds X(q,·) / 2 for each query q. `rows` is working memory.
    fn add_scores(&self, queries: &[u32], scores: &mut SparseAccumulator, rows: &mut SparseAccumulator) {
        // Σ_c a_c(q)·a_c(j)
        rows.clear();
        rows.add_rows(&self.all.transposed, queries);
        scores.add_product(rows, &self.all.matrix);
        // Σ_{c ≠ q, c ≠ j} a_q(c)·a_j(c)
        rows.clear();
        rows.add_rows(&self.off_diagonal.matrix, queries);
        scores.add_product(rows, &self.off_diagonal.transposed);
    }
}

fn without_diagonal(matrix: &Sparse<f64>) -> Sparse<f64> {
    matrix.map(|row, column, value| if row == column { 0.0 } else { value })
}
