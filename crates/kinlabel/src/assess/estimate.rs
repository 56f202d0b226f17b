//! The accuracy of the predictions, estimated from labels that were held out.

use itertools::Itertools;
use serde::Serialize;

use super::confidence::Guess;
use super::cross::{HeldOut, Validation};
use super::mean;
use crate::data::{ChosenBy, Labels};

const FEWEST_TESTS: usize = 20;
/// Near-copies of labelled items are confident too, and must not lift the estimate far.
const MOST_RISE: f64 = 0.03;
/// Wilson's 95% interval, widened: folds share their training labels, and each has fewer than the final fit.
const NORMAL_QUANTILE: f64 = 1.96 * 1.3;

/// How accurate the predictions are thought to be. Figures are shares from 0 to 1.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Estimate {
    /// The share of held-out labels that were predicted rightly, corrected for how much harder the other items look.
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
    /// The share of those that were predicted rightly.
    pub recall: f64,
    /// Of the tested items that were given this class, the share that has it.
    pub precision: Option<f64>,
}

/// The held-out labels that stand for the collection, and whether they are an audit sample.
pub fn representative<'a>(cases: &'a [HeldOut], chosen_by: &[Option<ChosenBy>]) -> (Vec<&'a HeldOut>, bool) {
    let audit = cases.iter().filter(|case| chosen_by[case.item] == Some(ChosenBy::Random)).collect_vec();
    if audit.len() >= FEWEST_TESTS {
        return (audit, true);
    }
    (cases.iter().filter(|case| matches!(chosen_by[case.item], None | Some(ChosenBy::Random))).collect(), false)
}

/// The estimate for the `unlabelled` items, or why there is none.
pub fn estimate<'a>(
    validation: &Validation,
    labels: &Labels,
    chosen_by: &[Option<ChosenBy>],
    unlabelled: impl Iterator<Item = &'a Guess>,
    confidence: impl Fn(&Guess) -> f32,
) -> Result<Estimate, String> {
    let (cases, audited) = representative(&validation.cases, chosen_by);
    let picked = labels
        .labelled()
        .filter(|&(item, _)| matches!(chosen_by[item], Some(ChosenBy::Suggest | ChosenBy::Review)))
        .count();
    // Near-copies are one test.
    let tests = cases.iter().map(|case| case.group).unique().count();
    if !audited && picked > 0 && tests < FEWEST_TESTS {
        return Err("picked labels are no fair test; label 50 or more items from `kinlabel suggest --random`".into());
    }
    if tests < FEWEST_TESTS || (!audited && 2 * cases.len() < labels.labelled().count() - picked) {
        return Err(format!(
            "too few labels to test; give at least {FEWEST_TESTS}, and two different items of most classes"
        ));
    }
    let right = cases.iter().filter(|case| case.guess.class == case.label).map(|case| case.label).counts();
    let (tested, guessed) =
        (cases.iter().map(|case| case.label).counts(), cases.iter().map(|case| case.guess.class).counts());
    let of_class = |(class, name): (usize, &String)| {
        let share = |all: &usize| right.get(&class).map_or(0.0, |&right| right as f64 / *all as f64);
        let tested = tested.get(&class)?;
        Some(ClassEstimate {
            label: name.clone(),
            tested: *tested,
            recall: share(tested),
            precision: guessed.get(&class).map(share),
        })
    };
    let mut accuracy = right.values().sum::<usize>() as f64 / cases.len() as f64;
    let mut unlabelled = unlabelled.map(|guess| f64::from(confidence(guess))).peekable();
    if unlabelled.peek().is_some() {
        // The held-out items may be easier or harder than the rest, and their confidence shows by how much.
        let sure = mean(unlabelled);
        let shift = sure - mean(cases.iter().map(|case| f64::from(confidence(&case.guess))));
        accuracy = (accuracy + shift.min(MOST_RISE)).clamp(0.0, 1.0);
        if validation.flatters && !audited {
            accuracy = accuracy.min(accuracy.midpoint(sure));
        }
    }
    let classes = labels.classes().iter().enumerate().filter_map(of_class).collect();
    Ok(Estimate { accuracy, interval: wilson(accuracy, tests, NORMAL_QUANTILE), tested: cases.len(), audited, classes })
}

fn wilson(share: f64, count: usize, quantile: f64) -> [f64; 2] {
    let pull = quantile * quantile / count as f64;
    let reach = (pull * share * (1.0 - share) + pull * pull / 4.0).sqrt();
    [-reach, reach].map(|reach| ((share + pull / 2.0 + reach) / (1.0 + pull)).clamp(0.0, 1.0))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_interval_is_wilsons() {
        // Newcombe (1998), table II: 81 of 263.
        let [low, high] = super::wilson(81.0 / 263.0, 263, 1.96);
        assert!((low - 0.2553).abs() < 1e-4 && (high - 0.3662).abs() < 1e-4);
    }
}
