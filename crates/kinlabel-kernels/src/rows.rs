//! Operations on one row at a time.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, Axis};
use rayon::prelude::*;
use rten_simd::{Isa, SimdOp, SimdUnaryOp};
use rten_vecmath::{Normalize, NormalizeOptions, Softmax, Sum, SumSquareSub};

use crate::dispatch::vectorized;

/// Running totals in a sum. The number is fixed, so every instruction set adds in the same order.
const TOTALS: usize = 16;
/// Both 2^126 and 2^-126 are normal `f32` values.
const MAX_EXPONENT: f32 = 126.0;
/// A squared length in this range has lost nothing that matters to overflow or underflow.
const SAFE_SQUARED_LENGTHS: Range<f32> = 1e-20..1e20;
/// A thread takes at least this many values at a time.
const MIN_VALUES_PER_TASK: usize = 1 << 14;

/// The sum of `term(a[i], b[i])`, taken in running totals that the compiler keeps in vectors.
#[inline(always)]
pub fn sum_pairs(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let (a_chunks, a_rest) = a.as_chunks::<TOTALS>();
    let (b_chunks, b_rest) = b.as_chunks::<TOTALS>();
    let mut totals = [0.0; TOTALS];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        for lane in 0..TOTALS {
            totals[lane] += term(a[lane], b[lane]);
        }
    }
    for half in [TOTALS / 2, TOTALS / 4, TOTALS / 8, TOTALS / 16] {
        for lane in 0..half {
            totals[lane] += totals[lane + half];
        }
    }
    let mut total = totals[0];
    for (&a, &b) in a_rest.iter().zip(b_rest) {
        total += term(a, b);
    }
    total
}

/// The dot product of two rows of the same length.
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    vectorized(
        #[inline(always)]
        || sum_pairs(a, b, |a, b| a * b),
    )
}

/// The squared Euclidean distance between two rows of the same length.
pub fn squared_distance(a: &[f32], b: &[f32]) -> f32 {
    vectorized(
        #[inline(always)]
        || sum_pairs(a, b, |a, b| (a - b) * (a - b)),
    )
}

/// Replaces a row by its softmax.
pub fn softmax(row: &mut [f32]) {
    Softmax::new_mut(row).dispatch();
}

/// Replaces each x by `exp(x)`.
pub fn exp(values: &mut [f32]) {
    rten_vecmath::Exp {}.map_mut(values);
}

/// The exponential linear unit: replaces each negative x by `exp(x) - 1`.
pub fn elu(values: &mut [f32]) {
    rten_vecmath::Elu { alpha: 1.0 }.map_mut(values);
}

/// The index of the largest value, the first of equals.
pub fn argmax(row: &[f32]) -> usize {
    let mut best = 0;
    for (index, &value) in row.iter().enumerate() {
        if value > row[best] {
            best = index;
        }
    }
    best
}

/// The indices of the largest value and of the second largest, the first of equals.
///
/// # Panics
/// If there are fewer than two values.
pub fn top_two(row: &[f32]) -> [usize; 2] {
    let [mut best, mut second] = if row[1] > row[0] { [1, 0] } else { [0, 1] };
    for (index, &value) in row.iter().enumerate().skip(2) {
        if value > row[second] {
            second = index;
            if value > row[best] {
                std::mem::swap(&mut best, &mut second);
            }
        }
    }
    [best, second]
}

/// The largest absolute value.
pub fn max_abs(values: &[f32]) -> f32 {
    // Absolute values order as their bits do, and the maximum of integers needs no care for NaN.
    let largest = vectorized(
        #[inline(always)]
        || values.iter().fold(0, |largest, value| largest.max(value.abs().to_bits())),
    );
    f32::from_bits(largest)
}

/// A power of two that brings `magnitude` near 1, so that squares neither overflow nor vanish and nothing is rounded.
pub fn power_of_two_scale(magnitude: f32) -> f32 {
    if magnitude == 0.0 {
        return 1.0;
    }
    let exponent = magnitude.log2().ceil().clamp(-MAX_EXPONENT, MAX_EXPONENT);
    (-exponent).exp2()
}

/// Scales a row to unit length, however large or small it is. A row of zeros stays as it is.
pub fn normalize(row: &mut [f32]) {
    let mut squared_length = dot(row, row);
    if !SAFE_SQUARED_LENGTHS.contains(&squared_length) {
        scale(row, power_of_two_scale(max_abs(row)));
        squared_length = dot(row, row);
    }
    let factor = if squared_length > 0.0 { 1.0 / squared_length.sqrt() } else { 0.0 };
    scale(row, factor);
}

fn scale(row: &mut [f32], factor: f32) {
    for value in row {
        *value *= factor;
    }
}

/// Calls `change(index, row)` for each row of a matrix, on every thread.
///
/// # Panics
/// If the matrix is not in standard layout.
pub fn for_each(matrix: &mut Array2<f32>, change: impl Fn(usize, &mut [f32]) + Sync) {
    let width = matrix.ncols().max(1);
    let rows = matrix.as_slice_mut().expect("standard layout").par_chunks_mut(width);
    rows.enumerate().with_min_len(MIN_VALUES_PER_TASK / width + 1).for_each(|(index, row)| change(index, row));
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

/// One row of a matrix, as a slice.
///
/// # Panics
/// If the rows are not contiguous.
#[inline(always)]
pub fn row<'a>(matrix: impl Into<ArrayView2<'a, f32>>, index: usize) -> &'a [f32] {
    matrix.into().index_axis_move(Axis(0), index).to_slice().expect("contiguous rows")
}

/// Layer normalisation in place: `x <- (x - mean) / sqrt(variance + epsilon) * scale + shift`, row by row.
pub struct LayerNorm<'a> {
    /// Rows as long as `scale`, one after another.
    pub rows: &'a mut [f32],
    /// The factor for each column.
    pub scale: &'a [f32],
    /// The bias for each column.
    pub shift: &'a [f32],
    /// Added to each row's variance.
    pub epsilon: f32,
}

impl LayerNorm<'_> {
    /// Normalises the rows, on this thread.
    pub fn run(self) {
        self.dispatch();
    }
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

    #[test]
    fn the_first_of_equals_wins() {
        assert_eq!(argmax(&[1.0, 3.0, 3.0]), 1);
        assert_eq!(top_two(&[1.0, 3.0, 3.0, 3.0]), [1, 2]);
        assert_eq!(top_two(&[2.0, 2.0, 5.0, 2.0]), [2, 0]);
    }
}
