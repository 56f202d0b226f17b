//! Cross-validates the user's own labels through the whole method, refinement included.

use itertools::Itertools;
use kinlabel_kernels::random;
use ndarray::Array1;
use rayon::prelude::*;

use super::features::{FittedClasses, RowFeatures};
use super::leakage;
use crate::config::{Settings, Switch};
use crate::data::{Labels, Sites, Sparse, Supervision, calibrate_row, folds};
use crate::pipeline::Learner;
use crate::{Result, Run};

const FOLDS: usize = 5;
/// A fold refines on the labelled rows, their neighbours and this many others.
const OTHER_ROWS: usize = 10_000;

/// What was made of a labelled row while its fold was hidden.
pub struct HeldOut {
    pub row: usize,
    pub label: usize,
    pub features: RowFeatures,
    /// The fit's own, for each class.
    pub probabilities: Array1<f32>,
    /// Near-copies have the same number.
    pub copy_group: usize,
}

impl HeldOut {
    pub fn is_right(&self) -> bool {
        self.features.class == self.label
    }

    /// The probability of each class, if the predicted one has this `confidence`.
    pub fn calibrated(&self, confidence: f32) -> Array1<f32> {
        let mut calibrated = Array1::zeros(self.probabilities.len());
        calibrate_row(self.probabilities.view(), self.features.class, confidence, calibrated.view_mut());
        calibrated
    }
}

pub struct CrossValidation {
    /// One for each labelled row whose class has a label in another fold, in order.
    pub tests: Vec<HeldOut>,
    /// Whether the labels are more like each other than like the rest, which gives tests on them an optimistic bias.
    pub optimistic: bool,
    /// Whether each fold held all the labels of some sites.
    pub hides_sites: bool,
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
    let labels = &supervision.labels;
    let groups = leakage::groups(&learner.refiner().points, labels, &settings.search, &run.part())?;
    let fold_of = testable_folds(labels, |row| groups.sharing_a_fold[row], settings.seed);
    let tests = test_folds(learner, supervision, &fold_of, |row| groups.near_copies[row], settings, run)?;
    Ok(Some(CrossValidation { tests, optimistic: groups.labels_are_clustered(), hides_sites: false }))
}

/// The same with the labels of a site all in one fold. Labels of no known site always train.
pub fn cross_validate_sites(
    learner: &Learner,
    supervision: &Supervision,
    sites: &Sites,
    settings: &Settings,
    run: &Run,
) -> Result<CrossValidation> {
    let at_known_sites = supervision.labels.keeping(|row| sites.of(row).is_some());
    let fold_of = testable_folds(&at_known_sites, |row| sites.of(row), settings.seed);
    let tests = test_folds(learner, supervision, &fold_of, |row| row, settings, run)?;
    Ok(CrossValidation { tests, optimistic: false, hides_sites: true })
}

fn test_folds(
    learner: &Learner,
    supervision: &Supervision,
    fold_of: &[Option<usize>],
    copy_group: impl Fn(usize) -> usize + Sync,
    settings: &Settings,
    run: &Run,
) -> Result<Vec<HeldOut>> {
    let task = run.task("estimate", FOLDS);
    let run = &run.part();
    let labels = &supervision.labels;
    let subset = rows_to_refine(labels, &learner.refiner().averaging);
    let learner = if subset.len() < labels.items() { learner.on_subset(&subset)? } else { learner.clone() };

    let test_fold = |&fold: &usize| -> Result<Vec<HeldOut>> {
        let hidden = subset.iter().positions(|&row| fold_of[row] == Some(fold)).collect_vec();
        if hidden.is_empty() {
            return Ok(Vec::new());
        }
        let fit = learner.fit(&supervision.keeping(|row| fold_of[row] != Some(fold)), settings.seed, run)?;
        let features = FittedClasses::new(&learner, &fit).features(&hidden)?;
        task.advance(1)?;
        // A fit numbers the rows by their place in the subset.
        let held_out = |(place, features): (usize, RowFeatures)| {
            let row = subset[place];
            let label = labels.class(row).expect("only labelled rows have a fold");
            let probabilities = fit.probabilities.row(place).to_owned();
            HeldOut { row, label, features, probabilities, copy_group: copy_group(row) }
        };
        Ok(hidden.into_iter().zip(features).map(held_out).collect())
    };
    let mut tests = Vec::new();
    let at_once = Learner::fits_at_once(FOLDS, subset.len(), labels.classes().len());
    for batch in (0..FOLDS).collect_vec().chunks(at_once) {
        let tested: Vec<Vec<HeldOut>> = batch.par_iter().with_max_len(1).map(test_fold).collect::<Result<_>>()?;
        tests.extend(tested.into_iter().flatten());
    }
    tests.sort_by_key(|test| test.row);
    Ok(tests)
}

/// Each labelled row's fold. A class that lies all in one fold cannot be tested, so its rows get none and always train.
fn testable_folds<G: Ord>(labels: &Labels, group_of: impl Fn(usize) -> G, seed: u64) -> Vec<Option<usize>> {
    let mut fold_of = folds::grouped(labels, group_of, FOLDS, seed);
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
