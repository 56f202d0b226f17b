//! How much weight the names deserve: the inverse temperature b under which `softmax(b L)` best explains the labels.
//!
//! The names never saw the labels, so even one label a class is a fair test of them.

use itertools::Itertools;
use kinlabel_kernels::random;
use rayon::prelude::*;

use super::scores::NameScores;
use crate::data::Labels;

/// The normal prior of b for names that mean something.
const PRIOR_MEAN: f64 = 50.0;
const PRIOR_DEVIATION: f64 = 40.0;
/// The values of b that are tried: this many steps from 0.
const STEP: f64 = 5.0;
const STEPS: u32 = 60;
/// The odds that the names mean nothing, before any label is seen. They count in proportion to the classes that have
/// labels, since the others have only their names to go by.
const ODDS_OF_USELESS: f64 = 3.0;
/// More labels than this would tell no more.
const SAMPLE: usize = 1024;
/// Keeps one wrong label from outweighing all the others.
const PROBABILITY_FLOOR: f64 = 1e-6;

/// The likeliest b, times the probability that the names mean anything at all.
pub fn inverse_temperature(scores: &NameScores, labels: &Labels) -> f32 {
    let labelled = labels.labelled().collect_vec();
    let tested = random::sample(labelled.len(), SAMPLE).into_iter().map(|at| labelled[at]).collect_vec();
    let log_likelihood = |&b: &f64| -> f64 {
        let of_label = |&(row, class): &(usize, usize)| f64::from(scores.probabilities(row, b as f32)[class]);
        tested.iter().map(|label| (of_label(label) + PROBABILITY_FLOOR).ln()).sum()
    };
    let log_prior = |b: f64| -0.5 * ((b - PRIOR_MEAN) / PRIOR_DEVIATION).powi(2);

    let candidates = (0..=STEPS).map(|step| STEP * f64::from(step)).collect_vec();
    let log_likelihoods: Vec<f64> = candidates.par_iter().map(log_likelihood).collect();
    // Relative to names that mean nothing, which is b = 0.
    let log_posterior = |(&b, own): (&f64, &f64)| log_prior(b) + own - log_likelihoods[0];
    let log_posteriors = candidates.iter().zip(&log_likelihoods).map(log_posterior).collect_vec();
    let best = log_posteriors.iter().position_max_by(|a, b| a.total_cmp(b)).expect("there are candidates");

    let total_prior: f64 = candidates.iter().map(|&b| log_prior(b).exp()).sum();
    let bayes_factor = log_posteriors.iter().map(|value| value.exp()).sum::<f64>() / total_prior;
    let odds = ODDS_OF_USELESS * labels.labelled_classes().len() as f64 / labels.classes().len() as f64;
    (candidates[best] / (1.0 + odds / bayes_factor)) as f32
}

#[cfg(test)]
mod tests {
    use super::super::scores::tests::scores;
    use super::*;
    use crate::data::Classes;

    #[test]
    fn labels_raise_the_weight_of_good_names_and_take_that_of_shuffled_ones() {
        let classes = (0..60).map(|row| row % 6).collect_vec();
        let scores = scores(&classes, &[0.1; 6], 0.04);
        let weight = |count: usize, shift: usize| {
            let names = (0..60).map(|row| (row < count).then(|| ((row + shift) % 6).to_string())).collect_vec();
            let declared = Classes::new((0..6).map(|class| class.to_string())).unwrap();
            inverse_temperature(&scores, &Labels::of_classes(declared, &names).unwrap())
        };
        assert_eq!(weight(0, 0), PRIOR_MEAN as f32);
        assert!(weight(6, 0) > 70.0 && weight(60, 0) > weight(6, 0));
        assert!(weight(6, 1) < 1.0 && weight(60, 1) == 0.0);
    }
}
