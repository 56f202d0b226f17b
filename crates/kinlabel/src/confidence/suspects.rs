//! Given labels that look wrong.
//!
//! A held-out label differs from its prediction either because the prediction is wrong, or by a slip of the hand. Slips
//! happen at any confidence and wrong predictions mostly at a low one, so the rate of slips can be estimated.

use itertools::Itertools;

use super::calibrator::Calibrator;

/// The rate of slips that is expected beforehand, and how many tests that is worth.
const USUAL_SLIP_RATE: f32 = 0.07;
const WORTH_IN_TESTS: f32 = 20.0;
/// With more slips than this, the labels would teach nothing.
const LARGEST_SLIP_RATE: f32 = 0.5;
/// The fraction of slips that go to a class which the item resembles. The others go to any.
const TO_SIMILAR_CLASS: f32 = 0.8;
const ROUNDS: usize = 10;
/// A label is listed from this probability of being a slip. Looking again costs less than a wrong label does.
const LISTED_FROM: f32 = 0.2;
/// A prediction that is more likely wrong than right accuses nobody.
const LEAST_CONFIDENCE: f32 = 0.5;

/// A labelled row that gets another class when its label is hidden.
pub struct SuspectRow {
    pub row: usize,
    pub likelier: usize,
    /// The confidence in `likelier`.
    pub confidence: f32,
}

/// A label that differs from its prediction, with the probability of that label under each explanation.
struct Disagreement {
    suspect: SuspectRow,
    if_slipped: f32,
    if_right: f32,
}

impl Disagreement {
    fn probability_of_slip(&self, slip_rate: f32) -> f32 {
        let slipped = slip_rate * self.if_slipped;
        slipped / (slipped + (1.0 - slip_rate) * self.if_right)
    }
}

/// The surest first.
pub fn find(calibrator: &Calibrator) -> Vec<SuspectRow> {
    let mut disagreements = Vec::new();
    // The number of tests in which a slip would show.
    let mut exposure = 0.0;
    for test in calibrator.tests.iter().map(|test| test.held_out) {
        let confidence = calibrator.starting_confidence(&test.features);
        exposure += confidence;
        if test.is_right() {
            continue;
        }
        let probabilities = test.calibrated(confidence);
        let resemblance = probabilities[test.label] / (1.0 - probabilities[test.features.class]);
        let to_any_class = (1.0 - TO_SIMILAR_CLASS) / (probabilities.len() - 1) as f32;
        disagreements.push(Disagreement {
            suspect: SuspectRow { row: test.row, likelier: test.features.class, confidence },
            if_slipped: confidence * (TO_SIMILAR_CLASS * resemblance + to_any_class),
            if_right: (1.0 - confidence) * resemblance,
        });
    }

    let mut slip_rate = USUAL_SLIP_RATE;
    for _ in 0..ROUNDS {
        let slips: f32 = disagreements.iter().map(|one| one.probability_of_slip(slip_rate)).sum();
        slip_rate = ((slips + WORTH_IN_TESTS * USUAL_SLIP_RATE) / (exposure + WORTH_IN_TESTS)).min(LARGEST_SLIP_RATE);
    }
    disagreements.retain(|one| one.probability_of_slip(slip_rate) >= LISTED_FROM);
    let suspects = disagreements.into_iter().map(|one| one.suspect);
    let suspects = suspects.filter(|suspect| suspect.confidence >= LEAST_CONFIDENCE);
    suspects.sorted_by(|a, b| b.confidence.total_cmp(&a.confidence)).collect()
}
