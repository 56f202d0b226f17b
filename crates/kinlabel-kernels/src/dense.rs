//! Dense `f32` products.

use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};
use rayon::prelude::*;
use rten_simd::SimdOp;

use crate::panels::{Panels, blocks};
use crate::tile::{Activation, Product, float_lanes};

/// Rows that one thread takes at a time: whole tiles, and few enough to share out small products.
const BAND_ROWS: usize = 96;
/// Below this many multiplications, handing work to another thread costs more than it saves.
const MIN_PARALLEL_WORK: usize = 1 << 21;
/// Rows of a right-hand side that [`product`] packs at a time, which bounds the copy.
const MAX_PACKED_ROWS: usize = 4096;
/// Columns this many floats apart, or more, can map to the same cache sets and evict each other.
const CONFLICTING_STRIDE: isize = 512;

/// A matrix laid out as the right-hand side of any number of products.
#[derive(Default)]
pub struct Packed {
    panels: Panels,
}

impl Packed {
    /// Packs a copy of `right`.
    pub fn new(right: ArrayView2<f32>) -> Self {
        let mut packed = Self::default();
        packed.replace(right);
        packed
    }

    /// Packs another matrix into the same memory.
    pub fn replace(&mut self, right: ArrayView2<f32>) {
        self.panels.pack(right, float_lanes());
    }

    /// `out = left * self`, or `out += left * self`, on this thread. A row's result does not depend on the other rows.
    ///
    /// # Panics
    /// If the shapes do not agree.
    pub fn multiply(&self, left: ArrayView2<f32>, mut out: ArrayViewMut2<f32>, accumulate: bool) {
        assert_eq!(left.ncols(), self.panels.depth);
        assert_eq!(out.ncols(), self.panels.columns);
        if self.panels.depth == 0 && !accumulate {
            out.fill(0.0);
        }
        let mut buffer = Vec::new();
        for block in blocks(self.panels.depth) {
            let mut left = left.slice(s![.., block.clone()]);
            if has_distant_columns(left) {
                left = gather_columns(left, &mut buffer);
            }
            let product = Product {
                left: left.view(),
                panels: self.panels.block(&block),
                out: out.view_mut(),
                accumulate: accumulate || block.start > 0,
                scales: None,
                bias: None,
                activation: Activation::Identity,
            };
            product.dispatch();
        }
    }

    /// The same as [`Self::multiply`], on every thread.
    pub fn multiply_in_parallel(&self, left: ArrayView2<f32>, mut out: ArrayViewMut2<f32>, accumulate: bool) {
        if left.len() * self.panels.columns < MIN_PARALLEL_WORK {
            self.multiply(left, out, accumulate);
            return;
        }
        let out_bands = out.axis_chunks_iter_mut(Axis(0), BAND_ROWS).into_par_iter();
        let left_bands = left.axis_chunks_iter(Axis(0), BAND_ROWS);
        out_bands.zip(left_bands).for_each(|(out, left)| self.multiply(left, out, accumulate));
    }
}

/// Whether each column is contiguous but far from the next, as in the transpose of a wide matrix.
fn has_distant_columns(matrix: ArrayView2<f32>) -> bool {
    matrix.strides()[1] >= CONFLICTING_STRIDE && matrix.column(0).is_standard_layout()
}

/// The same matrix with its contiguous columns copied side by side into `buffer`.
fn gather_columns<'b>(matrix: ArrayView2<f32>, buffer: &'b mut Vec<f32>) -> ArrayView2<'b, f32> {
    buffer.clear();
    for column in matrix.columns() {
        buffer.extend_from_slice(column.as_slice().expect("contiguous columns"));
    }
    ArrayView2::from_shape(matrix.t().dim(), buffer).expect("just filled").reversed_axes()
}

/// `left * right`, on every thread.
pub fn product(left: ArrayView2<f32>, right: ArrayView2<f32>) -> Array2<f32> {
    let mut out = Array2::zeros((left.nrows(), right.ncols()));
    let mut packed = Packed::default();
    let left_pieces = left.axis_chunks_iter(Axis(1), MAX_PACKED_ROWS);
    let right_pieces = right.axis_chunks_iter(Axis(0), MAX_PACKED_ROWS);
    for (left, right) in left_pieces.zip(right_pieces) {
        packed.replace(right);
        packed.multiply_in_parallel(left, out.view_mut(), true);
    }
    out
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;

    use super::*;
    use crate::random_matrix;

    /// Small integers keep every sum exact.
    fn integers(rows: usize, columns: usize, seed: u64) -> Array2<f32> {
        random_matrix(rows, columns, seed).mapv(|v| (4.0 * v).round())
    }

    fn assert_equals_plain_sums(left: ArrayView2<f32>, right: ArrayView2<f32>) {
        let sum = |(i, j)| (0..left.ncols()).map(|k| left[[i, k]] * right[[k, j]]).sum::<f32>();
        assert_eq!(product(left, right), Array2::from_shape_fn((left.nrows(), right.ncols()), sum));
    }

    #[test]
    fn products_equal_plain_sums_around_tile_edges_in_every_layout() {
        for (rows, depth, columns) in iproduct!([1, 5, 6, 7, 97], [1, 3, 256, 257, 600], [1, 15, 16, 17, 48, 63, 65]) {
            assert_equals_plain_sums(integers(rows, depth, 1).view(), integers(depth, columns, 2).view());

            let wide = integers(depth, CONFLICTING_STRIDE as usize, 3);
            assert_equals_plain_sums(wide.slice(s![.., ..rows]).t(), integers(columns, depth, 4).t());
        }
    }

    #[test]
    fn nothing_is_written_outside_the_output() {
        let mut frame = Array2::from_elem((9, 40), f32::INFINITY);
        let packed = Packed::new(random_matrix(4, 17, 1).view());
        packed.multiply(random_matrix(7, 4, 2).view(), frame.slice_mut(s![1..8, 3..20]), false);
        for ((row, column), value) in frame.indexed_iter() {
            let in_output = (1..8).contains(&row) && (3..20).contains(&column);
            assert_eq!(value.is_finite(), in_output, "row {row}, column {column}");
        }
    }
}
