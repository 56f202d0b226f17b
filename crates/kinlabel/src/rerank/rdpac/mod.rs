//! RDPAC, rank-based diffusion with assured convergence (Pedronette, Valem and Latecki, 2021).
//!
//! The lists are M = m·L wide. mask_n(Y) zeroes each Y(q,j) whose j is not among the first n of q's list.
//!
//! 1. Sort by b(q,j) + b(j,q), where b(q,j) = λ^r_q(j) for ranks up to L, and 0 beyond.
//! 2. Find P by [`diffusion`] over these lists.
//! 3. Sort by S = mask_M(P·Q), where Q = mask_M(P·P). Each product costs O(N·L·M).

mod aligned;
mod diffusion;

use kinlabel_kernels::accumulator::SparseAccumulator;

use self::aligned::Aligned;
use super::batches::{Batches, Row, Scratch, Workspace};
use super::params::Resolved;
use super::ranks::Pair;
use super::sorts;
use crate::data::RankedLists;
use crate::{Result, Run};

/// Fusion sorts twice, after step 1 on each input.
const FUSION_PASSES: usize = 2;
/// One for Q and one for S.
const PRODUCT_PASSES: usize = 2;

/// Re-ranks one input, or fuses several.
///
/// # Errors
/// Only if the run is cancelled.
pub fn rerank(inputs: &[RankedLists], params: &Resolved, run: &Run) -> Result<RankedLists> {
    let fusion_passes = if inputs.len() > 1 { FUSION_PASSES } else { 0 };
    let passes = inputs.len() + fusion_passes + params.rdpac.iterations + PRODUCT_PASSES;
    let batches = Batches::new(&inputs[0], passes, run);

    let affinity = Affinity::new(params);
    let lists = match inputs {
        [input] => affinity.sort(input, &batches)?,
        _ => fuse(inputs, &affinity, &batches)?,
    };
    let p = diffusion::diffuse(&lists, params, &batches)?;
    let q = masked_square(&p, params.width, &batches)?;
    sorts::by_scores(&lists, &batches, |queries, s, [rows, ..]| p.add_product(&q, queries, s, rows))
}

/// The score of step 1.
struct Affinity {
    /// b for each rank from 0, which is never read, to M.
    by_rank: Vec<f64>,
}

impl Affinity {
    fn new(params: &Resolved) -> Self {
        let b = |rank: usize| if rank <= params.depth { params.rdpac.lambda.powi(rank as i32) } else { 0.0 };
        Self { by_rank: (0..=params.width).map(b).collect() }
    }

    /// b(q,j) + b(j,q).
    fn score(&self, pair: Pair) -> f64 {
        self.by_rank[pair.rank] + pair.reverse_rank.map_or(0.0, |rank| self.by_rank[rank])
    }

    fn sort(&self, lists: &RankedLists, batches: &Batches) -> Result<RankedLists> {
        sorts::by_ranks(lists, batches, |pair| self.score(pair))
    }
}

/// Step 1 for several inputs. It is first done on each input f, and b_f is taken from the sorted lists. With
///
/// ```text
/// F(q,j) = Σ_f [j is in list f of q] · (1 + b_f(q,j))
/// ```
///
/// it sorts their union by F, keeps M, and sorts those by F(q,j) + b(q,j) + b(j,q).
fn fuse(inputs: &[RankedLists], affinity: &Affinity, batches: &Batches) -> Result<RankedLists> {
    let sorted: Vec<RankedLists> = inputs.iter().map(|input| affinity.sort(input, batches)).collect::<Result<_>>()?;
    let add_fusion_scores = |queries: &[u32], scores: &mut SparseAccumulator, _: &mut Scratch| {
        for lists in &sorted {
            for (lane, &query) in queries.iter().enumerate() {
                for (&item, b) in lists.row(query as usize).iter().zip(&affinity.by_rank[1..]) {
                    *scores.entry(item, lane) += 1.0 + b;
                }
            }
        }
    };
    let fused = sorts::union_by_scores(&sorted, batches, add_fusion_scores)?;
    sorts::by_scores_and_ranks(&fused, batches, add_fusion_scores, |pair| affinity.score(pair))
}

/// mask_width(P·P).
fn masked_square<'a>(p: &Aligned<'a>, width: usize, batches: &Batches) -> Result<Aligned<'a>> {
    let mut square = Aligned::zeros(p.lists, width);
    batches.fill(&mut square.values, |mut batch, Workspace { scratch: [product, rows, ..], .. }| {
        p.add_product(p, batch.queries, product, rows);
        for Row { query, lane, out } in batch.rows() {
            for (value, &item) in out.iter_mut().zip(p.lists.row(query)) {
                *value = product.get(item, lane);
            }
        }
    })?;
    Ok(square)
}
