//! How well each class's name fits each row: their cosine, less the name's bias, averaged over the row's neighbours.
//!
//! Some names fit every picture of a collection better than others do. Nothing says how much of that is bias, and how
//! much a common class. So two steps each take off a part, and a class that is rare or absent gains little.

use std::sync::Arc;

use kinlabel_kernels::{dense, factor, random, rows, sparse};
use ndarray::{Array1, Array2, ArrayView2, Axis};

use super::prompts;
use crate::data::{Features, Prior, Sparse};

/// The rows from which the biases are taken.
const SAMPLE: usize = 8192;
/// The weight of the neighbours in each step of the averaging.
const SMOOTHING: f32 = 0.5;
const SMOOTHING_STEPS: usize = 10;
/// From 0 to 1, how far the classes are drawn towards equal shares.
const BALANCE: f32 = 0.6;
/// The error shrinks by the factor [`BALANCE`] in each step.
const BALANCING_STEPS: usize = 20;
const TINY: f32 = 1e-12;

/// L: a row for each row, and a column for each class. Cloning is cheap.
#[derive(Clone)]
pub struct NameScores(Arc<Array2<f32>>);

/// The cosine of each picture to each class or phrase. `texts` has the features of their [`prompts`] in turn.
pub fn cosines(pictures: &Features, texts: ArrayView2<f32>) -> Array2<f32> {
    let shape = (texts.nrows() / prompts::EACH, prompts::EACH, texts.ncols());
    let sums =
        rows::mapped(texts, rows::normalize).into_shape_with_order(shape).expect("whole groups").sum_axis(Axis(1));
    let mut cosines = dense::product(pictures.view(), rows::mapped(sums.view(), rows::normalize).t());
    rows::for_each(&mut cosines, |row, values| {
        let length = rows::dot(pictures.row(row), pictures.row(row)).sqrt().max(TINY);
        values.iter_mut().for_each(|value| *value /= length);
    });
    cosines
}

impl NameScores {
    /// About the factor by which SigLIP itself turns cosines into log-odds.
    pub const OWN_INVERSE_TEMPERATURE: f32 = 100.0;

    /// `averaging` takes the mean of a row's neighbours.
    pub fn new(cosines: Array2<f32>, averaging: &Sparse) -> Self {
        let sample = random::sample(cosines.nrows(), SAMPLE);
        let centred = &cosines - &bias_in_means(cosines.select(Axis(0), &sample));
        let smoothed = sparse::diffuse(averaging, centred.view(), SMOOTHING, SMOOTHING_STEPS);
        let bias = bias_in_shares(smoothed.select(Axis(0), &sample).view());
        Self(Arc::new(smoothed - &bias))
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        Self(Arc::new(self.0.select(Axis(0), rows).as_standard_layout().into_owned()))
    }

    /// `softmax(b L)` for one row.
    pub fn probabilities(&self, row: usize, inverse_temperature: f32) -> Vec<f32> {
        let mut values = rows::row(&*self.0, row).to_vec();
        tempered_softmax(&mut values, inverse_temperature);
        values
    }

    /// `softmax(b L)` for every row.
    pub fn prior(&self, inverse_temperature: f32) -> Prior {
        Prior::of_probabilities(rows::mapped(self.0.view(), |values| tempered_softmax(values, inverse_temperature)))
    }
}

fn tempered_softmax(values: &mut [f32], inverse_temperature: f32) {
    values.iter_mut().for_each(|value| *value *= inverse_temperature);
    rows::softmax(values);
}

/// Each name's mean cosine, times the share of all variance that lies between those means. Names that hardly tell
/// pictures apart lose their whole mean, and names that do so well lose little of it.
fn bias_in_means(mut cosines: Array2<f32>) -> Array1<f32> {
    rows::for_each(&mut cosines, |_, values| {
        let mean = values.iter().sum::<f32>() / values.len() as f32;
        values.iter_mut().for_each(|value| *value -= mean);
    });
    let means = factor::mean_row(cosines.view());
    let between = means.pow2().mean().unwrap_or_default();
    let total = cosines.pow2().mean().unwrap_or_default();
    means * (between / (total + TINY))
}

/// The biases of unbalanced optimal transport (Chizat et al., 2018), by Sinkhorn's iteration. They take a part of the
/// logarithm of each class's share off its log-odds.
fn bias_in_shares(scores: ArrayView2<f32>) -> Array1<f32> {
    let scale = NameScores::OWN_INVERSE_TEMPERATURE;
    let classes = scores.ncols() as f32;
    let mut bias = Array1::zeros(scores.ncols());
    for _ in 0..BALANCING_STEPS {
        let probabilities = rows::mapped((&scores - &bias).view(), |values| tempered_softmax(values, scale));
        let excess = factor::mean_row(probabilities.view()).mapv(|share| (classes * share + TINY).ln() / scale);
        bias = (bias + excess) * BALANCE;
    }
    bias
}

#[cfg(test)]
pub(super) mod tests {
    use kinlabel_kernels::random_matrix;

    use super::*;

    /// The scores where the name of each row's class has a cosine that is higher by `signal`.
    pub fn scores(class_of: &[usize], biases: &[f32], signal: f32) -> NameScores {
        let mut cosines = random_matrix(class_of.len(), biases.len(), 1) * signal / 4.0 + ndarray::aview1(biases);
        for (row, &class) in class_of.iter().enumerate() {
            cosines[[row, class]] += signal;
        }
        let itself = (0..class_of.len() as u32).map(|row| (row, row, 1.0));
        NameScores::new(cosines, &Sparse::from_entries(class_of.len(), itself))
    }

    fn best_classes(scores: &NameScores) -> Vec<usize> {
        scores.0.rows().into_iter().map(|row| rows::argmax(row.as_slice().unwrap())).collect()
    }

    #[test]
    fn a_name_that_fits_everything_does_not_take_everything() {
        let classes: Vec<usize> = (0..90).map(|row| row % 3).collect();
        assert_eq!(best_classes(&scores(&classes, &[0.15, 0.1, 0.1], 0.01)), classes);
    }

    #[test]
    fn rare_and_absent_classes_are_not_filled_up() {
        let classes: Vec<usize> = (0..100).map(|row| [0, 0, 0, 0, 0, 0, 1, 1, 1, 2][row % 10]).collect();
        let found = best_classes(&scores(&classes, &[0.1; 4], 0.08));
        // Equal shares would move at least 40 of the rows.
        assert!(found.iter().zip(&classes).filter(|(found, class)| found != class).count() <= 3, "{found:?}");
    }
}
