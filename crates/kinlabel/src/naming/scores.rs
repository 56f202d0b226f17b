//! How well each class's name fits each row: their cosine, less the name's bias, averaged over the row's neighbours.
//!
//! Some names fit every picture of a collection better than others do. Nothing says how much of that is bias, and how
//! much a common class. So the bias is limited, the more tightly the more one name prevails.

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
/// The largest bias, as a cosine, in a collection where all names fit equally often.
const LARGEST_BIAS: f32 = 0.03;
/// The names' confidence has its inverse temperature multiplied by the first number, plus the second times their
/// consistency. Names that fit neighbours differently are mostly noise.
const SHARPENING: [f32; 2] = [0.3, 1.6];
/// The weight of the reading that a name which takes everything is a common class.
const WEIGHT_OF_COMMON: f32 = 0.25;
const TINY: f32 = 1e-12;

/// L: a row for each row, and a column for each class. Cloning is cheap.
#[derive(Clone)]
pub struct NameScores {
    scores: Arc<Array2<f32>>,
    /// How much more each name would lose if its bias had no limit.
    doubt: Array1<f32>,
    /// How often neighbours are best fitted by the same name, on a scale from chance to always.
    consistency: f32,
}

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
        let of_sample = cosines.select(Axis(0), &sample);
        let limit = LARGEST_BIAS * at_own_temperature(of_sample.view()).evenness().powi(2);
        let of_means = bias_in_means(of_sample);

        let smoothed = sparse::diffuse(averaging, cosines.view(), SMOOTHING, SMOOTHING_STEPS);
        let of_sample = smoothed.select(Axis(0), &sample);
        let [limited, unlimited] = [limit, f32::INFINITY].map(|limit| bias(of_sample.view(), &of_means, limit));
        Self {
            scores: Arc::new(smoothed - &limited),
            doubt: unlimited - limited,
            consistency: consistency(&cosines, &sample, averaging),
        }
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        Self { scores: Arc::new(self.scores.select(Axis(0), rows).as_standard_layout().into_owned()), ..self.clone() }
    }

    /// `softmax(b L)` for one row.
    pub fn probabilities(&self, row: usize, inverse_temperature: f32) -> Vec<f32> {
        let mut values = rows::row(&*self.scores, row).to_vec();
        tempered_softmax(&mut values, inverse_temperature);
        values
    }

    /// How sure the names are of a row's class. A name that takes everything may be a common class or a bias, so this
    /// is a weighted geometric mean of the probabilities under both readings.
    pub fn confidence(&self, row: usize, class: usize, inverse_temperature: f32) -> f32 {
        let inverse_temperature = inverse_temperature * (SHARPENING[0] + SHARPENING[1] * self.consistency);
        let mut if_all_is_bias = (&self.scores.row(row) - &self.doubt).to_vec();
        tempered_softmax(&mut if_all_is_bias, inverse_temperature);
        let if_common = self.probabilities(row, inverse_temperature)[class];
        if_common.powf(WEIGHT_OF_COMMON) * if_all_is_bias[class].powf(1.0 - WEIGHT_OF_COMMON)
    }

    /// `softmax(b L)` for every row.
    pub fn prior(&self, inverse_temperature: f32) -> Prior {
        prior_of(self.scores.view(), inverse_temperature)
    }
}

/// Cohen's kappa between the best names of the rows in the `sample` and those of their neighbours.
fn consistency(cosines: &Array2<f32>, sample: &[usize], averaging: &Sparse) -> f32 {
    let means = factor::mean_row(cosines.select(Axis(0), sample).view());
    let best_name = |row: usize| rows::argmax(&(&cosines.row(row) - &means).to_vec());
    let mut shares = Array1::<f32>::zeros(cosines.ncols());
    let mut agreement = 0.0;
    for &row in sample {
        let own = best_name(row);
        let agreeing = averaging.row(row).filter(|&(other, _)| best_name(other as usize) == own);
        agreement += agreeing.map(|(_, weight)| weight).sum::<f32>() / sample.len() as f32;
        shares[own] += 1.0 / sample.len() as f32;
    }
    let by_chance = shares.pow2().sum();
    ((agreement - by_chance) / (1.0 - by_chance + TINY)).clamp(0.0, 1.0)
}

fn prior_of(scores: ArrayView2<f32>, inverse_temperature: f32) -> Prior {
    Prior::of_probabilities(rows::mapped(scores, |values| tempered_softmax(values, inverse_temperature)))
}

fn at_own_temperature(scores: ArrayView2<f32>) -> Prior {
    prior_of(scores, NameScores::OWN_INVERSE_TEMPERATURE)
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

/// Adds to the bias `of_means` that of unbalanced optimal transport (Chizat et al., 2018), by Sinkhorn's iteration.
/// That takes a part of the logarithm of each class's share off its log-odds.
fn bias(scores: ArrayView2<f32>, of_means: &Array1<f32>, limit: f32) -> Array1<f32> {
    let classes = scores.ncols() as f32;
    let total = |of_shares: &Array1<f32>| (of_means + of_shares).clamp(-limit, limit);
    let mut of_shares = Array1::zeros(scores.ncols());
    for _ in 0..BALANCING_STEPS {
        let shares = at_own_temperature((&scores - &total(&of_shares)).view()).shares();
        let excess = shares.mapv(|share| (classes * share + TINY).ln() / NameScores::OWN_INVERSE_TEMPERATURE);
        of_shares = (of_shares + excess) * BALANCE;
    }
    total(&of_shares)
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
        scores.scores.rows().into_iter().map(|row| rows::argmax(row.as_slice().unwrap())).collect()
    }

    #[test]
    fn a_name_that_fits_everything_a_little_better_does_not_take_everything() {
        let classes: Vec<usize> = (0..90).map(|row| row % 3).collect();
        assert_eq!(best_classes(&scores(&classes, &[0.112, 0.1, 0.1], 0.01)), classes);
    }

    #[test]
    fn a_class_that_fills_the_collection_keeps_it_but_is_less_sure() {
        for rows in [1, 50] {
            let scores = scores(&vec![2; rows], &[0.1; 5], 0.05);
            assert_eq!(best_classes(&scores), vec![2; rows]);
            assert!(scores.probabilities(0, 100.0)[2] > 0.9 && scores.confidence(0, 2, 100.0) < 0.7);
        }
    }

    #[test]
    fn rare_and_absent_classes_are_not_filled_up() {
        let classes: Vec<usize> = (0..100).map(|row| [0, 0, 0, 0, 0, 0, 1, 1, 1, 2][row % 10]).collect();
        let found = best_classes(&scores(&classes, &[0.1; 4], 0.08));
        // Equal shares would move at least 40 of the rows.
        assert!(found.iter().zip(&classes).filter(|(found, class)| found != class).count() <= 3, "{found:?}");
    }
}
