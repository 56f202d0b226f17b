//! Multi-head self-attention within windows of tokens.

use ndarray::{ArrayView2, ArrayView3, ArrayViewMut2, Axis, s};
use rten_simd::{Isa, SimdOp};
use rten_vecmath::Softmax;

use super::dense::Packed;

/// Queries whose scores are held at once, so that they stay in the inner caches.
const QUERY_BAND: usize = 48;

pub struct Attention<'a> {
    /// A row for each token: its query, already scaled, its key and its value, each holding every head.
    pub tokens: ArrayView2<'a, f32>,
    pub heads: usize,
    /// Each run of this many tokens attends to itself.
    pub window: usize,
    /// Added to the scores, by head.
    pub bias: Option<ArrayView3<'a, f32>>,
    /// Added to the scores, by window.
    pub mask: Option<ArrayView3<'a, f32>>,
}

#[derive(Default)]
pub struct AttentionScratch {
    keys: Packed,
    values: Packed,
    scores: Vec<f32>,
}

impl Attention<'_> {
    /// Fills `out`, which has a row for each token or, with a single window, for the leading ones.
    pub fn run(&self, mut out: ArrayViewMut2<f32>, scratch: &mut AttentionScratch) {
        let (width, size) = (out.ncols(), out.ncols() / self.heads);
        let stride = self.window.next_multiple_of(16);
        scratch.scores.resize(QUERY_BAND * stride, 0.0);
        let windows = self.tokens.axis_chunks_iter(Axis(0), self.window);
        for (window, (tokens, mut out)) in windows.zip(out.axis_chunks_iter_mut(Axis(0), self.window)).enumerate() {
            for head in 0..self.heads {
                let part = |index: usize| {
                    let first = index * width + head * size;
                    tokens.slice(s![.., first..first + size])
                };
                scratch.keys.replace(part(1).t());
                scratch.values.replace(part(2));
                for first in (0..out.nrows()).step_by(QUERY_BAND) {
                    let queries = first..out.nrows().min(first + QUERY_BAND);
                    let scores = ArrayViewMut2::from_shape((QUERY_BAND, stride), &mut scratch.scores).expect("sized");
                    let mut scores = scores.slice_move(s![..queries.len(), ..self.window]);
                    let terms = [(self.bias, head), (self.mask, window)];
                    let mut started = false;
                    for term in terms.into_iter().filter_map(|(term, at)| Some(term?.index_axis_move(Axis(0), at))) {
                        let term = term.slice(s![queries.clone(), ..]);
                        if started {
                            scores += &term
                        } else {
                            scores.assign(&term)
                        }
                        started = true;
                    }
                    scratch.keys.multiply(part(0).slice(s![queries.clone(), ..]), scores.view_mut(), started);
                    SoftmaxRows(scores.view_mut()).dispatch();
                    let out = out.slice_mut(s![queries, head * size..(head + 1) * size]);
                    scratch.values.multiply(scores.view(), out, false);
                }
            }
        }
    }
}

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
    use ndarray::Array2;

    use super::*;
    use crate::random_matrix;

    #[test]
    fn attention_equals_its_definition() {
        for (windows, window, heads, size) in [(1, 1, 1, 1), (3, 49, 2, 5), (1, 97, 3, 16)] {
            let width = heads * size;
            let tokens = 3.0 * random_matrix(windows * window, 3 * width, 1);
            let cube = |count, seed| {
                random_matrix(count * window, window, seed).into_shape_with_order((count, window, window))
            };
            let (bias, mask) = (cube(heads, 2).unwrap(), 50.0 * cube(windows, 3).unwrap());
            let mut out = Array2::zeros((windows * window, width));
            Attention { tokens: tokens.view(), heads, window, bias: Some(bias.view()), mask: Some(mask.view()) }
                .run(out.view_mut(), &mut AttentionScratch::default());
            for ((i, column), &found) in out.indexed_iter() {
                let (first, head) = (i / window * window, column / size);
                let weight = |j: usize| {
                    let columns = head * size..(head + 1) * size;
                    let score: f32 = columns.map(|c| tokens[[i, c]] * tokens[[first + j, width + c]]).sum();
                    f64::from(score + bias[[head, i - first, j]] + mask[[i / window, i - first, j]]).exp()
                };
                let weighted: f64 =
                    (0..window).map(|j| weight(j) * f64::from(tokens[[first + j, 2 * width + column]])).sum();
                assert!((f64::from(found) - weighted / (0..window).map(weight).sum::<f64>()).abs() < 1e-3);
            }
        }
    }
}
