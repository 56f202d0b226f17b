//! Given labels that look wrong.

use itertools::Itertools;

use super::cross_validation::HeldOut;
use super::features::CalibrationFeatures;

/// The odds that a label is a slip to some random class.
const SLIP_ODDS: f32 = 0.15;

/// A labelled row that gets another class when its label is hidden.
pub struct SuspectRow {
    pub row: usize,
    pub likelier: usize,
    /// The confidence in `likelier`.
    pub confidence: f32,
}

/// The labels that a slip explains better than their rows do, the surest first.
pub fn find(tests: &[HeldOut], classes: usize, confidence: impl Fn(&CalibrationFeatures) -> f32) -> Vec<SuspectRow> {
    let by_slip = SLIP_ODDS / (classes as f32 - 1.0);
    let suspect = |test: &HeldOut| {
        let confidence = confidence(&test.features);
        let as_given = (1.0 - confidence) * test.label_if_wrong;
        (as_given < by_slip).then_some(SuspectRow { row: test.row, likelier: test.features.class, confidence })
    };
    let suspects = tests.iter().filter(|test| !test.is_right()).filter_map(suspect);
    suspects.sorted_by(|a, b| b.confidence.total_cmp(&a.confidence)).collect()
}
