//! Graph attention (Velickovic et al., 2018), forwards and backwards.

use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;

use super::linear::Mask;
use crate::data::Sparse;
use kinlabel_kernels::{rows, vectorized};

const LEAK: f32 = 0.2;

pub struct Attention<'a> {
    /// Row i lists the items that i gathers from.
    pub graph: &'a Sparse,
    pub input: ArrayView2<'a, f32>,
    pub vectors: ArrayView2<'a, f32>,
    pub heads: usize,
    pub mask: Option<Mask>,
}

/// Runs a body that names the number and size of the heads, with the paper's as constants so that its loops unroll.
macro_rules! sized {
    ($attention:expr, |$heads:ident, $size:ident| $body:expr) => {
        vectorized(
            #[inline(always)]
            || match ($attention.heads, $attention.input.ncols() / $attention.heads) {
                (8, 8) => {
                    let ($heads, $size) = (8, 8);
                    $body
                }
                (1, $size) => {
                    let $heads = 1;
                    $body
                }
                ($heads, $size) => $body,
            },
        )
    };
}

#[inline(always)]
fn add_weighted(out: &mut [f32], weights: &[f32], values: &[f32], heads: usize, size: usize) {
    for head in 0..heads {
        out[head * size..][..size]
            .iter_mut()
            .zip(&values[head * size..][..size])
            .for_each(|(out, value)| *out += weights[head] * value);
    }
}

#[inline(always)]
fn head_dots(out: &mut [f32], a: &[f32], b: &[f32], heads: usize, size: usize) {
    for head in 0..heads {
        out[head] = rows::sum_pairs(&a[head * size..][..size], &b[head * size..][..size], |a, b| a * b);
    }
}

impl Attention<'_> {
    /// For each item, its score in each head as a source, and then as a target.
    fn scores(&self) -> Array2<f32> {
        let mut scores = Array2::zeros((self.input.nrows(), 2 * self.heads));
        rows::for_each(&mut scores, |item, out| {
            for (role, out) in out.chunks_mut(self.heads).enumerate() {
                sized!(self, |heads, size| head_dots(
                    out,
                    rows::row(self.input, item),
                    rows::row(self.vectors, role),
                    heads,
                    size
                ));
            }
        });
        scores
    }

    /// The attention of `item` to each of its sources in each head, and the slope of the leaky ReLU there.
    #[inline(always)]
    fn weights(&self, scores: &[f32], item: usize, heads: usize, weights: &mut Vec<f32>, slopes: &mut Vec<f32>) {
        let (sources, own) = (self.graph.columns(item), &scores[(2 * item + 1) * heads..][..heads]);
        weights.resize((sources.len() + 1) * heads, 0.0);
        slopes.resize(sources.len() * heads, 0.0);
        let (edges, totals) = weights.split_at_mut(sources.len() * heads);
        totals.fill(f32::MIN);
        for ((edge, slopes), &source) in edges.chunks_exact_mut(heads).zip(slopes.chunks_exact_mut(heads)).zip(sources)
        {
            let other = &scores[2 * source as usize * heads..][..heads];
            for head in 0..heads {
                slopes[head] = if other[head] + own[head] > 0.0 { 1.0 } else { LEAK };
                edge[head] = slopes[head] * (other[head] + own[head]);
                totals[head] = if edge[head] > totals[head] { edge[head] } else { totals[head] };
            }
        }
        edges.chunks_exact_mut(heads).for_each(|edge| (0..heads).for_each(|head| edge[head] -= totals[head]));
        rows::exp(edges);
        totals.fill(0.0);
        edges.chunks_exact(heads).for_each(|edge| (0..heads).for_each(|head| totals[head] += edge[head]));
        edges.chunks_exact_mut(heads).for_each(|edge| (0..heads).for_each(|head| edge[head] /= totals[head]));
        weights.truncate(sources.len() * heads);
    }

    pub fn forward(&self, out: &mut Array2<f32>) {
        let (scores, width) = (self.scores().into_raw_vec_and_offset().0, out.ncols());
        let out = out.as_slice_mut().expect("standard layout").par_chunks_mut(width).enumerate().with_min_len(64);
        out.for_each_init(<[Vec<f32>; 2]>::default, |[weights, slopes], (item, out)| {
            sized!(self, |heads, size| {
                self.weights(&scores, item, heads, weights, slopes);
                self.mask.inspect(
                    #[inline(always)]
                    |mask| mask.apply(item, 0, weights),
                );
                out.fill(0.0);
                for (weights, &source) in weights.chunks_exact(heads).zip(self.graph.columns(item)) {
                    add_weighted(out, weights, rows::row(self.input, source as usize), heads, size);
                }
            });
        });
    }

    /// Adds to the gradients of the input and of the vectors. `edges` is the graph's transpose, with each edge's number.
    pub fn backward(
        &self,
        gradient: ArrayView2<f32>,
        edges: &Sparse<u32>,
        of_input: &mut Array2<f32>,
        of_vectors: &mut Array2<f32>,
    ) {
        let (scores, heads, targets) = (self.scores().into_raw_vec_and_offset().0, self.heads, gradient.nrows());
        // For each edge and head: the attention after dropout, and the gradient of the score.
        let mut of_edges = vec![0.0; self.graph.span(targets - 1).end * 2 * heads];
        let mut rest = &mut of_edges[..];
        let spans: Vec<&mut [f32]> =
            (0..targets).filter_map(|item| rest.split_off_mut(..self.graph.span(item).len() * 2 * heads)).collect();
        spans.into_par_iter().enumerate().with_min_len(64).for_each_init(
            <[Vec<f32>; 5]>::default,
            |[weights, slopes, kept, dots, mean], (item, out)| {
                sized!(self, |heads, size| {
                    self.weights(&scores, item, heads, weights, slopes);
                    kept.clone_from(weights);
                    self.mask.inspect(
                        #[inline(always)]
                        |mask| mask.apply(item, 0, kept),
                    );
                    dots.resize(weights.len(), 0.0);
                    mean.clear();
                    mean.resize(heads, 0.0);
                    for ((dots, kept), &source) in
                        dots.chunks_exact_mut(heads).zip(kept.chunks_exact(heads)).zip(self.graph.columns(item))
                    {
                        head_dots(dots, rows::row(gradient, item), rows::row(self.input, source as usize), heads, size);
                        (0..heads).for_each(|head| mean[head] += kept[head] * dots[head]);
                    }
                    for (edge, out) in out.chunks_exact_mut(2 * heads).enumerate() {
                        let [kept, dots, weights, slopes] =
                            [&*kept, dots, weights, slopes].map(|all| &all[edge * heads..][..heads]);
                        out[..heads].copy_from_slice(kept);
                        (0..heads).for_each(|head| {
                            out[heads + head] = slopes[head] * (kept[head] * dots[head] - weights[head] * mean[head])
                        });
                    }
                });
            },
        );
        let of_edge = |edge: usize| of_edges[2 * heads * edge..][..2 * heads].split_at(heads);
        let mut of_scores = Array2::zeros((self.input.nrows(), 2 * heads));
        let items = of_input.as_slice_mut().expect("standard layout").par_chunks_mut(self.input.ncols());
        let items = items.zip(of_scores.as_slice_mut().expect("standard layout").par_chunks_mut(2 * heads)).enumerate();
        items.with_min_len(64).for_each(|(item, (out, of_scores))| {
            sized!(self, |heads, size| {
                let (as_source, as_target) = of_scores.split_at_mut(heads);
                for (target, edge) in edges.row(item).take_while(|&(target, _)| (target as usize) < targets) {
                    let (kept, of_score) = of_edge(edge as usize);
                    add_weighted(out, kept, rows::row(gradient, target as usize), heads, size);
                    (0..heads).for_each(|head| as_source[head] += of_score[head]);
                }
                for edge in self.graph.span(item).filter(|_| item < targets) {
                    (0..heads).for_each(|head| as_target[head] += of_edge(edge).1[head]);
                }
                add_weighted(out, as_source, rows::row(self.vectors, 0), heads, size);
                add_weighted(out, as_target, rows::row(self.vectors, 1), heads, size);
            });
        });
        for (role, out) in
            of_vectors.as_slice_mut().expect("standard layout").chunks_mut(self.input.ncols()).enumerate()
        {
            sized!(self, |heads, size| {
                for item in 0..self.input.nrows() {
                    add_weighted(
                        out,
                        &rows::row(&of_scores, item)[role * heads..],
                        rows::row(self.input, item),
                        heads,
                        size,
                    );
                }
            });
        }
    }
}
