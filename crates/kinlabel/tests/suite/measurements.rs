//! Features whose columns have units of their own, or whose classes differ in size.

use kinlabel::{Features, Job, Model};
use ndarray::Array2;

use crate::common::{accuracy, classify, clusters, first_labels};

const ITEMS: usize = 240;
const CLASSES: usize = 3;

/// The clusters of one seed, with each value changed by a function of its item, its column and itself.
fn changed(centres: usize, seed: u64, change: impl Fn(usize, usize, f32) -> f32) -> Features<'static> {
    let values = clusters(ITEMS, centres, 0.5, seed);
    let changed = |(item, column): (usize, usize)| change(item, column, values.row(item)[column]);
    Features::from_array(Array2::from_shape_fn(values.view().dim(), changed)).unwrap()
}

fn is_standardised(features: &Features) -> bool {
    let notices = classify(&Job::default(), features, &first_labels(features.items(), CLASSES, 9)).summary.notices;
    notices.iter().any(|notice| notice.contains("measurements"))
}

/// Both the fit on one seed's features, and its saved model on another's, must be right.
#[track_caller]
fn assert_learnt(features: impl Fn(u64) -> Features<'static>) {
    let found = classify(&Job::default(), &features(1), &first_labels(ITEMS, CLASSES, 12));
    let bytes = found.model.to_bytes();
    let (new, _) = Job::default().predict(&Model::from_bytes(&bytes).unwrap(), &features(2).into(), None).unwrap();
    let accuracies = [accuracy(&found.predictions, CLASSES), accuracy(&new, CLASSES)];
    assert!(accuracies.iter().all(|&accuracy| accuracy > 0.95), "{accuracies:?}");
}

/// From 0 to 1, and unrelated to the item's class.
fn noise(item: usize, seed: u64) -> f32 {
    fastrand::Rng::with_seed(1000 * seed + item as u64).f32()
}

#[test]
fn a_column_in_large_units_does_not_drown_the_others() {
    let with_area = |seed| {
        changed(CLASSES, seed, |item, column, value| if column == 5 { 1e6 * noise(item, seed) } else { 1e-3 * value })
    };
    assert_learnt(with_area);
    assert_learnt(|seed| {
        Features::from_array(with_area(seed).view().slice(ndarray::s![.., ..12]).into_owned()).unwrap()
    });
    assert!(is_standardised(&with_area(1)));
}

#[test]
fn classes_that_differ_only_in_size_are_told_apart() {
    assert_learnt(|seed| changed(1, seed, |item, _, value| (1 + item % CLASSES) as f32 * (10.0 + value)));
    // Two of the classes have one shape, and the third another.
    let shape = |item: usize, column: usize| if item % CLASSES == 2 && column < 12 { 1.0 } else { 10.0 };
    let size = |item: usize| if item % CLASSES == 1 { 2.0 } else { 1.0 };
    assert_learnt(|seed| changed(1, seed, |item, column, value| size(item) * (shape(item, column) + value)));
}

#[test]
fn embeddings_are_not_standardised() {
    assert!(!is_standardised(&changed(CLASSES, 1, |_, _, value| value)));
    let of_any_length = changed(CLASSES, 1, |item, _, value| value * (4.0 * noise(item, 1)).exp());
    assert!(!is_standardised(&of_any_length));
    let components = changed(1, 1, |item, column, _| (noise(item, column as u64) - 0.5) / (1 + column) as f32);
    assert!(!is_standardised(&components));
    let activation = |(item, column)| (noise(item, column as u64) - 0.7).max(0.0) / (1 + column % 20) as f32;
    assert!(!is_standardised(&Features::from_array(Array2::from_shape_fn((ITEMS, 256), activation)).unwrap()));
}
