//! Multi-head self-attention within windows of tokens: `softmax(Q Kᵀ + bias + mask) V` for each head and window.

use std::ops::Range;

use ndarray::{ArrayView2, ArrayView3, ArrayViewMut2, Axis, s};
use rten_simd::{Isa, SimdOp};
use rten_vecmath::Softmax;

use super::dense::Packed;
use super::panels::MAX_LANES;

/// Queries whose scores are held at once, so that they stay in the inner caches.
const QUERY_BAND: usize = 48;

/// The inputs of one attention layer.
pub struct Attention<'a> {
    /// A row for each token: its query, already scaled, its key and its value, each holding every head.
    pub tokens: ArrayView2<'a, f32>,
    pub heads: usize,
    /// Each run of this many tokens attends to itself.
    pub window: usize,
    /// Added to the scores: heads x queries x keys.
    pub bias: Option<ArrayView3<'a, f32>>,
    /// Added to the scores: windows x queries x keys.
    pub mask: Option<ArrayView3<'a, f32>>,
}

/// Working memory that is kept from one call to the next.
#[derive(Default)]
pub struct AttentionScratch {
    keys: Packed,
    values: Packed,
    scores: Vec<f32>,
}

impl Attention<'_> {
    /// Fills `out`, which has a row for each token or, with a single window, for the leading ones.
    pub fn run(&self, mut out: ArrayViewMut2<f32>, scratch: &mut AttentionScratch) {
        let width = out.ncols();
        let head_width = width / self.heads;
        let token_windows = self.tokens.axis_chunks_iter(Axis(0), self.window);
        let out_windows = out.axis_chunks_iter_mut(Axis(0), self.window);
        for (window, (tokens, mut out)) in token_windows.zip(out_windows).enumerate() {
            let (queries, rest) = tokens.split_at(Axis(1), width);
            let (keys, values) = rest.split_at(Axis(1), width);
            for head in 0..self.heads {
                let columns = s![.., head * head_width..(head + 1) * head_width];
                let head = Head {
                    queries: queries.slice(columns),
                    keys: keys.slice(columns),
                    values: values.slice(columns),
                    bias: self.bias.map(|bias| bias.index_axis_move(Axis(0), head)),
                    mask: self.mask.map(|mask| mask.index_axis_move(Axis(0), window)),
                };
                head.run(out.slice_mut(columns), scratch);
            }
        }
    }
}

/// One head of one window.
struct Head<'a, 'b> {
    queries: ArrayView2<'a, f32>,
    keys: ArrayView2<'a, f32>,
    values: ArrayView2<'a, f32>,
    bias: Option<ArrayView2<'b, f32>>,
    mask: Option<ArrayView2<'b, f32>>,
}

impl Head<'_, '_> {
    fn run(&self, mut out: ArrayViewMut2<f32>, scratch: &mut AttentionScratch) {
        let keys = self.keys.nrows();
        let stride = keys.next_multiple_of(MAX_LANES);
        scratch.scores.resize(QUERY_BAND * stride, 0.0);
        scratch.keys.replace(self.keys.t());
        scratch.values.replace(self.values);

        for first in (0..out.nrows()).step_by(QUERY_BAND) {
            let band = first..out.nrows().min(first + QUERY_BAND);
            let padded = ArrayViewMut2::from_shape((QUERY_BAND, stride), &mut scratch.scores).expect("sized above");
            let mut scores = padded.slice_move(s![..band.len(), ..keys]);
            let accumulate = self.write_bias_and_mask(&band, scores.view_mut());
            scratch.keys.multiply(self.queries.slice(s![band.clone(), ..]), scores.view_mut(), accumulate);
            SoftmaxRows(scores.view_mut()).dispatch();
            scratch.values.multiply(scores.view(), out.slice_mut(s![band, ..]), false);
        }
    }

    /// Sets the scores of a band of queries to `bias + mask`. Returns whether there was anything to write.
    fn write_bias_and_mask(&self, band: &Range<usize>, mut scores: ArrayViewMut2<f32>) -> bool {
        let rows = s![band.clone(), ..];
        match (self.bias, self.mask) {
            (None, None) => return false,
            (Some(only), None) | (None, Some(only)) => scores.assign(&only.slice(rows)),
            (Some(bias), Some(mask)) => {
                scores.assign(&bias.slice(rows));
                scores += &mask.slice(rows);
            }
        }
        true
    }
}

/// The softmax of each row, in place.
struct SoftmaxRows<'a>(ArrayViewMut2<'a, f32>);

impl SimdOp for SoftmaxRows<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(mut self, isa: I) {
        for row in self.0.rows_mut() {
            Softmax::new_mut(row.into_slice().expect("contiguous rows")).eval(isa);
        }
    }
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;
    use ndarray::{Array2, Array3};

    use super::*;
    use crate::random_matrix;

    fn random_squares(count: usize, side: usize, seed: u64) -> Array3<f32> {
        random_matrix(count * side, side, seed).into_shape_with_order((count, side, side)).unwrap()
    }

    /// One output, straight from the definition.
    fn plain(attention: &Attention, token: usize, column: usize) -> f64 {
        let width = attention.tokens.ncols() / 3;
        let head_width = width / attention.heads;
        let head = column / head_width;
        let window = token / attention.window;
        let first = window * attention.window;

        let mut weighted_sum = 0.0;
        let mut total_weight = 0.0;
        for key in 0..attention.window {
            let mut score = attention.bias.map_or(0.0, |bias| bias[[head, token - first, key]]);
            score += attention.mask.map_or(0.0, |mask| mask[[window, token - first, key]]);
            for at in head * head_width..(head + 1) * head_width {
                score += attention.tokens[[token, at]] * attention.tokens[[first + key, width + at]];
            }
            let weight = f64::from(score).exp();
            weighted_sum += weight * f64::from(attention.tokens[[first + key, 2 * width + column]]);
            total_weight += weight;
        }
        weighted_sum / total_weight
    }

    #[test]
    fn attention_equals_its_definition() {
        for (windows, window, heads, width) in [(1, 1, 1, 1), (3, 49, 2, 10), (1, 97, 3, 48)] {
            let tokens = 3.0 * random_matrix(windows * window, 3 * width, 1);
            let bias = random_squares(heads, window, 2);
            let mask = 50.0 * random_squares(windows, window, 3);
            for (bias, mask) in iproduct!([None, Some(bias.view())], [None, Some(mask.view())]) {
                let attention = Attention { tokens: tokens.view(), heads, window, bias, mask };
                let mut out = Array2::zeros((windows * window, width));
                attention.run(out.view_mut(), &mut AttentionScratch::default());
                for ((token, column), &found) in out.indexed_iter() {
                    assert!((f64::from(found) - plain(&attention, token, column)).abs() < 1e-3);
                }
            }
        }
    }
}
