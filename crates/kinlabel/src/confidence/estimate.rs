//! The accuracy of the predictions, estimated from labels that were held out.

use itertools::Itertools;
use serde::Serialize;

use super::cross_validation::{CrossValidation, HeldOut};
use super::features::CalibrationFeatures;
use crate::data::statistics::mean;
use crate::data::{ChosenBy, Labels};

const FEWEST_TESTS: usize = 20;
/// Near-copies of labelled rows are confident too, and must not lift the estimate by more than this.
const MOST_RISE: f64 = 0.03;
/// The normal quantile of a two-sided 95% interval.
const Z_95: f64 = 1.96;
/// The interval is this much wider, since folds share their training labels, and each has fewer than the final fit.
const WIDENING: f64 = 1.3;

/// How accurate the predictions are thought to be. Figures are fractions from 0 to 1.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Estimate {
    /// The fraction of held-out labels that were predicted rightly, corrected for how much harder the other items look.
    pub accuracy: f64,
    /// The lower and upper end of a 95% interval.
    pub interval: [f64; 2],
    /// The number of labels behind it.
    pub tested: usize,
    /// Whether those were all drawn by `suggest --random`.
    pub audited: bool,
    /// The same for each class that has tested labels.
    pub classes: Vec<ClassEstimate>,
}

/// How one class fared when its labels were held out.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ClassEstimate {
    /// The class.
    pub label: String,
    /// The number of its labels that were tested.
    pub tested: usize,
    /// The fraction of those that were predicted rightly.
    pub recall: f64,
    /// Of the tested items that were given this class, the fraction that has it.
    pub precision: Option<f64>,
}

/// The held-out labels that stand for the collection. A label that was picked is easier or harder than the rest.
#[derive(Default)]
pub struct FairTests<'a> {
    pub tests: Vec<&'a HeldOut>,
    /// Whether they have an optimistic bias all the same.
    pub optimistic: bool,
    /// Whether they are all known to be a random sample.
    audited: bool,
    /// The number of labels that were picked, tested or not.
    picked: usize,
}

impl<'a> FairTests<'a> {
    /// Those drawn at random if there are enough, and otherwise also those of unknown origin.
    pub fn among(validation: &'a CrossValidation, chosen_by: &[Option<ChosenBy>]) -> Self {
        let is_picked = |origin: &Option<ChosenBy>| matches!(origin, Some(ChosenBy::Suggest | ChosenBy::Review));
        let all = validation.tests.iter();
        let random = all.clone().filter(|test| chosen_by[test.row] == Some(ChosenBy::Random)).collect_vec();
        let audited = random.len() >= FEWEST_TESTS;
        Self {
            tests: if audited { random } else { all.filter(|test| !is_picked(&chosen_by[test.row])).collect() },
            optimistic: validation.optimistic && !audited,
            audited,
            picked: chosen_by.iter().filter(|origin| is_picked(origin)).count(),
        }
    }

    /// The estimate for the unlabelled `rows`, or why there is none.
    pub fn estimate(
        &self,
        rows: &[CalibrationFeatures],
        labels: &Labels,
        confidence: impl Fn(&CalibrationFeatures) -> f32,
    ) -> Result<Estimate, String> {
        // Near-copies are one test.
        let independent = self.tests.iter().map(|test| test.copy_group).unique().count();
        self.require_enough(independent, labels)?;

        let mut accuracy = self.tests.iter().filter(|test| test.is_right()).count() as f64 / self.tests.len() as f64;
        if labels.unlabelled().next().is_some() {
            // The held-out rows may be easier or harder than the rest, and their confidence shows by how much.
            let of_unlabelled = mean(labels.unlabelled().map(|row| f64::from(confidence(&rows[row]))));
            let of_held_out = mean(self.tests.iter().map(|test| f64::from(confidence(&test.features))));
            accuracy = (accuracy + (of_unlabelled - of_held_out).min(MOST_RISE)).clamp(0.0, 1.0);
            if self.optimistic {
                accuracy = accuracy.min(accuracy.midpoint(of_unlabelled));
            }
        }
        Ok(Estimate {
            accuracy,
            interval: wilson_interval(accuracy, independent, Z_95 * WIDENING),
            tested: self.tests.len(),
            audited: self.audited,
            classes: self.by_class(labels),
        })
    }

    fn require_enough(&self, independent: usize, labels: &Labels) -> Result<(), String> {
        let too_few = independent < FEWEST_TESTS;
        if too_few && !self.audited && self.picked > 0 {
            return Err(
                "picked labels are no fair test; label 50 or more items from `suggest` with its option `random`".into(),
            );
        }
        let fair_labels = labels.labelled().count() - self.picked;
        let most_are_untested = !self.audited && 2 * self.tests.len() < fair_labels;
        if too_few || most_are_untested {
            return Err(format!(
                "too few labels to test; give at least {FEWEST_TESTS}, and two different items of most classes"
            ));
        }
        Ok(())
    }

    fn by_class(&self, labels: &Labels) -> Vec<ClassEstimate> {
        let tested = self.tests.iter().map(|test| test.label).counts();
        let predicted = self.tests.iter().map(|test| test.features.class).counts();
        let right = self.tests.iter().filter(|test| test.is_right()).map(|test| test.label).counts();
        let of_class = |(class, name): (usize, &String)| {
            let right = right.get(&class).copied().unwrap_or(0) as f64;
            let tested = *tested.get(&class)?;
            let precision = predicted.get(&class).map(|&predicted| right / predicted as f64);
            Some(ClassEstimate { label: name.clone(), tested, recall: right / tested as f64, precision })
        };
        labels.classes().iter().enumerate().filter_map(of_class).collect()
    }
}

/// Wilson's interval for a proportion p of n: `(p + k/2 +- sqrt(k p (1 - p) + k^2/4)) / (1 + k)`, with `k = z^2 / n`.
fn wilson_interval(p: f64, n: usize, z: f64) -> [f64; 2] {
    let k = z * z / n as f64;
    let root = (k * p * (1.0 - p) + k * k / 4.0).sqrt();
    [-root, root].map(|offset| ((p + k / 2.0 + offset) / (1.0 + k)).clamp(0.0, 1.0))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_interval_is_wilsons() {
        // Newcombe (1998), table II: 81 of 263.
        let [low, high] = super::wilson_interval(81.0 / 263.0, 263, 1.96);
        assert!((low - 0.2553).abs() < 1e-4 && (high - 0.3662).abs() < 1e-4);
    }
}
