//! Turns a row's features into its confidence: the starting log-odds, shifted and scaled to fit the held-out labels.

use itertools::Itertools;

use super::background::Background;
use super::cross_validation::{CrossValidation, HeldOut};
use super::features::RowFeatures;
use super::situation::{Outcome, Situation};
use super::weights::{self, FeatureVector};
use crate::classifier::calibration::{Calibration, Observation};
use crate::data::statistics::mean;
use crate::data::{ChosenBy, Labels};

/// The precision of the normal prior on the shift and the scale.
const PRIOR_PRECISION: f32 = 8.0;
/// The log-odds are scaled about this value, which is near the middle of their range.
const PIVOT: f32 = 1.0;
/// The scale's feature is multiplied by this, which makes its prior as much narrower than the shift's.
const SCALE_UNIT: f32 = 0.5;
/// A class of n labels is weaker without one, so its tests count for `(1 - 1/n)` to this power.
const SMALL_CLASS_DISCOUNT: i32 = 3;
/// What a test counts for if the labels are more like each other than like the rest.
const CLUSTERED_DISCOUNT: f32 = 0.5;
/// Labels that are no random sample have a bias, however many they are. Their Fisher information stays below this.
const MOST_BIASED_INFORMATION: f32 = 16.0;

/// The standard deviation of the error that all log-odds share, when nothing has been tested.
pub const UNTESTED_DEVIATION: f32 = 1.0;
/// Folds share their training labels, so their tests vary this much more than independent ones would.
const WIDENING: f32 = 1.3;
/// What the deviation gains for each unit of hardness, since the tests are then unlike the rows that are left.
const DEVIATION_PER_HARDNESS: f32 = 2.0;

/// A held-out label, and what it counts for.
pub struct Test<'a> {
    pub held_out: &'a HeldOut,
    pub weight: f32,
    /// Whether it is one of a random sample.
    pub is_random: bool,
    pub origin: Option<ChosenBy>,
}

pub struct Calibrator<'a> {
    pub tests: Vec<Test<'a>>,
    situation: Situation,
    correction: Calibration<2>,
    /// The likeliest class is never less likely than an even split.
    least: f32,
}

impl<'a> Calibrator<'a> {
    /// Without a cross-validation, only the ridge's leave-one-out `outcomes` say anything of the labels.
    pub fn untested(
        background: &Background,
        outcomes: &[Outcome],
        labels: &Labels,
        chosen_by: &[Option<ChosenBy>],
    ) -> Self {
        Self {
            tests: Vec::new(),
            situation: Situation::new(background, outcomes, relevance(labels), labels, chosen_by),
            correction: Calibration([PIVOT, 1.0 / SCALE_UNIT]),
            least: 1.0 / labels.classes().len() as f32,
        }
    }

    pub fn new(
        background: &Background,
        validation: &'a CrossValidation,
        labels: &Labels,
        chosen_by: &[Option<ChosenBy>],
    ) -> Self {
        let outcome = |test: &HeldOut| Outcome { is_right: test.is_right(), margin: test.features.margin.abs() };
        let outcomes = validation.tests.iter().map(outcome).collect_vec();
        let mut calibrator = Self::untested(background, &outcomes, labels, chosen_by);
        calibrator.tests = weigh(validation, labels, chosen_by);
        calibrator.limit_biased_tests();

        let observation = |test: &Test| Observation {
            features: to_correct(&test.held_out.features, &calibrator.situation_of(test)),
            right: f32::from(test.held_out.is_right()),
            weight: test.weight,
        };
        let observations = calibrator.tests.iter().map(observation).collect_vec();
        calibrator.correction = calibrator.correction.updated(&observations, PRIOR_PRECISION);
        calibrator
    }

    /// If these rows would claim more than the `accuracy` of the tests, their mean confidence is moved halfway down to it.
    pub fn drawn_down_to(mut self, accuracy: f64, rows: impl Iterator<Item = RowFeatures>) -> Self {
        let features = rows.map(|row| to_correct(&row, &self.situation)).collect_vec();
        let claimed = self.correction.mean(&features);
        if claimed > accuracy {
            self.correction = self.correction.with_mean(&features, claimed.midpoint(accuracy));
        }
        self
    }

    pub fn vector(&self, features: &RowFeatures) -> FeatureVector {
        weights::vector(features, &self.situation)
    }

    pub fn confidence(&self, features: &RowFeatures) -> f32 {
        self.correction.confidence(&to_correct(features, &self.situation)).max(self.least)
    }

    /// The confidence of a labelled row before any correction, which wrong labels would drag down.
    pub fn starting_confidence(&self, features: &RowFeatures) -> f32 {
        weights::STARTING.confidence(&weights::vector(features, &self.situation_of_labels()))
    }

    /// The standard deviation of the error that the log-odds of all rows may still share.
    pub fn deviation(&self) -> f32 {
        let of_tests = deviation_after(self.information(|_| true));
        of_tests.hypot(DEVIATION_PER_HARDNESS * self.situation.hardness)
    }

    /// The hardness and the coverage say how the other rows differ from the labels, so they are nothing to a label.
    fn situation_of_labels(&self) -> Situation {
        Situation { hardness: 0.0, coverage: 0.0, ..self.situation }
    }

    /// A random label is one of those other rows.
    fn situation_of(&self, test: &Test) -> Situation {
        if test.is_random { self.situation } else { self.situation_of_labels() }
    }

    /// The Fisher information about the shift, of the tests that `counts` accepts.
    fn information(&self, counts: impl Fn(&Test) -> bool) -> f32 {
        let of_test = |test: &Test| {
            let confidence = self.confidence(&test.held_out.features);
            test.weight * confidence * (1.0 - confidence)
        };
        self.tests.iter().filter(|test| counts(test)).map(of_test).sum()
    }

    fn limit_biased_tests(&mut self) {
        let scale = bias_discount(self.information(|test| !test.is_random));
        for test in self.tests.iter_mut().filter(|test| !test.is_random) {
            test.weight *= scale;
        }
    }
}

/// What the shift and the scale multiply.
fn to_correct(features: &RowFeatures, situation: &Situation) -> [f32; 2] {
    let log_odds = weights::STARTING.log_odds(&weights::vector(features, situation));
    [1.0, SCALE_UNIT * (log_odds - PIVOT)]
}

/// What is left of [`UNTESTED_DEVIATION`] after tests with this Fisher information.
pub fn deviation_after(information: f32) -> f32 {
    (UNTESTED_DEVIATION.powi(-2) + information / WIDENING.powi(2)).powf(-0.5)
}

/// The factor that keeps this much information from biased tests below its limit.
pub fn bias_discount(information: f32) -> f32 {
    1.0 / (1.0 + information / MOST_BIASED_INFORMATION)
}

/// The square of the fraction of the classes that has the two labels which a test needs.
fn testable_share(labels: &Labels) -> f32 {
    let testable = labels.members().iter().filter(|members| members.len() > 1).count();
    (testable as f32 / labels.labelled_classes().len().max(1) as f32).powi(2)
}

fn small_class_discount(labels: usize) -> f32 {
    (1.0 - 1.0 / labels as f32).powi(SMALL_CLASS_DISCOUNT)
}

/// What the average test says of the final fit, from 0 to 1.
fn relevance(labels: &Labels) -> f32 {
    let members = labels.members();
    let sizes = labels.labelled().map(|(_, class)| members[class].len()).filter(|&size| size > 1);
    testable_share(labels) * mean(sizes.map(|size| small_class_discount(size).into())) as f32
}

fn weigh<'a>(validation: &'a CrossValidation, labels: &Labels, chosen_by: &[Option<ChosenBy>]) -> Vec<Test<'a>> {
    let members = labels.members();
    let copies = validation.tests.iter().map(|test| test.copy_group).counts();
    let shared = testable_share(labels) * if validation.optimistic { CLUSTERED_DISCOUNT } else { 1.0 };
    let test = |held_out: &'a HeldOut| {
        let origin = chosen_by[held_out.row];
        let is_random = origin == Some(ChosenBy::Random) && !validation.hides_sites;
        let of_class = small_class_discount(members[held_out.label].len());
        // Near-copies are one test, unless they were drawn as often as they occur.
        let weight = if is_random { 1.0 } else { shared * of_class / copies[&held_out.copy_group] as f32 };
        Test { held_out, weight, is_random, origin }
    };
    validation.tests.iter().map(test).collect()
}
