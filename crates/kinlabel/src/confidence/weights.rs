//! The weights that turn the calibration's features into a confidence.
//!
//! Every run starts from the six below, and corrects them by its own held-out labels. They are a logistic regression
//! over many collections, rounded. `scripts/fit_confidence.py` fits them anew; docs/method.md compares the two.

use super::cross_validation::HeldOut;
use super::features::CalibrationFeatures;
use crate::classifier::calibration::{Calibration, Observation};
use crate::data::statistics::mean;
use crate::data::{Collection, Labels, Sparse};
use crate::pipeline::Fit;

const INTERCEPT: f64 = -7.8;
/// Where classes blend throughout a collection, every prediction is less sure.
const OF_MEAN_AGREEMENT: f64 = 3.9;
/// So it is where they blend around the labels.
const OF_AGREEMENT_AT_LABELS: f64 = 2.15;
const OF_AGREEMENT: f32 = 2.0;
const OF_MARGIN: f32 = 1.6;
const OF_FAMILIARITY: f32 = 2.9;

/// How firmly those weights are held against the held-out labels: the precision of a normal prior around them.
const PRIOR_PRECISION: f32 = 3.0;
/// A class of n labels is much weaker without one, so its tests say little of the final fit. They count for
/// `(1 - 1/n)` to this power.
const SMALL_CLASS_DISCOUNT: i32 = 8;

pub type Weights = Calibration<{ CalibrationFeatures::COUNT }>;

/// One unlabelled item as `scripts/fit_confidence.py` reads it.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct FittingCase {
    pub item: usize,
    pub class: String,
    /// What the weights multiply, in the order of their constants, the intercept aside.
    pub features: [f64; 5],
}

/// The starting weights, corrected by the `held_out` labels. If those are `optimistic`, they may only lower the
/// confidence.
pub fn calibrate(rows: &[CalibrationFeatures], labels: &Labels, held_out: &[&HeldOut], optimistic: bool) -> Weights {
    let [mean_agreement, agreement_at_labels] = agreements(rows, labels);
    let intercept = INTERCEPT + OF_MEAN_AGREEMENT * mean_agreement + OF_AGREEMENT_AT_LABELS * agreement_at_labels;
    let starting = Calibration([intercept as f32, OF_AGREEMENT, OF_MARGIN, OF_FAMILIARITY]);

    let members = labels.members();
    let observation = |test: &&HeldOut| Observation {
        features: test.features.vector(),
        right: f32::from(test.is_right()),
        weight: (1.0 - 1.0 / members[test.label].len() as f32).powi(SMALL_CLASS_DISCOUNT),
    };
    let corrected = starting.updated(&held_out.iter().map(observation).collect::<Vec<_>>(), PRIOR_PRECISION);

    let mean_confidence = |weights: Weights| mean(rows.iter().map(|row| f64::from(weights.confidence(&row.vector()))));
    if optimistic && mean_confidence(corrected) > mean_confidence(starting) { starting } else { corrected }
}

/// The mean agreement of all rows, and that of the labelled ones.
fn agreements(rows: &[CalibrationFeatures], labels: &Labels) -> [f64; 2] {
    let agreement = |row: usize| f64::from(rows[row].agreement);
    [mean((0..rows.len()).map(agreement)), mean(labels.labelled().map(|(row, _)| agreement(row)))]
}

/// What the starting weights are fitted to.
pub fn fitting_cases(fit: &Fit, averaging: &Sparse, labels: &Labels, collection: &Collection) -> Vec<FittingCase> {
    let rows = CalibrationFeatures::of_rows(fit, averaging);
    let [mean_agreement, agreement_at_labels] = agreements(&rows, labels);
    let of_row = |row: usize| {
        let CalibrationFeatures { class, agreement, margin, familiarity, .. } = rows[row];
        let features = [mean_agreement, agreement_at_labels, agreement.into(), margin.into(), familiarity.into()];
        FittingCase { item: collection.item_of[row], class: labels.classes()[class].clone(), features }
    };
    labels.unlabelled().map(of_row).collect()
}
