//! A sparse matrix times a dense one.

use ndarray::{Array2, ArrayView2, ArrayViewMut2};
use rayon::prelude::*;
use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};

use super::tile::{load_up_to, store_up_to};
use crate::Sparse;

/// `matrix * right`.
pub fn product(matrix: &Sparse, right: ArrayView2<f32>) -> Array2<f32> {
    let mut out = Array2::zeros((matrix.rows(), right.ncols()));
    multiply(matrix, 1.0, right.as_standard_layout().view(), out.view_mut(), false);
    out
}

/// Sets `out` to, or adds to it, the leading rows of `factor * matrix * right`. Both must be in standard layout.
///
/// Rows that `right` lacks count as zero; if it lacks any, each row of `matrix` must be in order of column.
pub fn multiply(matrix: &Sparse, factor: f32, right: ArrayView2<f32>, out: ArrayViewMut2<f32>, accumulate: bool) {
    multiply_onto(matrix, factor, right, if accumulate { Onto::Out } else { Onto::Zero }, out);
}

/// The same as [`multiply`], with `out` set to the product plus a multiple of the leading rows of another matrix.
pub fn multiply_add(
    matrix: &Sparse,
    factor: f32,
    right: ArrayView2<f32>,
    plus: Option<(ArrayView2<f32>, f32)>,
    out: ArrayViewMut2<f32>,
) {
    let onto = plus.map_or(Onto::Zero, |(other, share)| Onto::Other(other.to_slice().expect("standard layout"), share));
    multiply_onto(matrix, factor, right, onto, out);
}

#[derive(Clone, Copy)]
enum Onto<'a> {
    Zero,
    Out,
    Other(&'a [f32], f32),
}

fn multiply_onto(matrix: &Sparse, factor: f32, right: ArrayView2<f32>, onto: Onto, out: ArrayViewMut2<f32>) {
    let width = right.ncols();
    let band = ((1 << 17) / (width.max(16) * (1 + matrix.len() / matrix.rows().max(1)))).max(1);
    let (right, out) = (right.to_slice().expect("standard layout"), out.into_slice().expect("standard layout"));
    out.par_chunks_mut(band * width.max(1)).enumerate().for_each(|(index, out)| {
        Band { matrix, first_row: index * band, factor, right, width, onto, out }.dispatch();
    });
}

struct Band<'a> {
    matrix: &'a Sparse,
    first_row: usize,
    factor: f32,
    right: &'a [f32],
    width: usize,
    onto: Onto<'a>,
    out: &'a mut [f32],
}

impl SimdOp for Band<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(mut self, isa: I) {
        let lanes = isa.f32().len();
        for row in 0..self.out.len() / self.width {
            for column in (0..self.width).step_by(8 * lanes) {
                match (self.width - column).div_ceil(lanes) {
                    1 => self.strip::<I, 1>(isa, row, column),
                    2 => self.strip::<I, 2>(isa, row, column),
                    3 => self.strip::<I, 3>(isa, row, column),
                    4 => self.strip::<I, 4>(isa, row, column),
                    5 => self.strip::<I, 5>(isa, row, column),
                    6 => self.strip::<I, 6>(isa, row, column),
                    7 => self.strip::<I, 7>(isa, row, column),
                    _ => self.strip::<I, 8>(isa, row, column),
                }
            }
        }
    }
}

impl Band<'_> {
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
    fn strip<I: Isa, const VECTORS: usize>(&mut self, isa: I, row: usize, column: usize) {
        let (floats, lanes) = (isa.f32(), isa.f32().len());
        let mut sums = [floats.zero(); VECTORS];
        for (source, weight) in self.matrix.row(self.first_row + row) {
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
        let out = &mut self.out[row * self.width + column..(row + 1) * self.width];
        for v in 0..VECTORS {
            let before = match self.onto {
                Onto::Zero => floats.zero(),
                Onto::Out => load_up_to(isa, &out[v * lanes..]),
                Onto::Other(other, share) => floats.mul(
                    load_up_to(isa, &other[(self.first_row + row) * self.width + column + v * lanes..]),
                    floats.splat(share),
                ),
            };
            store_up_to(isa, floats.mul_add(sums[v], floats.splat(self.factor), before), &mut out[v * lanes..]);
        }
    }
}

/// `steps` times `z <- share * matrix * z + (1 - share) * start`, from `z = start`.
pub fn diffuse(matrix: &Sparse, start: ArrayView2<f32>, share: f32, steps: usize) -> Array2<f32> {
    let (mut state, mut next) = (start.to_owned(), Array2::zeros(start.dim()));
    for _ in 0..steps {
        multiply_add(matrix, share, state.view(), Some((start, 1.0 - share)), next.view_mut());
        std::mem::swap(&mut state, &mut next);
    }
    state
}

#[cfg(test)]
mod tests {
    use ndarray::s;

    use super::*;
    use crate::random_matrix;

    #[test]
    fn products_equal_dense_ones_at_every_width_and_with_rows_missing() {
        let dense = random_matrix(30, 30, 1).mapv(|v| (1.5 * v).trunc());
        let nonzero = |row: ndarray::ArrayView1<f32>| (0u32..).zip(row.to_vec()).filter(|entry| entry.1 != 0.0);
        let matrix = Sparse::from_rows(dense.rows().into_iter().map(nonzero));
        for width in 1..150 {
            let right = random_matrix(20, width, 2).mapv(|v| (4.0 * v).round());
            let mut out = Array2::ones((25, width));
            multiply(&matrix, 0.5, right.view(), out.view_mut(), true);
            assert_eq!(out, 0.5 * dense.slice(s![..25, ..20]).dot(&right) + 1.0, "width {width}");
        }
    }
}
