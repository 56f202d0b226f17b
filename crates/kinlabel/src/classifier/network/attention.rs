//! Graph attention (Veličković et al., 2018), forwards and backwards.
//!
//! In each head, with `z_i` item i's part of the input, and j running over the items that i gathers from:
//!
//! ```text
//! s_j = a_source · z_j      t_i = a_target · z_i      the scores of the items
//! e_ij = s_j + t_i                                    the score of an edge
//! α_ij = softmax_j(leaky_relu(e_ij))                  its attention coefficient
//! output_i = Σ_j drop(α_ij) z_j
//! ```
//!
//! Whatever has a value for each head stores the heads of one item, or of one edge, side by side.

use kinlabel_kernels::{rows, vectorized};
use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;

use super::dropout::Mask;
use crate::data::Sparse;

/// The derivative of the leaky ReLU below zero, as in the GAT paper.
const NEGATIVE_SLOPE: f32 = 0.2;
const ITEMS_PER_TASK: usize = 64;
/// The row of `a_source` in the attention vectors, and the place of s among an item's scores.
const SOURCE: usize = 0;
/// The same for `a_target` and t.
const TARGET: usize = 1;

/// How a row of the input divides into heads.
#[derive(Clone, Copy)]
struct Heads {
    count: usize,
    /// The columns of each.
    size: usize,
}

/// Evaluates `$body` with vector instructions, and with `$heads` bound to `$shape`.
///
/// The shapes of the default network get copies of the body in which they are constants, so that its loops unroll.
/// Whatever the body calls must be `#[inline(always)]` for that.
macro_rules! specialized {
    ($shape:expr, |$heads:ident| $body:expr) => {
        vectorized(
            #[inline(always)]
            || match $shape {
                Heads { count: 8, size: 8 } => {
                    let $heads = Heads { count: 8, size: 8 };
                    $body
                }
                Heads { count: 1, size } => {
                    let $heads = Heads { count: 1, size };
                    $body
                }
                $heads => $body,
            },
        )
    };
}

impl Heads {
    /// In each head, `sum += weight * row`.
    #[inline(always)]
    fn add_weighted(self, sum: &mut [f32], weights: &[f32], row: &[f32]) {
        for (head, weight) in weights[..self.count].iter().enumerate() {
            let sums = &mut sum[head * self.size..][..self.size];
            for (sum, value) in sums.iter_mut().zip(self.part(row, head)) {
                *sum += weight * value;
            }
        }
    }

    /// In each head, `dot = a · b`.
    #[inline(always)]
    fn dot(self, dots: &mut [f32], a: &[f32], b: &[f32]) {
        for (head, dot) in dots[..self.count].iter_mut().enumerate() {
            *dot = rows::sum_pairs(self.part(a, head), self.part(b, head), |a, b| a * b);
        }
    }

    /// One head's columns of a row.
    #[inline(always)]
    fn part(self, row: &[f32], head: usize) -> &[f32] {
        &row[head * self.size..][..self.size]
    }

    /// Of `values` that come in groups of one for each head, the group at `index`.
    #[inline(always)]
    fn group(self, values: &[f32], index: usize) -> &[f32] {
        &values[index * self.count..][..self.count]
    }

    /// Adds one group to another.
    #[inline(always)]
    fn add(self, sums: &mut [f32], terms: &[f32]) {
        for head in 0..self.count {
            sums[head] += terms[head];
        }
    }
}

/// The attention of one item, with a group of values for each edge into it. A thread reuses it for item after item.
#[derive(Default)]
struct Coefficients {
    /// α.
    alpha: Vec<f32>,
    /// The derivative of the leaky ReLU at e.
    derivatives: Vec<f32>,
    /// One group, for the softmax's maxima and then for its sums.
    reduction: Vec<f32>,
}

impl Coefficients {
    /// `scores` are those of [`Attention::item_scores`].
    #[inline(always)]
    fn compute(&mut self, heads: Heads, scores: &[f32], item: usize, sources: &[u32]) {
        self.alpha.resize(sources.len() * heads.count, 0.0);
        self.derivatives.resize(sources.len() * heads.count, 0.0);
        self.reduction.resize(heads.count, 0.0);

        let target_scores = heads.group(scores, 2 * item + TARGET);
        let maxima = &mut self.reduction[..heads.count];
        maxima.fill(f32::MIN);
        let edges = self.alpha.chunks_exact_mut(heads.count).zip(self.derivatives.chunks_exact_mut(heads.count));
        for ((logits, derivatives), &source) in edges.zip(sources) {
            let source_scores = heads.group(scores, 2 * source as usize + SOURCE);
            for head in 0..heads.count {
                let score = source_scores[head] + target_scores[head];
                derivatives[head] = if score > 0.0 { 1.0 } else { NEGATIVE_SLOPE };
                logits[head] = derivatives[head] * score;
                maxima[head] = if logits[head] > maxima[head] { logits[head] } else { maxima[head] };
            }
        }
        softmax_over_edges(heads, &mut self.alpha, maxima);
    }
}

/// Takes the softmax of each head's `logits`, given their `maxima`, which it overwrites.
#[inline(always)]
fn softmax_over_edges(heads: Heads, logits: &mut [f32], maxima: &mut [f32]) {
    for edge in logits.chunks_exact_mut(heads.count) {
        for head in 0..heads.count {
            edge[head] -= maxima[head];
        }
    }
    rows::exp(logits);
    let sums = maxima;
    sums.fill(0.0);
    for edge in logits.chunks_exact(heads.count) {
        heads.add(sums, edge);
    }
    for edge in logits.chunks_exact_mut(heads.count) {
        for head in 0..heads.count {
            edge[head] /= sums[head];
        }
    }
}

/// What a thread reuses for item after item in the backward pass.
#[derive(Default)]
struct BackwardScratch {
    coefficients: Coefficients,
    /// `drop(α_ij)`.
    kept: Vec<f32>,
    /// `g_i · z_j`.
    dots: Vec<f32>,
    /// `Σ_k drop(α_ik) g_i · z_k`: one group.
    mean_dots: Vec<f32>,
}

/// For each edge, two groups of values: `drop(α)`, and the gradient of e.
struct EdgeTerms(Vec<f32>);

impl EdgeTerms {
    #[inline(always)]
    fn kept(&self, heads: Heads, edge: usize) -> &[f32] {
        heads.group(&self.0, 2 * edge)
    }

    #[inline(always)]
    fn score_gradient(&self, heads: Heads, edge: usize) -> &[f32] {
        heads.group(&self.0, 2 * edge + 1)
    }
}

/// One attention layer, on one input.
pub struct Attention<'a> {
    /// Row i lists the items that i gathers from. Its weights are not used.
    graph: &'a Sparse,
    input: ArrayView2<'a, f32>,
    /// `a_source` and `a_target`.
    vectors: ArrayView2<'a, f32>,
    heads: Heads,
    /// The dropout of α.
    mask: Option<Mask>,
}

impl<'a> Attention<'a> {
    pub fn new(
        graph: &'a Sparse,
        input: &'a Array2<f32>,
        vectors: &'a Array2<f32>,
        heads: usize,
        mask: Option<Mask>,
    ) -> Self {
        let heads = Heads { count: heads, size: input.ncols() / heads };
        Self { graph, input: input.view(), vectors: vectors.view(), heads, mask }
    }

    /// Computes as many leading rows as `output` has.
    pub fn forward(&self, output: &mut Array2<f32>) {
        let scores = self.item_scores();
        let items = parallel_rows(output).enumerate().with_min_len(ITEMS_PER_TASK);
        items.for_each_init(Coefficients::default, |coefficients, (item, output)| {
            specialized!(self.heads, |heads| {
                let sources = self.graph.columns(item);
                coefficients.compute(heads, &scores, item, sources);
                self.apply_dropout(item, &mut coefficients.alpha);
                output.fill(0.0);
                for (alpha, &source) in coefficients.alpha.chunks_exact(heads.count).zip(sources) {
                    heads.add_weighted(output, alpha, rows::row(self.input, source as usize));
                }
            });
        });
    }

    /// From the `gradient` g of the output, adds to those of the input and of the vectors.
    ///
    /// `reversed_edges` is the graph's transpose, in which each entry holds the index of its edge in the graph.
    pub fn backward(
        &self,
        gradient: ArrayView2<f32>,
        reversed_edges: &Sparse<u32>,
        input_gradient: &mut Array2<f32>,
        vectors_gradient: &mut Array2<f32>,
    ) {
        let edge_terms = self.edge_terms(gradient);
        let score_gradients = self.add_input_gradient(gradient, &edge_terms, reversed_edges, input_gradient);
        self.add_vectors_gradient(&score_gradients, vectors_gradient);
    }

    /// Two groups for each item: s and t.
    fn item_scores(&self) -> Vec<f32> {
        let mut scores = Array2::zeros((self.input.nrows(), 2 * self.heads.count));
        rows::for_each(&mut scores, |item, scores| {
            let input = rows::row(self.input, item);
            for (role, scores) in scores.chunks_mut(self.heads.count).enumerate() {
                specialized!(self.heads, |heads| heads.dot(scores, input, rows::row(self.vectors, role)));
            }
        });
        let (scores, _) = scores.into_raw_vec_and_offset();
        scores
    }

    #[inline(always)]
    fn apply_dropout(&self, item: usize, alpha: &mut [f32]) {
        if let Some(mask) = self.mask {
            mask.apply(item, 0, alpha);
        }
    }

    /// The terms of the edges into the items that have a row in `gradient`.
    fn edge_terms(&self, gradient: ArrayView2<f32>) -> EdgeTerms {
        let scores = self.item_scores();
        let targets = gradient.nrows();
        let terms_per_edge = 2 * self.heads.count;
        let edges = self.graph.span(targets - 1).end;
        let mut terms = vec![0.0; edges * terms_per_edge];

        let mut rest = terms.as_mut_slice();
        let mut terms_of_items = Vec::with_capacity(targets);
        for item in 0..targets {
            let (own, others) = rest.split_at_mut(self.graph.span(item).len() * terms_per_edge);
            terms_of_items.push(own);
            rest = others;
        }
        let items = terms_of_items.into_par_iter().enumerate().with_min_len(ITEMS_PER_TASK);
        items.for_each_init(BackwardScratch::default, |scratch, (item, terms)| {
            specialized!(self.heads, |heads| {
                scratch.coefficients.compute(heads, &scores, item, self.graph.columns(item));
                self.write_edge_terms(heads, item, rows::row(gradient, item), scratch, terms);
            });
        });
        EdgeTerms(terms)
    }

    /// Writes the terms of the edges into item i, whose coefficients `scratch` holds. The gradient of `e_ij` is
    /// `leaky_relu'(e_ij) (drop(α_ij) g_i · z_j - α_ij Σ_k drop(α_ik) g_i · z_k)`.
    #[inline(always)]
    fn write_edge_terms(
        &self,
        heads: Heads,
        item: usize,
        gradient: &[f32],
        scratch: &mut BackwardScratch,
        terms: &mut [f32],
    ) {
        let BackwardScratch { coefficients, kept, dots, mean_dots } = scratch;
        kept.clone_from(&coefficients.alpha);
        self.apply_dropout(item, kept);

        dots.resize(kept.len(), 0.0);
        mean_dots.clear();
        mean_dots.resize(heads.count, 0.0);
        let edges = dots.chunks_exact_mut(heads.count).zip(kept.chunks_exact(heads.count));
        for ((dots, kept), &source) in edges.zip(self.graph.columns(item)) {
            heads.dot(dots, gradient, rows::row(self.input, source as usize));
            for head in 0..heads.count {
                mean_dots[head] += kept[head] * dots[head];
            }
        }

        for (edge, terms) in terms.chunks_exact_mut(2 * heads.count).enumerate() {
            let alpha = heads.group(&coefficients.alpha, edge);
            let derivatives = heads.group(&coefficients.derivatives, edge);
            let kept = heads.group(kept, edge);
            let dots = heads.group(dots, edge);
            let (kept_term, score_gradient) = terms.split_at_mut(heads.count);
            kept_term.copy_from_slice(kept);
            for head in 0..heads.count {
                score_gradient[head] = derivatives[head] * (kept[head] * dots[head] - alpha[head] * mean_dots[head]);
            }
        }
    }

    /// Adds `Σ_i drop(α_ij) g_i + ∇s_j a_source + ∇t_j a_target` to row j of `input_gradient`, and returns each item's
    /// gradients ∇s and ∇t. An item gathers these sums from its edges, so that no two threads write to one row.
    fn add_input_gradient(
        &self,
        gradient: ArrayView2<f32>,
        edge_terms: &EdgeTerms,
        reversed_edges: &Sparse<u32>,
        input_gradient: &mut Array2<f32>,
    ) -> Array2<f32> {
        let targets = gradient.nrows();
        let mut score_gradients = Array2::zeros((self.input.nrows(), 2 * self.heads.count));
        let items = parallel_rows(input_gradient).zip(parallel_rows(&mut score_gradients)).enumerate();
        items.with_min_len(ITEMS_PER_TASK).for_each(|(item, (sum, score_gradients))| {
            specialized!(self.heads, |heads| {
                let (as_source, as_target) = score_gradients.split_at_mut(heads.count);
                let outgoing = reversed_edges.row(item).take_while(|&(target, _)| (target as usize) < targets);
                for (target, edge) in outgoing {
                    heads.add_weighted(
                        sum,
                        edge_terms.kept(heads, edge as usize),
                        rows::row(gradient, target as usize),
                    );
                    heads.add(as_source, edge_terms.score_gradient(heads, edge as usize));
                }
                if item < targets {
                    for edge in self.graph.span(item) {
                        heads.add(as_target, edge_terms.score_gradient(heads, edge));
                    }
                }
                heads.add_weighted(sum, as_source, rows::row(self.vectors, SOURCE));
                heads.add_weighted(sum, as_target, rows::row(self.vectors, TARGET));
            });
        });
        score_gradients
    }

    /// Adds `Σ_j ∇s_j z_j` to the gradient of `a_source`, and `Σ_j ∇t_j z_j` to that of `a_target`.
    fn add_vectors_gradient(&self, score_gradients: &Array2<f32>, vectors_gradient: &mut Array2<f32>) {
        for role in [SOURCE, TARGET] {
            let sum = vectors_gradient.row_mut(role).into_slice().expect("standard layout");
            specialized!(self.heads, |heads| {
                for item in 0..self.input.nrows() {
                    let score_gradient = heads.group(rows::row(score_gradients, item), role);
                    heads.add_weighted(sum, score_gradient, rows::row(self.input, item));
                }
            });
        }
    }
}

fn parallel_rows(matrix: &mut Array2<f32>) -> rayon::slice::ChunksMut<'_, f32> {
    let width = matrix.ncols();
    matrix.as_slice_mut().expect("standard layout").par_chunks_mut(width)
}
