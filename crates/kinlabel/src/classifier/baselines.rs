//! The simple methods that any other must beat: the nearest centroid, label spreading and Poisson learning.
//!
//! In the equations, Y has a one-hot row for each labelled item and zeros elsewhere, W is the [`gaussian_graph`], and D
//! is the diagonal matrix of W's row sums.

use itertools::Itertools;
use kinlabel_kernels::{dense, rows, sparse};
use ndarray::{Array2, ArrayView2, Axis};

use super::params::BaselineParams;
use crate::data::{Labels, RankedLists, Sparse};

/// The inverse temperature of the softmax over cosines, and over other scores of that size.
const INVERSE_TEMPERATURE: f32 = 20.0;
/// Added to each probability, because subnormal numbers would slow every later product.
const MIN_PROBABILITY: f32 = 1e-20;
/// The 4 in the Gaussian weight `exp(-4 d² / d_k²)`, as in GraphLearning's `weightmatrix.knn`.
const GAUSSIAN_DECAY: f32 = 4.0;
/// Stands in for `d_k` where all of an item's neighbours are copies of it.
const MIN_BANDWIDTH: f32 = 1e-15;
/// Stands in for the degree of an item without neighbours.
const MIN_DEGREE: f32 = 1e-3;
/// The length of each item's Poisson scores when they enter [`soften`].
const POISSON_SCORE_LENGTH: f32 = 0.25;

/// The matrix Y.
pub fn one_hot(labels: &Labels) -> Array2<f32> {
    let mut targets = Array2::zeros((labels.items(), labels.classes().len()));
    for (item, class) in labels.labelled() {
        targets[[item, class]] = 1.0;
    }
    targets
}

/// Turns each row of scores into probabilities: `softmax(β scores)`, with β the inverse temperature.
pub fn softmax_of_scores(mut scores: Array2<f32>) -> Array2<f32> {
    rows::for_each(&mut scores, |_, row| {
        for score in row.iter_mut() {
            *score *= INVERSE_TEMPERATURE;
        }
        rows::softmax(row);
        for probability in row {
            *probability += MIN_PROBABILITY;
        }
    });
    scores
}

/// A row for each class: the mean of its labelled points.
pub fn class_means(points: ArrayView2<f32>, labels: &Labels) -> Array2<f32> {
    let members = labels.members();
    let mut means = Array2::zeros((labels.classes().len(), points.ncols()));
    for (item, class) in labels.labelled() {
        let weight = 1.0 / members[class].len() as f32;
        means.row_mut(class).scaled_add(weight, &points.row(item));
    }
    means
}

/// The nearest centroid: probabilities from the cosine of each point with each class mean. `points` have unit length.
pub fn centroid(points: ArrayView2<f32>, labels: &Labels) -> Array2<f32> {
    let means = class_means(points, labels);
    let directions = rows::mapped(means.view(), rows::normalize);
    let cosines = dense::product(points, directions.t());
    softmax_of_scores(cosines)
}

/// The k-nearest-neighbour graph `W = (A + Aᵀ) / 2`, where `A_ij = exp(-4 d_ij² / d_k²)` if i lists j.
///
/// `d_k` is the distance from i to the farthest in its list, and `distances` has one value for each entry of `lists`.
/// Two items that list each other get two entries each way, which every product and row sum adds up.
pub fn gaussian_graph(lists: &RankedLists, distances: &[f32]) -> Sparse {
    let lists_with_distances = lists.rows().zip(distances.chunks(lists.depth()));
    let entries = lists_with_distances.flat_map(|(list, distances)| gaussian_entries(list, distances));
    Sparse::from_entries(lists.items(), entries)
}

/// What one item's list adds to W: half of each weight in its own row, and half in its neighbour's.
fn gaussian_entries(list: &[u32], distances: &[f32]) -> impl Iterator<Item = (u32, u32, f32)> + Clone {
    let item = list[0];
    let bandwidth = distances.iter().copied().fold(MIN_BANDWIDTH, f32::max);
    let neighbors = list.iter().zip(distances).skip(1);
    neighbors.flat_map(move |(&neighbor, &distance)| {
        let weight = 0.5 * (-GAUSSIAN_DECAY * (distance / bandwidth).powi(2)).exp();
        [(item, neighbor, weight), (neighbor, item, weight)]
    })
}

/// Label spreading (Zhou et al., 2003): steps of `F ← α D^-½ W D^-½ F + (1 - α) Y`, from `F = Y`.
///
/// Each row of F, scaled to sum to 1, is an item's probabilities.
pub fn spreading(graph: &Sparse, points: ArrayView2<f32>, labels: &Labels, params: &BaselineParams) -> Array2<f32> {
    let operator = graph.symmetrically_normalized();
    let mut scores = sparse::diffuse(&operator, one_hot(labels).view(), params.spreading_alpha, params.spreading_steps);
    rows::for_each(&mut scores, |_, row| {
        let total = row.iter().sum::<f32>().max(f32::MIN_POSITIVE);
        for score in row {
            *score /= total;
        }
    });
    // A row now sums to 1, unless all of it was zero or too small to scale.
    let unreached = scores.outer_iter().positions(|row| row.sum() < 0.5).collect_vec();
    fall_back_on_centroid(&mut scores, &unreached, points, labels);
    scores
}

/// Poisson learning (Calder et al., 2020) without class priors: probabilities from the [`poisson_scores`].
pub fn poisson(graph: &Sparse, points: ArrayView2<f32>, labels: &Labels, params: &BaselineParams) -> Array2<f32> {
    let mut scores = poisson_scores(graph, labels, params.poisson_steps);
    let unreached = scores.outer_iter().positions(|row| row.iter().all(|&score| score == 0.0)).collect_vec();
    // The scores shrink with the distance from the labels, so only their direction is used.
    rows::for_each(&mut scores, |_, row| {
        rows::normalize(row);
        for score in row {
            *score *= POISSON_SCORE_LENGTH;
        }
    });
    let mut probabilities = softmax_of_scores(scores);
    fall_back_on_centroid(&mut probabilities, &unreached, points, labels);
    probabilities
}

/// Approaches the solution of the Poisson equation `(D - W) U = B` by Jacobi steps `U ← D⁻¹ W U + D⁻¹ B`, from `U = 0`.
pub fn poisson_scores(graph: &Sparse, labels: &Labels, steps: usize) -> Array2<f32> {
    let sources = poisson_sources(graph, labels);
    let random_walk = graph.row_normalized();
    // The first step gives the sources themselves.
    let mut scores = sources.clone();
    let mut next = sources.clone();
    for _ in 1..steps {
        sparse::multiply_add(&random_walk, 1.0, scores.view(), Some((sources.view(), 1.0)), next.view_mut());
        std::mem::swap(&mut scores, &mut next);
    }
    scores
}

/// `D⁻¹ B`, where B is Y with the mean of the labelled rows taken from each of them.
fn poisson_sources(graph: &Sparse, labels: &Labels) -> Array2<f32> {
    let degrees = graph.row_sums();
    let mut sources = one_hot(labels);
    let mean_label = sources.sum_axis(Axis(0)) / labels.labelled().count() as f32;
    for (item, _) in labels.labelled() {
        let mut source = sources.row_mut(item);
        source -= &mean_label;
        source /= degrees[item].max(MIN_DEGREE);
    }
    sources
}

/// Gives the items that no label reaches in the graph the probabilities of the nearest [`centroid`].
fn fall_back_on_centroid(
    probabilities: &mut Array2<f32>,
    unreached: &[usize],
    points: ArrayView2<f32>,
    labels: &Labels,
) {
    if unreached.is_empty() {
        return;
    }
    let fallback = centroid(points, labels);
    for &item in unreached {
        probabilities.row_mut(item).assign(&fallback.row(item));
    }
}
