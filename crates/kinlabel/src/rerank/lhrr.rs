//! LHRR, the log-based hypergraph of ranking references (Pedronette, Valem, Almeida and Torres, 2019).
//!
//! With the logarithmic weights A of the current lists:
//!
//! ```text
//! H      = I + A·A                          row e is the hyperedge of item e
//! w(e)   = top_K(row e of H)
//! C(q,j) = Σ_e w(e)·H(e,q)·H(e,j)
//! U(q,j) = Σ_x H(q,x)·H(j,x)
//! V(q,j) = Σ_x H(j,x)·H(x,q)
//! s(q,j) = (1 + C(q,j))·U(q,j)·V(q,j)       if j is in q's list
//! s(q,j) = 1 + C(q,j)                       if it is not, and C(q,j) > 0: these are the newcomers
//! ```
//!
//! The method sorts by the reciprocal score ρ, and then T times by s. The two scales of s are UDLF's behaviour.
//!
//! A row of H has up to about K² entries, so H is never stored: a product with it is two products with A.

use kinlabel_kernels::accumulator::SparseAccumulator;

use super::batches::{Batches, Row, Scratch, Workspace};
use super::params::Resolved;
use super::sorts;
use super::weights::{RankWeights, sum_of_largest};
use crate::data::{RankedLists, Sparse};
use crate::{Result, Run};

/// One pass finds w, and one sorts by s.
const PASSES_PER_ITERATION: usize = 2;
/// The passes of fusion after those over each input: two sorts and an iteration.
const FUSION_PASSES: usize = 2 + PASSES_PER_ITERATION;

/// What an iteration leaves.
struct Iteration {
    lists: RankedLists,
    /// The w by which it sorted them.
    hyperedge_weights: Vec<f64>,
}

/// Re-ranks one input, or fuses several.
///
/// # Errors
/// Only if the run is cancelled.
pub fn rerank(inputs: &[RankedLists], params: &Resolved, run: &Run) -> Result<RankedLists> {
    let passes_per_input = 1 + PASSES_PER_ITERATION * params.iterations;
    if let [input] = inputs {
        let batches = Batches::new(input, passes_per_input, run);
        return Ok(rerank_one(input, params, &batches)?.lists);
    }
    let batches = Batches::new(&inputs[0], inputs.len() * passes_per_input + FUSION_PASSES, run);
    fuse(inputs, params, &batches)
}

fn rerank_one(input: &RankedLists, params: &Resolved, batches: &Batches) -> Result<Iteration> {
    let lists = sorts::by_ranks(input, batches, |pair| pair.reciprocal_score(params.depth))?;
    let mut last = Iteration { lists, hyperedge_weights: Vec::new() };
    for _ in 0..params.iterations {
        last = iterate(&last.lists, params.k, batches)?;
    }
    Ok(last)
}

/// Re-ranks each input f alone, which gives the ranks r^f and the weights w_f. With
///
/// ```text
/// F(q,j) = Σ_f (1 + w_f(q)) · ln(L + 2) / ln(r^f_q(j) + 1)
/// ```
///
/// it sorts the items whose F is positive by F, keeps L, sorts those by F + ρ, and does one more iteration.
fn fuse(inputs: &[RankedLists], params: &Resolved, batches: &Batches) -> Result<RankedLists> {
    let depth = params.depth;
    let results: Vec<Iteration> =
        inputs.iter().map(|input| rerank_one(input, params, batches)).collect::<Result<_>>()?;
    let discounts: Vec<f64> = (1..=depth).map(|rank| (depth as f64 + 2.0).ln() / (rank as f64 + 1.0).ln()).collect();
    let add_fusion_scores = |queries: &[u32], scores: &mut SparseAccumulator, _: &mut Scratch| {
        for Iteration { lists, hyperedge_weights } in &results {
            for (lane, &query) in queries.iter().enumerate() {
                let weight = 1.0 + hyperedge_weights[query as usize];
                for (&item, discount) in lists.row(query as usize).iter().zip(&discounts) {
                    *scores.entry(item, lane) += weight * discount;
                }
            }
        }
    };

    // Every candidate but the query is a newcomer, so ties go by id.
    let query_alone = |query: usize| &inputs[0].row(query)[..1];
    let fused = sorts::with_newcomers(query_alone, depth, batches, add_fusion_scores)?;
    let fused = sorts::by_scores_and_ranks(&fused, batches, add_fusion_scores, |pair| pair.reciprocal_score(depth))?;
    Ok(iterate(&fused, params.k, batches)?.lists)
}

/// Sorts by s, with newcomers.
fn iterate(lists: &RankedLists, k: usize, batches: &Batches) -> Result<Iteration> {
    let a = RankWeights::logarithmic(lists, k);
    let h = Incidence { a: &a.matrix };
    let h_transposed = Incidence { a: &a.transposed };
    let weights = hyperedge_weights(h, k, batches)?;

    let sorted = batches.lists(lists.depth(), |mut batch, Workspace { scores: c, scratch, sorter }| {
        let [vectors, temporary, u, v] = scratch;
        // U(q,·) = (row q of H) · Hᵀ
        h.rows(batch.queries, vectors, temporary);
        h_transposed.multiply(vectors, u, temporary);
        // V(q,·) = (column q of H) · Hᵀ
        h_transposed.rows(batch.queries, vectors, temporary);
        h_transposed.multiply(vectors, v, temporary);
        // C(q,·) = (w ∘ column q of H) · H
        vectors.scale(&weights);
        h.multiply(vectors, c, temporary);

        for Row { query, lane, out } in batch.rows() {
            let score = |rank, item| {
                let is_listed = rank <= lists.depth();
                let factor = if is_listed { u.get(item, lane) * v.get(item, lane) } else { 1.0 };
                (1.0 + c.get(item, lane)) * factor
            };
            let linked = c.positive(lane).map(|(item, _)| item);
            sorter.sort_with_newcomers(lists.row(query), linked, score, out);
        }
    })?;
    Ok(Iteration { lists: sorted, hyperedge_weights: weights })
}

/// w(e) = top_K(row e of H).
fn hyperedge_weights(h: Incidence, k: usize, batches: &Batches) -> Result<Vec<f64>> {
    let mut weights = vec![0.0; h.a.rows()];
    batches.fill(&mut weights, |mut batch, Workspace { scratch: [hyperedges, temporary, ..], .. }| {
        h.rows(batch.queries, hyperedges, temporary);
        for Row { lane, out, .. } in batch.rows() {
            out[0] = sum_of_largest(hyperedges.positive(lane).map(|(_, value)| value), k);
        }
    })?;
    Ok(weights)
}

/// The incidence matrix H = I + A·A, held as A. Given Aᵀ, it is Hᵀ.
#[derive(Clone, Copy)]
struct Incidence<'a> {
    a: &'a Sparse<f64>,
}

impl Incidence<'_> {
    /// Sets `out` to the queries' rows of H.
    fn rows(self, queries: &[u32], out: &mut SparseAccumulator, temporary: &mut SparseAccumulator) {
        temporary.clear();
        temporary.add_rows(self.a, queries);
        out.clear();
        out.add_product(temporary, self.a);
        for (lane, &query) in queries.iter().enumerate() {
            *out.entry(query, lane) += 1.0;
        }
    }

    /// Sets `out` to `vectors` · H.
    fn multiply(self, vectors: &SparseAccumulator, out: &mut SparseAccumulator, temporary: &mut SparseAccumulator) {
        temporary.clear();
        temporary.add_product(vectors, self.a);
        out.clear();
        out.add(vectors);
        out.add_product(temporary, self.a);
    }
}
