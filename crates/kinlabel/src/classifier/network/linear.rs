//! A linear layer with dropout on its input, `Y = drop(X) W`, forwards and backwards.
//!
//! Each product is made a band of rows at a time, so `drop(X)` never exists as a whole. G is the gradient of Y.

use kinlabel_kernels::dense::Packed;
use kinlabel_kernels::pool::Pool;
use kinlabel_kernels::{rows, vectorized};
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};
use rayon::prelude::*;

use super::dropout::Mask;

/// The rows of a result that are computed at a time.
const BAND_ROWS: usize = 48;
/// The rows of G that are packed at a time, for the gradient of W.
const PACKED_ROWS: usize = 2048;
/// Fewer multiplications are not worth handing to another thread.
const MULTIPLICATIONS_PER_TASK: usize = 1 << 19;

/// The memory that the products reuse.
#[derive(Default)]
pub struct Workspace {
    /// The right-hand matrix of the current product.
    packed: Packed,
    scratch: Pool<Vec<f32>>,
}

impl Workspace {
    /// Sets `output` to the leading rows of `drop(X) W`, and calls `finish` on each band while it is in the CPU cache.
    pub fn forward(
        &mut self,
        input: ArrayView2<f32>,
        masks: &[Mask],
        weight: &Array2<f32>,
        output: &mut Array2<f32>,
        finish: impl Fn(ArrayViewMut2<f32>) + Sync,
    ) {
        self.packed.replace(weight.view());
        for_each_band(output.view_mut(), weight.len(), |first_row, mut band| {
            let block = input.slice(s![first_row..first_row + band.nrows(), ..]);
            self.scratch.with(|scratch| {
                let block = masked(block, first_row, 0, masks, scratch);
                self.packed.multiply(block, band.view_mut(), false);
            });
            finish(band);
        });
    }

    /// Adds `drop(X)ᵀ G` to `weight_gradient`.
    pub fn add_weight_gradient(
        &mut self,
        input: ArrayView2<f32>,
        masks: &[Mask],
        gradient: ArrayView2<f32>,
        weight_gradient: &mut Array2<f32>,
    ) {
        for (index, gradient) in gradient.axis_chunks_iter(Axis(0), PACKED_ROWS).enumerate() {
            self.packed.replace(gradient);
            let first_row = PACKED_ROWS * index;
            let input_rows = input.slice(s![first_row..first_row + gradient.nrows(), ..]);
            // A row of W belongs to a column of X.
            for_each_band(weight_gradient.view_mut(), gradient.len(), |first_column, band| {
                let block = input_rows.slice(s![.., first_column..first_column + band.nrows()]);
                self.scratch.with(|scratch| {
                    let block = masked(block, first_row, first_column, masks, scratch);
                    self.packed.multiply(block.t(), band, true);
                });
            });
        }
    }

    /// Adds `drop(G Wᵀ)` to the leading rows of `input_gradient`.
    pub fn add_input_gradient(
        &mut self,
        weight: &Array2<f32>,
        masks: &[Mask],
        gradient: ArrayView2<f32>,
        input_gradient: &mut Array2<f32>,
    ) {
        self.packed.replace(weight.t());
        let leading_rows = input_gradient.slice_mut(s![..gradient.nrows(), ..]);
        for_each_band(leading_rows, weight.len(), |first_row, band| {
            let gradient = gradient.slice(s![first_row..first_row + band.nrows(), ..]);
            self.scratch.with(|scratch| {
                let product = borrow(scratch, band.len());
                let matrix = ArrayViewMut2::from_shape(band.dim(), product).expect("as large as the band");
                self.packed.multiply(gradient, matrix, false);
                add_masked(product, first_row, masks, band);
            });
        });
    }
}

/// Calls `work(first_row, band)` in parallel for each band of the result of a product, whose right-hand matrix has
/// `right_size` values.
fn for_each_band(mut result: ArrayViewMut2<f32>, right_size: usize, work: impl Fn(usize, ArrayViewMut2<f32>) + Sync) {
    let bands_per_task = MULTIPLICATIONS_PER_TASK / (BAND_ROWS * right_size).max(1) + 1;
    let bands = result.axis_chunks_iter_mut(Axis(0), BAND_ROWS).into_par_iter().enumerate();
    bands.with_min_len(bands_per_task).for_each(|(index, band)| work(BAND_ROWS * index, band));
}

/// The first `length` values of `scratch`, which grows if it must.
fn borrow(scratch: &mut Vec<f32>, length: usize) -> &mut [f32] {
    if scratch.len() < length {
        scratch.resize(length, 0.0);
    }
    &mut scratch[..length]
}

/// `block` after dropout. It starts at `first_row` and `first_column` of its matrix.
fn masked<'a>(
    block: ArrayView2<'a, f32>,
    first_row: usize,
    first_column: usize,
    masks: &[Mask],
    scratch: &'a mut Vec<f32>,
) -> ArrayView2<'a, f32> {
    if masks.is_empty() {
        return block;
    }
    let copy = borrow(scratch, block.len());
    vectorized(
        #[inline(always)]
        || {
            for (row, values) in copy.chunks_mut(block.ncols()).enumerate() {
                values.copy_from_slice(rows::row(block, row));
                for mask in masks {
                    mask.apply(first_row + row, first_column, values);
                }
            }
        },
    );
    ArrayView2::from_shape(block.dim(), copy).expect("as large as the block")
}

/// Applies dropout to `terms`, which are whole rows from `first_row` on, and adds them to `band`.
fn add_masked(terms: &mut [f32], first_row: usize, masks: &[Mask], band: ArrayViewMut2<f32>) {
    let width = band.ncols();
    let sums = band.into_slice().expect("standard layout");
    vectorized(
        #[inline(always)]
        || {
            for (row, (terms, sums)) in terms.chunks_mut(width).zip(sums.chunks_mut(width)).enumerate() {
                for mask in masks {
                    mask.apply(first_row + row, 0, terms);
                }
                for (sum, term) in sums.iter_mut().zip(terms) {
                    *sum += *term;
                }
            }
        },
    );
}
