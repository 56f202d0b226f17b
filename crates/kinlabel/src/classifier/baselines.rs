//! The simple methods that any other must beat.

use itertools::Itertools;
use ndarray::{Array2, ArrayView2, Axis};

use super::BaselineParams;
use crate::data::{Labels, RankedLists, Sparse};
use kinlabel_kernels::{dense, rows, sparse};

/// Turns cosines, and other scores of that size, into probabilities.
const SHARPNESS: f32 = 20.0;

pub fn one_hot(labels: &Labels) -> Array2<f32> {
    let mut targets = Array2::zeros((labels.items(), labels.classes().len()));
    labels.labelled().for_each(|place| targets[place] = 1.0);
    targets
}

pub fn soften(mut scores: Array2<f32>) -> Array2<f32> {
    rows::for_each(&mut scores, |_, row| {
        row.iter_mut().for_each(|score| *score *= SHARPNESS);
        rows::softmax(row);
        // Subnormal numbers would slow every later product.
        row.iter_mut().for_each(|value| *value += 1e-20);
    });
    scores
}

pub fn class_means(points: ArrayView2<f32>, labels: &Labels) -> Array2<f32> {
    let (mut means, members) = (Array2::zeros((labels.classes().len(), points.ncols())), labels.members());
    labels.labelled().for_each(|(item, class)| {
        means.row_mut(class).scaled_add(1.0 / members[class].len() as f32, &points.row(item))
    });
    means
}

/// By the cosine of each row of unit length with the mean of each class.
pub fn centroid(points: ArrayView2<f32>, labels: &Labels) -> Array2<f32> {
    soften(dense::product(points, rows::mapped(class_means(points, labels).view(), rows::normalize).t()))
}

/// Links each item to its listed neighbours with weight `exp(-4 d^2 / d_k^2)`, averaged with the transpose.
pub fn gaussian_graph(lists: &RankedLists, distances: &[f32]) -> Sparse {
    let edges = lists.rows().zip(distances.chunks(lists.depth())).flat_map(|(list, distances)| {
        let farthest = distances.iter().copied().fold(1e-15, f32::max);
        let weight = move |distance: f32| 0.5 * (-4.0 * (distance / farthest).powi(2)).exp();
        list.iter().zip(distances).skip(1).flat_map(move |(&other, &distance)| {
            [(list[0], other, weight(distance)), (other, list[0], weight(distance))]
        })
    });
    Sparse::from_entries(lists.items(), edges)
}

/// Label spreading (Zhou et al., 2003).
pub fn spreading(graph: &Sparse, points: ArrayView2<f32>, labels: &Labels, params: &BaselineParams) -> Array2<f32> {
    let mut scores = sparse::diffuse(
        &graph.symmetrically_normalized(),
        one_hot(labels).view(),
        params.spreading_alpha,
        params.spreading_steps,
    );
    rows::for_each(&mut scores, |_, row| {
        let total = row.iter().sum::<f32>().max(f32::MIN_POSITIVE);
        row.iter_mut().for_each(|score| *score /= total);
    });
    let unreached = scores.rows().into_iter().map(|row| row.sum() < 0.5).collect_vec();
    judge_on_features(scores, &unreached, points, labels)
}

/// Poisson learning (Calder et al., 2020), by Jacobi steps and without class priors.
pub fn poisson(graph: &Sparse, points: ArrayView2<f32>, labels: &Labels, params: &BaselineParams) -> Array2<f32> {
    let mut scores = poisson_scores(graph, labels, params.poisson_steps);
    let unreached = scores.rows().into_iter().map(|row| row.iter().all(|&score| score == 0.0)).collect_vec();
    rows::for_each(&mut scores, |_, row| {
        rows::normalize(row);
        row.iter_mut().for_each(|score| *score /= 4.0);
    });
    judge_on_features(soften(scores), &unreached, points, labels)
}

pub fn poisson_scores(graph: &Sparse, labels: &Labels, steps: usize) -> Array2<f32> {
    let (mut sources, degrees, averaging) = (one_hot(labels), graph.row_sums(), graph.averaging());
    let shares = sources.sum_axis(Axis(0)) / labels.labelled().count() as f32;
    for (item, _) in labels.labelled() {
        sources
            .row_mut(item)
            .zip_mut_with(&shares, |source, share| *source = (*source - share) / degrees[item].max(1e-3));
    }
    let (mut scores, mut next) = (sources.clone(), sources.clone());
    for _ in 1..steps {
        sparse::multiply_add(&averaging, 1.0, scores.view(), Some((sources.view(), 1.0)), next.view_mut());
        std::mem::swap(&mut scores, &mut next);
    }
    scores
}

/// Gives the items that no label reaches the probabilities of the nearest centroid.
fn judge_on_features(
    mut probabilities: Array2<f32>,
    unreached: &[bool],
    points: ArrayView2<f32>,
    labels: &Labels,
) -> Array2<f32> {
    if unreached.contains(&true) {
        let fallback = centroid(points, labels);
        unreached
            .iter()
            .positions(|&lost| lost)
            .for_each(|item| probabilities.row_mut(item).assign(&fallback.row(item)));
    }
    probabilities
}
