//! Sparse matrices whose pattern is that of the ranked lists, so that only their values need storing.

use kinlabel_kernels::accumulator::SparseAccumulator;

use crate::data::RankedLists;

/// An N×N matrix whose row q has entries only at the first `width` items of q's list.
pub struct Aligned<'a> {
    pub lists: &'a RankedLists,
    pub width: usize,
    /// `width` values for each row, in the order of its list.
    pub values: Vec<f64>,
}

impl<'a> Aligned<'a> {
    /// `width` must not exceed the depth of the lists.
    pub fn zeros(lists: &'a RankedLists, width: usize) -> Self {
        Self { lists, width, values: vec![0.0; lists.items() * width] }
    }

    /// The columns and the values of one row.
    fn row(&self, row: usize) -> (&[u32], &[f64]) {
        (&self.lists.row(row)[..self.width], &self.values[row * self.width..][..self.width])
    }

    /// Adds the queries' rows of `self * right` to `product`. `rows` is working memory, and must be zeros.
    pub fn add_product(
        &self,
        right: &Self,
        queries: &[u32],
        product: &mut SparseAccumulator,
        rows: &mut SparseAccumulator,
    ) {
        for (lane, &query) in queries.iter().enumerate() {
            let (columns, values) = self.row(query as usize);
            scatter(columns, values, rows, lane);
        }
        product.add_product_by(rows, |row| right.row(row));
    }
}

/// Writes each of `values` to one lane of `accumulator`, at the item that has the same position in `list`.
pub fn scatter(list: &[u32], values: &[f64], accumulator: &mut SparseAccumulator, lane: usize) {
    for (&item, &value) in list.iter().zip(values) {
        *accumulator.entry(item, lane) = value;
    }
}
