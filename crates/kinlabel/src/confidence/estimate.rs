//! The accuracy of the predictions alone, where enough labels could be held out to test it.

use itertools::Itertools;
use serde::Serialize;

use super::calibrator::Test;
use super::interval::{self, Tally};
use super::novelty::Novelty;
use super::uncertainty::Uncertainty;
use crate::data::{ChosenBy, Labels, RowPrediction};

pub const FEWEST_TESTS: usize = 20;
/// There is an estimate only if the tests speak for this fraction of the classes that are predicted, and of the rows.
const LEAST_COVERED: f64 = 0.75;

/// How accurate the predictions are thought to be. Figures are fractions from 0 to 1.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Estimate {
    /// The fraction of the predictions that is thought to be right: their mean confidence, after the held-out labels
    /// have corrected it.
    pub accuracy: f64,
    /// The lower and upper end of a 95% interval.
    pub interval: [f64; 2],
    /// The number of labels behind it.
    pub tested: usize,
    /// Whether at least 20 of those were drawn at random.
    pub audited: bool,
    /// How each class that has tested labels fared.
    pub classes: Vec<ClassEstimate>,
    /// The classes that are predicted but could not be tested. The interval allows for all their predictions being wrong.
    pub untested: Vec<String>,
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

/// The estimate for the unlabelled `rows`, or why there is none.
pub fn estimate(
    tests: &[Test],
    rows: &[RowPrediction],
    uncertainty: &Uncertainty,
    labels: &Labels,
) -> Result<Estimate, String> {
    let mut is_tested = vec![false; labels.classes().len()];
    for test in tests {
        is_tested[test.held_out.label] = true;
    }
    let predicted = rows.iter().map(|row| row.class).unique().sorted().collect_vec();
    let untested = predicted.iter().filter(|&&class| !is_tested[class]).collect_vec();
    // Near-copies are one test. A label that was picked by eye may be just an earlier guess that was let stand.
    let fair = tests.iter().filter(|test| test.origin != Some(ChosenBy::Review));
    let independent = fair.map(|test| test.held_out.copy_group).unique().count();
    if independent < FEWEST_TESTS && tests.iter().any(|test| test.origin == Some(ChosenBy::Review)) {
        return Err(
            "labels from earlier predictions or picked by eye are no fair test; label some from `suggest`".into()
        );
    }
    if independent < FEWEST_TESTS || !is_mostly_covered(untested.len(), predicted.len()) {
        return Err(format!(
            "too few labels to test; give at least {FEWEST_TESTS}, and two different items of most classes"
        ));
    }
    let is_covered = |row: usize| is_tested[rows[row].class] && !rows[row].unfamiliar;
    let uncovered = labels.unlabelled().filter(|&row| !is_covered(row)).count();
    if !is_mostly_covered(uncovered, labels.unlabelled().count()) {
        return Err("many items are unlike every class that could be tested; label some of those".into());
    }

    let odds_factor = interval::odds_factor(uncertainty.deviation);
    let mut right = Tally::default();
    for row in labels.unlabelled() {
        let novelty = uncertainty.novelties[row];
        let novelty = if is_tested[rows[row].class] { novelty } else { Novelty { at_most: 1.0, ..novelty } };
        right.add(1.0, uncertainty.if_known(row, rows[row].confidence), odds_factor, novelty);
    }
    let (accuracy, interval) = if right.items > 0.0 {
        (right.expected / right.items, right.interval().map(|end| end / right.items))
    } else {
        // With every item labelled, it is what further items could expect.
        let accuracy = tests.iter().filter(|test| test.held_out.is_right()).count() as f64 / tests.len() as f64;
        (accuracy, interval::wilson(accuracy, independent as f64))
    };
    Ok(Estimate {
        accuracy,
        interval,
        tested: tests.len(),
        audited: tests.iter().filter(|test| test.is_random).count() >= FEWEST_TESTS,
        classes: by_class(tests, labels),
        untested: untested.into_iter().map(|&class| labels.classes()[class].clone()).collect(),
    })
}

fn is_mostly_covered(uncovered: usize, all: usize) -> bool {
    (all - uncovered) as f64 >= LEAST_COVERED * all as f64
}

fn by_class(tests: &[Test], labels: &Labels) -> Vec<ClassEstimate> {
    let tests = tests.iter().map(|test| test.held_out);
    let tested = tests.clone().map(|test| test.label).counts();
    let predicted = tests.clone().map(|test| test.features.class).counts();
    let right = tests.filter(|test| test.is_right()).map(|test| test.label).counts();
    let of_class = |(class, name): (usize, &String)| {
        let right = right.get(&class).copied().unwrap_or(0) as f64;
        let tested = *tested.get(&class)?;
        let precision = predicted.get(&class).map(|&predicted| right / predicted as f64);
        Some(ClassEstimate { label: name.clone(), tested, recall: right / tested as f64, precision })
    };
    labels.classes().iter().enumerate().filter_map(of_class).collect()
}
