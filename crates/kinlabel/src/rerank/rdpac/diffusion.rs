//! RDPAC's diffusion, which is kept only at the first L entries of each list.
//!
//! ```text
//! W = norm(W₀), where W₀(q,j) = p^r_q(j) for ranks up to K
//! P ← norm( α·mask_L(P·Wᵀ) + (1 - α)·I ), from P = W
//! ```
//!
//! norm divides each column by its sum. An iteration costs O(N·L·K).

use kinlabel_kernels::accumulator::LANES;
use rayon::prelude::*;

use super::aligned::{Aligned, scatter};
use crate::Result;
use crate::data::{RankedLists, Sparse};
use crate::neighbors::rows_in_order;
use crate::rerank::batches::{Batch, Batches, Row, Workspace};
use crate::rerank::params::Resolved;
use crate::rerank::weights::RankWeights;

/// α, as in UDLF: the fraction of a step that follows the graph. The rest returns to the query.
const ALPHA: f64 = 0.95;
/// Column sums are taken over this many fixed parts of the rows, whatever the number of threads.
const PARTS: usize = 16;

/// P after every iteration, each of which is one pass.
///
/// # Errors
/// Only if the run is cancelled.
pub fn diffuse<'a>(lists: &'a RankedLists, params: &Resolved, batches: &Batches) -> Result<Aligned<'a>> {
    let transition = transition_matrix(lists, params);
    let mut p = Aligned::zeros(lists, params.depth);
    for (query, row) in p.values.chunks_mut(params.depth).enumerate() {
        row[..params.k].copy_from_slice(transition.values(query));
    }

    // A row depends only on its own past, so it is updated in place. norm is applied as the row is next read.
    let mut column_scales = vec![1.0; lists.items()];
    let mut rows = rows_in_order(&mut p.values, params.depth, batches.order().iter().copied());
    for _ in 0..params.rdpac.iterations {
        let step = Step { lists, transition: &transition, column_scales: &column_scales };
        column_scales = step.update(&mut rows, batches);
        batches.finish_pass()?;
    }
    p.values.par_chunks_mut(params.depth).enumerate().for_each(|(query, row)| {
        for (value, &item) in row.iter_mut().zip(lists.row(query)) {
            *value *= column_scales[item as usize];
        }
    });
    Ok(p)
}

/// W, with each row in the order of its list.
fn transition_matrix(lists: &RankedLists, params: &Resolved) -> Sparse<f64> {
    let weights = RankWeights::new(lists, params.k, |rank| params.rdpac.p.powi(rank as i32));
    let column_sums: Vec<f64> = (0..lists.items()).map(|item| weights.transposed.values(item).iter().sum()).collect();
    weights.matrix.map(|_, column, weight| weight / column_sums[column])
}

/// What one iteration reads beside the rows of P.
struct Step<'a> {
    lists: &'a RankedLists,
    /// W.
    transition: &'a Sparse<f64>,
    /// One over the sum of each column of P as it is stored.
    column_scales: &'a [f64],
}

impl Step<'_> {
    /// Updates the `rows` of P, which are in the order of the batches. Returns the next column scales.
    fn update(&self, rows: &mut [&mut [f64]], batches: &Batches) -> Vec<f64> {
        let items = self.lists.items();
        let part_size = items.div_ceil(PARTS).next_multiple_of(LANES);
        let parts = rows.par_chunks_mut(part_size).zip(batches.order().par_chunks(part_size));
        let sums_by_part: Vec<Vec<f64>> =
            parts.map(|(rows, queries)| self.update_part(rows, queries, batches)).collect();
        let column_sum = |column: usize| sums_by_part.iter().map(|sums| sums[column]).sum::<f64>();
        (0..items).map(|column| 1.0 / column_sum(column)).collect()
    }

    /// Returns the column sums of the part's new rows.
    fn update_part(&self, rows: &mut [&mut [f64]], queries: &[u32], batches: &Batches) -> Vec<f64> {
        let mut column_sums = vec![0.0; self.lists.items()];
        batches.with_workspace(|workspace| {
            for (out, queries) in rows.chunks_mut(LANES).zip(queries.chunks(LANES)) {
                self.update_batch(Batch { queries, out }, workspace, &mut column_sums);
            }
        });
        column_sums
    }

    fn update_batch(&self, mut batch: Batch<f64>, workspace: &mut Workspace, column_sums: &mut [f64]) {
        let [p, product, ..] = &mut workspace.scratch;
        p.clear();
        for Row { query, lane, out } in batch.rows() {
            scatter(self.lists.row(query), out, p, lane);
        }
        p.scale(self.column_scales);
        product.set_to_masked_dots(p.occupied().iter().copied(), p, self.transition);

        for Row { query, lane, out } in batch.rows() {
            for (value, &item) in out.iter_mut().zip(self.lists.row(query)) {
                let restart = if item as usize == query { 1.0 - ALPHA } else { 0.0 };
                *value = ALPHA * product.get(item, lane) + restart;
                column_sums[item as usize] += *value;
            }
        }
    }
}
