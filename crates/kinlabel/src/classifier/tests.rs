//! The baselines against GraphLearning and scikit-learn, whose results `tests/fixtures/make_baselines.py` stored.

use itertools::Itertools;
use ndarray::{Array2, Axis};
use safetensors::SafeTensors;

use super::{BaselineParams, baselines, logistic};
use crate::Run;
use crate::data::{Labels, RankedLists, Sparse};

/// A matrix of `f32` from the bytes of a safetensors file.
pub fn stored_matrix(file: &[u8], name: &str) -> Array2<f32> {
    let tensors = SafeTensors::deserialize(file).unwrap();
    let tensor = tensors.tensor(name).unwrap();
    let values = tensor.data().as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
    Array2::from_shape_vec((tensor.shape()[0], tensor.shape()[1]), values).unwrap()
}

/// Labels from class numbers, with -1 for an unlabelled item.
pub fn numbered_labels(classes: &Array2<f32>) -> Labels {
    let names = classes.iter().map(|&class| (class >= 0.0).then(|| class.to_string())).collect_vec();
    Labels::new(&names).unwrap()
}

#[track_caller]
pub fn assert_close(ours: &Array2<f32>, expected: &Array2<f32>, tolerance: f32, what: &str) {
    assert_eq!(ours.dim(), expected.dim(), "the shape of {what}");
    assert!(ours.iter().all(|value| value.is_finite()), "{what} is not finite");
    let worst = (ours - expected).abs().into_iter().fold(0.0, f32::max);
    assert!(worst < tolerance, "{what} is off by {worst}");
}

fn reference(name: &str) -> Array2<f32> {
    stored_matrix(include_bytes!("../../tests/fixtures/baselines.safetensors"), name)
}

#[track_caller]
fn assert_equals_reference(ours: &Array2<f32>, name: &str, tolerance: f32) {
    assert_close(ours, &reference(name), tolerance, name);
}

fn labels() -> Labels {
    numbered_labels(&reference("labels"))
}

/// Our graph of the neighbours that GraphLearning found.
fn graph() -> Sparse {
    let neighbors = reference("neighbors");
    let lists = RankedLists::new(neighbors.iter().map(|&item| item as u32).collect(), neighbors.ncols()).unwrap();
    baselines::gaussian_graph(&lists, reference("distances").as_slice().unwrap())
}

fn fit_logistic(labels: &Labels, inverse_penalty: f32) -> Array2<f32> {
    let task = Run::default().task("train", logistic::MOST_STEPS);
    logistic::probabilities(reference("points").view(), labels, inverse_penalty, &task).unwrap()
}

#[test]
fn the_gaussian_graph_equals_graphlearnings() {
    let graph = graph();
    let mut weights = Array2::zeros((graph.rows(), graph.rows()));
    for (row, column, weight) in graph.entries() {
        weights[[row as usize, column as usize]] += weight;
    }
    assert_equals_reference(&weights, "weights", 1e-6);
}

#[test]
fn label_spreading_equals_scikit_learns() {
    // After a few steps the scores are far from their limit, so that a step too many or too few shows.
    for steps in [5, 40] {
        let params = BaselineParams { spreading_steps: steps, ..BaselineParams::default() };
        let ours = baselines::spreading(&graph(), reference("points").view(), &labels(), &params);
        assert_equals_reference(&ours, &format!("spreading.{steps}"), 1e-5);
    }
}

#[test]
fn poisson_scores_equal_graphlearnings_step_for_step() {
    for steps in [5, 100] {
        let ours = baselines::poisson_scores(&graph(), &labels(), steps);
        assert_equals_reference(&ours, &format!("poisson.{steps}"), 1e-5);
    }
}

#[test]
fn poisson_scores_converge_to_graphlearnings_conjugate_gradient_solution() {
    let ours = baselines::poisson_scores(&graph(), &labels(), 1000);
    assert_equals_reference(&ours, "poisson.solution", 1e-4);
}

/// GraphLearning stops at the scores, so the step to probabilities is written out here.
#[test]
fn poisson_probabilities_are_a_softmax_of_graphlearnings_scores() {
    let row_sums = |matrix: &Array2<f32>| matrix.sum_axis(Axis(1)).insert_axis(Axis(1));
    let scores = reference("poisson.100");
    let directions = &scores / row_sums(&scores.pow2()).sqrt();
    let powers = (5.0 * directions).exp();
    let expected = &powers / row_sums(&powers);

    let ours = baselines::poisson(&graph(), reference("points").view(), &labels(), &BaselineParams::default());
    assert_close(&ours, &expected, 1e-4, "the probabilities");
}

#[test]
fn items_that_no_label_reaches_get_the_nearest_centroid() {
    // Two pairs, of which only the first is labelled.
    let points = ndarray::array![[1.0, 0.0], [0.0, 1.0], [0.8, 0.6], [0.6, 0.8]];
    let labels = Labels::new(&[Some("a"), Some("b"), None, None]).unwrap();
    let lists = RankedLists::new(vec![0, 1, 1, 0, 2, 3, 3, 2], 2).unwrap();
    let graph = baselines::gaussian_graph(&lists, &[0.0, 1.0].repeat(4));
    // The cosines differ by 0.2, and the inverse temperature is 20.
    let nearer = 1.0 / (1.0 + (-4.0f32).exp());
    let expected = ndarray::array![[nearer, 1.0 - nearer], [1.0 - nearer, nearer]];

    for method in [baselines::spreading, baselines::poisson] {
        let ours = method(&graph, points.view(), &labels, &BaselineParams::default());
        assert_close(&ours.select(Axis(0), &[2, 3]), &expected, 1e-6, "the unreached pair");
    }
}

/// The reference is the exact minimum. Ours stops at scikit-learn's default tolerance, which under the weak penalty
/// leaves both 0.011 away.
#[test]
fn logistic_regression_equals_scikit_learns() {
    assert_equals_reference(&fit_logistic(&labels(), 1.0), "logistic.1", 5e-4);
    assert_equals_reference(&fit_logistic(&labels(), 100.0), "logistic.100", 2e-2);
}

#[test]
fn logistic_regression_of_two_classes_equals_scikit_learns_with_twice_the_c() {
    let labels = numbered_labels(&reference("two_labels"));
    assert_equals_reference(&fit_logistic(&labels, 1.0), "two_classes.logistic.2", 5e-4);
}
