//! RFE's hypergraph. With the logarithmic weights A of the current lists:
//!
//! ```text
//! E      = A + A·A
//! H(q,x) = E(q,x)·E(x,q)                      H is symmetric, and its row h_q is the hyperedge of q
//! w(q)   = top_K(h_q) / max_x top_K(h_x)
//! ```

use kinlabel_kernels::accumulator::SparseAccumulator;
use rayon::prelude::*;

use crate::Result;
use crate::data::{RankedLists, Sparse};
use crate::rerank::batches::Batches;
use crate::rerank::weights::{RankWeights, sum_of_largest};

/// H and w.
pub struct Hypergraph {
    /// The positive entries of H, with each row in order of column.
    pub incidence: Sparse<f64>,
    /// w.
    pub weights: Vec<f64>,
}

impl Hypergraph {
    /// The passes that [`Self::new`] makes.
    pub const PASSES: usize = 1;

    /// The hypergraph of `lists`.
    ///
    /// # Errors
    /// Only if the run is cancelled.
    pub fn new(lists: &RankedLists, k: usize, batches: &Batches) -> Result<Self> {
        let a = RankWeights::logarithmic(lists, k);
        let incidence = batches.matrix(|queries, h, [e_rows, e_columns, temporary, _]| {
            add_rows_of_e(&a.matrix, queries, e_rows, temporary);
            add_rows_of_e(&a.transposed, queries, e_columns, temporary);
            h.set_to_entrywise_product(e_rows, e_columns);
        })?;

        let top_k = |item| sum_of_largest(incidence.values(item).iter().copied(), k);
        let mut weights: Vec<f64> = (0..lists.items()).into_par_iter().map(top_k).collect();
        let largest = weights.iter().copied().fold(0.0, f64::max);
        for weight in &mut weights {
            *weight /= largest;
        }
        Ok(Self { incidence, weights })
    }
}

/// Adds the queries' rows of A + A·A to `out`. Given Aᵀ, those are columns of E.
fn add_rows_of_e(a: &Sparse<f64>, queries: &[u32], out: &mut SparseAccumulator, temporary: &mut SparseAccumulator) {
    temporary.clear();
    temporary.add_rows(a, queries);
    out.add(temporary);
    out.add_product(temporary, a);
}
