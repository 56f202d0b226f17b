//! Dense `f32` products.

use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};
use rayon::prelude::*;
use rten_simd::SimdOp;

use super::panels::{Panels, blocks};
use super::tile::{Activation, Product, float_lanes};

/// Rows that one thread takes at a time: whole tiles, and few enough to share out small products.
const BAND: usize = 96;
/// Below this many multiplications, handing work to another thread costs more than it saves.
const PARALLEL_WORK: usize = 1 << 21;

/// The right-hand side of any number of products.
#[derive(Default)]
pub struct Packed(Panels);

impl Packed {
    pub fn new(right: ArrayView2<f32>) -> Self {
        let mut packed = Self::default();
        packed.replace(right);
        packed
    }

    /// Packs another matrix into the same memory.
    pub fn replace(&mut self, right: ArrayView2<f32>) {
        self.0.pack(right, float_lanes());
    }

    /// `out = left * self`, or `out += left * self`, on this thread. A row's result does not depend on the other rows.
    pub fn multiply(&self, left: ArrayView2<f32>, mut out: ArrayViewMut2<f32>, accumulate: bool) {
        assert!(left.ncols() == self.0.depth && out.ncols() == self.0.columns);
        if self.0.depth == 0 && !accumulate {
            out.fill(0.0);
        }
        let mut gathered = Vec::new();
        for block in blocks(self.0.depth) {
            let mut left = left.slice(s![.., block.clone()]);
            // The columns of a transposed matrix can lie a power of two apart, and then evict each other from the cache.
            if left.strides()[1] >= 512 && left.column(0).is_standard_layout() {
                gathered.clear();
                left.columns().into_iter().for_each(|column| gathered.extend(column.as_slice().expect("checked")));
                left = ArrayView2::from_shape(left.t().dim(), &gathered).expect("just filled").reversed_axes();
            }
            Product {
                left: left.view(),
                panels: self.0.block(&block),
                out: out.view_mut(),
                accumulate: accumulate || block.start > 0,
                scales: None,
                bias: None,
                activation: Activation::Identity,
            }
            .dispatch();
        }
    }

    /// The same as [`Self::multiply`], on every thread.
    pub fn multiply_in_parallel(&self, left: ArrayView2<f32>, mut out: ArrayViewMut2<f32>, accumulate: bool) {
        if left.len() * self.0.columns < PARALLEL_WORK {
            return self.multiply(left, out, accumulate);
        }
        let bands = out.axis_chunks_iter_mut(Axis(0), BAND).into_par_iter().zip(left.axis_chunks_iter(Axis(0), BAND));
        bands.for_each(|(out, left)| self.multiply(left, out, accumulate));
    }
}

/// `left * right`, on every thread.
pub fn product(left: ArrayView2<f32>, right: ArrayView2<f32>) -> Array2<f32> {
    /// Packing a long right-hand side piece by piece bounds the copy.
    const PIECE: usize = 4096;
    let (mut out, mut packed) = (Array2::zeros((left.nrows(), right.ncols())), Packed::default());
    for (left, right) in left.axis_chunks_iter(Axis(1), PIECE).zip(right.axis_chunks_iter(Axis(0), PIECE)) {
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

    #[test]
    fn products_equal_plain_sums_around_tile_edges_in_every_layout() {
        for (rows, depth, columns) in iproduct!([1, 5, 6, 7, 97], [1, 3, 256, 257, 600], [1, 15, 16, 17, 48, 63, 65]) {
            // Small integers keep every sum exact.
            let whole = |rows, columns, seed| random_matrix(rows, columns, seed).mapv(|v| (4.0 * v).round());
            let (left, right) = (whole(rows, depth, 1), whole(depth, columns, 2));
            let (wide, right_by_column) = (whole(depth, 512, 3), whole(columns, depth, 4));
            for (left, right) in
                [(left.view(), right.view()), (wide.slice(s![.., ..rows]).reversed_axes(), right_by_column.t())]
            {
                let plain = |(i, j)| (0..depth).map(|k| left[[i, k]] * right[[k, j]]).sum::<f32>();
                assert_eq!(product(left, right), Array2::from_shape_fn((rows, columns), plain));
            }
        }
    }

    #[test]
    fn nothing_is_written_outside_the_output() {
        let mut frame = Array2::from_elem((9, 40), f32::INFINITY);
        let packed = Packed::new(random_matrix(4, 17, 1).view());
        packed.multiply(random_matrix(7, 4, 2).view(), frame.slice_mut(s![1..8, 3..20]), false);
        assert!(frame.indexed_iter().all(|((i, j), v)| v.is_finite() == ((1..8).contains(&i) && (3..20).contains(&j))));
    }
}
