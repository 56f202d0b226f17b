//! A sparse matrix times a dense one.

use ndarray::{Array2, ArrayView2, ArrayViewMut2};
use rayon::prelude::*;
use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};

use crate::csr::Sparse;
use crate::tile::{load_up_to, store_up_to};

/// About this many multiplications go to a thread at a time.
const WORK_PER_BAND: usize = 1 << 17;
/// A row narrower than one vector of this many floats costs as much as a whole vector.
const MIN_COSTED_WIDTH: usize = 16;
/// The most vectors of sums that a strip keeps in registers.
const MAX_STRIP_VECTORS: usize = 8;

/// `matrix * right`.
pub fn product(matrix: &Sparse, right: ArrayView2<f32>) -> Array2<f32> {
    let mut out = Array2::zeros((matrix.rows(), right.ncols()));
    multiply(matrix, 1.0, right.as_standard_layout().view(), out.view_mut(), false);
    out
}

/// Sets `out` to the leading rows of `factor * matrix * right`, or adds them to it if `accumulate`.
///
/// Rows that `right` lacks count as zero; if it lacks any, each row of `matrix` must be in order of column.
///
/// # Panics
/// If `right` or `out` is not in standard layout.
pub fn multiply(matrix: &Sparse, factor: f32, right: ArrayView2<f32>, out: ArrayViewMut2<f32>, accumulate: bool) {
    let addend = if accumulate { Addend::Out } else { Addend::Zero };
    multiply_in_bands(matrix, factor, right, addend, out);
}

/// The same as [`multiply`], with `out` set to the product plus `scale * other`, where `plus` is `(other, scale)`.
pub fn multiply_add(
    matrix: &Sparse,
    factor: f32,
    right: ArrayView2<f32>,
    plus: Option<(ArrayView2<f32>, f32)>,
    out: ArrayViewMut2<f32>,
) {
    let addend = match plus {
        Some((other, scale)) => Addend::Scaled { values: other.to_slice().expect("standard layout"), scale },
        None => Addend::Zero,
    };
    multiply_in_bands(matrix, factor, right, addend, out);
}

/// Repeats `Z <- alpha * matrix * Z + (1 - alpha) * start` for `steps` steps, from `Z = start`.
pub fn diffuse(matrix: &Sparse, start: ArrayView2<f32>, alpha: f32, steps: usize) -> Array2<f32> {
    let mut current = start.to_owned();
    let mut next = Array2::zeros(start.dim());
    for _ in 0..steps {
        multiply_add(matrix, alpha, current.view(), Some((start, 1.0 - alpha)), next.view_mut());
        std::mem::swap(&mut current, &mut next);
    }
    current
}

/// What a product is added to.
#[derive(Clone, Copy)]
enum Addend<'a> {
    Zero,
    /// What the output held before.
    Out,
    /// A multiple of another matrix of the output's width.
    Scaled {
        values: &'a [f32],
        scale: f32,
    },
}

fn multiply_in_bands(matrix: &Sparse, factor: f32, right: ArrayView2<f32>, addend: Addend, out: ArrayViewMut2<f32>) {
    let width = right.ncols();
    let right = right.to_slice().expect("standard layout");
    let out = out.into_slice().expect("standard layout");

    let entries_per_row = 1 + matrix.len() / matrix.rows().max(1);
    let work_per_row = width.max(MIN_COSTED_WIDTH) * entries_per_row;
    let band_rows = (WORK_PER_BAND / work_per_row).max(1);
    out.par_chunks_mut(band_rows * width.max(1)).enumerate().for_each(|(band, out)| {
        Band { matrix, first_row: band * band_rows, factor, right, width, addend, out }.dispatch();
    });
}

/// The consecutive rows of a product that one thread computes. `out` holds only those rows.
struct Band<'a> {
    matrix: &'a Sparse,
    first_row: usize,
    factor: f32,
    right: &'a [f32],
    width: usize,
    addend: Addend<'a>,
    out: &'a mut [f32],
}

impl SimdOp for Band<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(mut self, isa: I) {
        let lanes = isa.f32().len();
        for row in 0..self.out.len() / self.width {
            for column in (0..self.width).step_by(MAX_STRIP_VECTORS * lanes) {
                let vectors_left = (self.width - column).div_ceil(lanes);
                match vectors_left {
                    1 => self.strip::<I, 1>(isa, row, column),
                    2 => self.strip::<I, 2>(isa, row, column),
                    3 => self.strip::<I, 3>(isa, row, column),
                    4 => self.strip::<I, 4>(isa, row, column),
                    5 => self.strip::<I, 5>(isa, row, column),
                    6 => self.strip::<I, 6>(isa, row, column),
                    7 => self.strip::<I, 7>(isa, row, column),
                    _ => self.strip::<I, MAX_STRIP_VECTORS>(isa, row, column),
                }
            }
        }
    }
}

#[allow(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
impl Band<'_> {
    /// Writes `VECTORS` vectors of one row of the band, from `column` on.
    #[inline(always)]
    fn strip<I: Isa, const VECTORS: usize>(&mut self, isa: I, row: usize, column: usize) {
        let floats = isa.f32();
        let lanes = floats.len();
        let matrix_row = self.first_row + row;
        let sums = self.sums::<I, VECTORS>(isa, matrix_row, column);

        let out = &mut self.out[row * self.width + column..(row + 1) * self.width];
        for v in 0..VECTORS {
            let addend = match self.addend {
                Addend::Zero => floats.zero(),
                Addend::Out => load_up_to(isa, &out[v * lanes..]),
                Addend::Scaled { values, scale } => {
                    let start = matrix_row * self.width + column + v * lanes;
                    floats.mul(load_up_to(isa, &values[start..]), floats.splat(scale))
                }
            };
            let result = floats.mul_add(sums[v], floats.splat(self.factor), addend);
            store_up_to(isa, result, &mut out[v * lanes..]);
        }
    }

    /// `VECTORS` vectors of one row of `matrix * right`, from `column` on.
    #[inline(always)]
    fn sums<I: Isa, const VECTORS: usize>(&self, isa: I, matrix_row: usize, column: usize) -> [I::F32; VECTORS] {
        let floats = isa.f32();
        let lanes = floats.len();
        let mut sums = [floats.zero(); VECTORS];
        for (source, weight) in self.matrix.row(matrix_row) {
            // The last vector may run on into the next row; those lanes are never stored.
            let Some(values) = self.right.get(source as usize * self.width + column..) else { break };
            let weight = floats.splat(weight);
            if values.len() >= VECTORS * lanes {
                let values = floats.load_many::<VECTORS>(values);
                for v in 0..VECTORS {
                    sums[v] = floats.mul_add(weight, values[v], sums[v]);
                }
            } else if !values.is_empty() {
                for v in 0..VECTORS {
                    sums[v] = floats.mul_add(weight, load_up_to(isa, &values[v * lanes..]), sums[v]);
                }
            }
        }
        sums
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{ArrayView1, s};

    use super::*;
    use crate::random_matrix;

    #[test]
    fn products_equal_dense_ones_at_every_width_and_with_rows_missing() {
        // Small integers keep every sum exact.
        let dense = random_matrix(30, 30, 1).mapv(|v| (1.5 * v).trunc());
        let nonzero = |row: ArrayView1<f32>| (0u32..).zip(row.to_vec()).filter(|&(_, value)| value != 0.0);
        let matrix = Sparse::from_rows(dense.rows().into_iter().map(nonzero));
        for width in 1..150 {
            let right = random_matrix(20, width, 2).mapv(|v| (4.0 * v).round());
            let mut out = Array2::ones((25, width));
            multiply(&matrix, 0.5, right.view(), out.view_mut(), true);
            assert_eq!(out, 0.5 * dense.slice(s![..25, ..20]).dot(&right) + 1.0, "width {width}");
        }
    }
}
