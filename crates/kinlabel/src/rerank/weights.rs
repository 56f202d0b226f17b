//! Sparse matrices that weigh the top of each list by rank.

use crate::data::{RankedLists, Sparse};

/// An N×N matrix with entries only at the top of each list, and its transpose.
pub struct RankWeights {
    /// Row q is in the order of q's list.
    pub matrix: Sparse<f64>,
    pub transposed: Sparse<f64>,
}

impl RankWeights {
    /// The entry (q,j) is `weight(r_q(j))`, for ranks from 1 to `max_rank`.
    pub fn new(lists: &RankedLists, max_rank: usize, weight: impl Fn(usize) -> f64) -> Self {
        let weights: Vec<f64> = (1..=max_rank).map(weight).collect();
        let matrix = Sparse::from_rows(lists.rows().map(|list| list.iter().copied().zip(weights.iter().copied())));
        let transposed = matrix.transposed(lists.items());
        Self { matrix, transposed }
    }

    /// The A of LHRR and RFE: A(q,j) = 1 - ln r_q(j) / ln K for ranks below K.
    pub fn logarithmic(lists: &RankedLists, k: usize) -> Self {
        Self::new(lists, k - 1, |rank| 1.0 - (rank as f64).ln() / (k as f64).ln())
    }
}

/// top_K: the sum of the `k` largest values, or of all if there are fewer. It is the weight of a hyperedge.
pub fn sum_of_largest(values: impl Iterator<Item = f64>, k: usize) -> f64 {
    let mut values: Vec<f64> = values.collect();
    if values.len() > k {
        values.select_nth_unstable_by(k, |a, b| b.total_cmp(a));
    }
    values.iter().take(k).sum()
}
