//! Cross-validates the user's own labels through the whole method, refinement included.

use itertools::Itertools;
use kinlabel_kernels::{random, rows};
use rayon::prelude::*;

use super::features::CalibrationFeatures;
use super::leakage;
use crate::config::{Settings, Switch};
use crate::data::{Labels, Sparse, Supervision, folds};
use crate::pipeline::Learner;
use crate::{Result, Run};

const FOLDS: usize = 5;
/// A fold refines on the labelled rows, their neighbours and this many others.
const OTHER_ROWS: usize = 10_000;
/// Added to each probability in a ratio, so that the ratio exists.
const PROBABILITY_FLOOR: f32 = 1e-12;

/// What was made of a labelled row while its fold was hidden.
pub struct HeldOut {
    pub row: usize,
    pub label: usize,
    pub features: CalibrationFeatures,
    /// The probability of the label, given that the predicted class is wrong.
    pub label_if_wrong: f32,
    /// Near-copies have the same number.
    pub copy_group: usize,
}

impl HeldOut {
    pub fn is_right(&self) -> bool {
        self.features.class == self.label
    }
}

pub struct CrossValidation {
    /// One for each labelled row whose class has a label in another fold, in order.
    pub tests: Vec<HeldOut>,
    /// Whether the labels are more like each other than like the rest, which gives tests on them an optimistic bias.
    pub optimistic: bool,
}

/// Hides each fold of the labels in turn, and predicts it from the others. It gives nothing if the settings ask for no
/// estimate, or fewer than two classes have labels.
pub fn cross_validate(
    learner: &Learner,
    supervision: &Supervision,
    settings: &Settings,
    run: &Run,
) -> Result<Option<CrossValidation>> {
    if settings.estimate == Switch::Off || supervision.labels.require_two_classes().is_err() {
        return Ok(None);
    }
    let task = run.task("estimate", FOLDS);
    let run = &run.part();
    let labels = &supervision.labels;
    let groups = leakage::groups(&learner.refiner().points, labels, &settings.search, run)?;
    let fold_of = testable_folds(labels, &groups.sharing_a_fold, settings.seed);
    let subset = rows_to_refine(labels, &learner.refiner().averaging);
    let learner = if subset.len() < labels.items() { learner.on_subset(&subset)? } else { learner.clone() };

    let test_fold = |&fold: &usize| -> Result<Vec<HeldOut>> {
        let hidden = subset.iter().positions(|&row| fold_of[row] == Some(fold)).collect_vec();
        if hidden.is_empty() {
            return Ok(Vec::new());
        }
        let fit = learner.fit(&supervision.keeping(|row| fold_of[row] != Some(fold)), settings.seed, run)?;
        let features = CalibrationFeatures::of_rows(&fit, &learner.refiner().averaging);
        task.advance(1)?;
        // A fit numbers the rows by their place in the subset.
        let held_out = |place: usize| {
            let row = subset[place];
            let label = labels.class(row).expect("only labelled rows have a fold");
            let label_if_wrong = among_the_others(rows::row(&fit.probabilities, place), label, features[place].class);
            HeldOut { row, label, features: features[place], label_if_wrong, copy_group: groups.near_copies[row] }
        };
        Ok(hidden.into_iter().map(held_out).collect())
    };
    let mut tests = Vec::new();
    let at_once = Learner::fits_at_once(FOLDS, subset.len(), labels.classes().len());
    for batch in (0..FOLDS).collect_vec().chunks(at_once) {
        let tested: Vec<Vec<HeldOut>> = batch.par_iter().with_max_len(1).map(test_fold).collect::<Result<_>>()?;
        tests.extend(tested.into_iter().flatten());
    }
    tests.sort_by_key(|test| test.row);
    Ok(Some(CrossValidation { tests, optimistic: groups.labels_are_clustered() }))
}

/// Each labelled row's fold. A class that lies all in one fold cannot be tested, so its rows get none and always train.
fn testable_folds(labels: &Labels, group_of: &[usize], seed: u64) -> Vec<Option<usize>> {
    let mut fold_of = folds::grouped(labels, |row| group_of[row], FOLDS, seed);
    for members in labels.members() {
        if members.iter().map(|&row| fold_of[row]).all_equal() {
            for row in members {
                fold_of[row] = None;
            }
        }
    }
    fold_of
}

fn rows_to_refine(labels: &Labels, graph: &Sparse) -> Vec<usize> {
    let mut rows = random::sample(labels.items(), OTHER_ROWS);
    for (row, _) in labels.labelled() {
        rows.push(row);
        rows.extend(graph.columns(row).iter().map(|&neighbor| neighbor as usize));
    }
    rows.sort_unstable();
    rows.dedup();
    rows
}

/// The probability of `class` among the classes other than the `excluded` one.
fn among_the_others(probabilities: &[f32], class: usize, excluded: usize) -> f32 {
    let floored = |class: usize| probabilities[class] + PROBABILITY_FLOOR;
    let others: f32 = (0..probabilities.len()).filter(|&other| other != excluded).map(floored).sum();
    floored(class) / others
}
