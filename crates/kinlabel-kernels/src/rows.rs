//! Operations on one row at a time.

use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;
use rten_simd::{Isa, SimdOp, SimdUnaryOp};
use rten_vecmath::{Normalize, NormalizeOptions, Softmax, Sum, SumSquareSub};

use super::vectorized;

/// Sums `term(a[i], b[i])` in sixteen running totals, which the compiler keeps in vectors.
#[inline(always)]
pub fn sum_pairs(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let mut totals = [0.0; 16];
    for (a, b) in a.iter().zip(b) {
        (0..16).for_each(|lane| totals[lane] += term(a[lane], b[lane]));
    }
    for half in [8, 4, 2, 1] {
        (0..half).for_each(|lane| totals[lane] += totals[lane + half]);
    }
    a_rest.iter().zip(b_rest).fold(totals[0], |total, (&a, &b)| total + term(a, b))
}

pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    vectorized(
        #[inline(always)]
        || sum_pairs(a, b, |a, b| a * b),
    )
}

pub fn squared_distance(a: &[f32], b: &[f32]) -> f32 {
    vectorized(
        #[inline(always)]
        || sum_pairs(a, b, |a, b| (a - b) * (a - b)),
    )
}

pub fn softmax(row: &mut [f32]) {
    Softmax::new_mut(row).dispatch();
}

pub fn exp(values: &mut [f32]) {
    rten_vecmath::Exp {}.map_mut(values);
}

pub fn elu(values: &mut [f32]) {
    rten_vecmath::Elu { alpha: 1.0 }.map_mut(values);
}

/// The place of the largest value, the first of equals.
pub fn argmax(row: &[f32]) -> usize {
    (0..row.len()).fold(0, |best, at| if row[at] > row[best] { at } else { best })
}

/// The places of the largest value and of the next, the first of equals. There must be two.
pub fn top_two(row: &[f32]) -> [usize; 2] {
    let start = if row[1] > row[0] { [1, 0] } else { [0, 1] };
    (2..row.len()).fold(start, |[best, next], at| match row[at] > row[next] {
        true if row[at] > row[best] => [at, best],
        true => [best, at],
        false => [best, next],
    })
}

/// The largest size of any value.
pub fn magnitude(values: &[f32]) -> f32 {
    // Sizes order as their bits do, and the maximum of integers needs no care for NaN.
    let largest = vectorized(
        #[inline(always)]
        || values.iter().fold(0, |largest, value| largest.max(value.abs().to_bits())),
    );
    f32::from_bits(largest)
}

/// A power of two that brings `magnitude` near 1, so that squares neither overflow nor vanish and nothing is rounded.
pub fn taming_factor(magnitude: f32) -> f32 {
    if magnitude == 0.0 { 1.0 } else { (-magnitude.log2().ceil().clamp(-126.0, 126.0)).exp2() }
}

/// Scales a row to unit length, however large or small it is. A row of zeros stays as it is.
pub fn normalize(row: &mut [f32]) {
    let mut squared = dot(row, row);
    if !(1e-20..1e20).contains(&squared) {
        let factor = taming_factor(magnitude(row));
        row.iter_mut().for_each(|value| *value *= factor);
        squared = dot(row, row);
    }
    let factor = if squared > 0.0 { 1.0 / squared.sqrt() } else { 0.0 };
    row.iter_mut().for_each(|value| *value *= factor);
}

/// Calls `change(index, row)` for each row of a matrix in standard layout, on every thread.
pub fn for_each(matrix: &mut Array2<f32>, change: impl Fn(usize, &mut [f32]) + Sync) {
    let width = matrix.ncols().max(1);
    let rows = matrix.as_slice_mut().expect("standard layout").par_chunks_mut(width).enumerate();
    rows.with_min_len((1 << 14) / width + 1).for_each(|(index, row)| change(index, row));
}

/// A copy of `matrix` with each row then passed to `change`.
pub fn mapped(matrix: ArrayView2<f32>, change: impl Fn(&mut [f32]) + Sync) -> Array2<f32> {
    let mut out = Array2::zeros(matrix.dim());
    for_each(&mut out, |index, row| {
        ndarray::aview_mut1(row).assign(&matrix.row(index));
        change(row);
    });
    out
}

/// One row of a matrix whose rows are contiguous.
#[inline(always)]
pub fn row<'a>(matrix: impl Into<ArrayView2<'a, f32>>, index: usize) -> &'a [f32] {
    matrix.into().index_axis_move(ndarray::Axis(0), index).to_slice().expect("contiguous rows")
}

/// Layer normalisation of each row of `rows`, in place.
pub struct LayerNorm<'a> {
    pub rows: &'a mut [f32],
    pub scale: &'a [f32],
    pub shift: &'a [f32],
    pub epsilon: f32,
}

impl SimdOp for LayerNorm<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let width = self.scale.len();
        for row in self.rows.chunks_exact_mut(width) {
            let mean = Sum::new(row).eval(isa) / width as f32;
            let variance = SumSquareSub::new(row, mean).eval(isa) / width as f32;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: 1.0 / (variance + self.epsilon).sqrt(),
                element_scale: Some(self.scale),
                bias: 0.0,
                element_bias: Some(self.shift),
            };
            Normalize::new_mut(row, options).eval(isa);
        }
    }
}

impl LayerNorm<'_> {
    pub fn run(self) {
        self.dispatch();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_of_any_size_reach_unit_length() {
        for size in [1e-42, 1e-25, 1.0, 1e25, 8e37] {
            let mut row = [3.0 * size, -4.0 * size];
            normalize(&mut row);
            assert!((row[0] - 0.6).abs() < 1e-3 && (row[1] + 0.8).abs() < 1e-3, "{size}: {row:?}");
        }
    }
}
