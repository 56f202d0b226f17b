//! Cross-validates the user's own labels through the whole method, refinement included.

use itertools::Itertools;
use rayon::prelude::*;

use super::confidence::{self, Guess};
use super::{folds, kin};
use crate::data::Labels;
use crate::pipeline::Settings;
use crate::pipeline::learner::Learner;
use crate::refine::Refiner;
use crate::{Result, Run};
use kinlabel_kernels::{factor, rows};

pub const FOLDS: usize = 5;
/// A fold refines on the labelled items, their neighbours and this many others.
const OTHERS: usize = 10_000;
/// Folds run side by side up to this many items times classes.
const SIDE_BY_SIDE_UP_TO: usize = 4_000_000;

/// What was made of a labelled item while its label, and those of its kin, were hidden.
pub struct HeldOut {
    pub item: usize,
    pub label: usize,
    pub guess: Guess,
    /// The share that the label had among the classes other than the guess.
    pub share_of_rest: f32,
    /// Near-copies have the same number.
    pub group: usize,
}

#[derive(Default)]
pub struct Validation {
    /// One for each labelled item whose class has a label in another fold, in order.
    pub cases: Vec<HeldOut>,
    /// Whether the labels are more like each other than like the rest, so that tests on them flatter.
    pub flatters: bool,
}

pub fn validate(
    learner: &Learner,
    refiner: &Refiner,
    labels: &Labels,
    settings: &Settings,
    run: &Run,
) -> Result<Validation> {
    let (task, run) = (run.task("estimate", FOLDS), &run.part());
    let kin = kin::find(&refiner.points, labels, &settings.search, run)?;
    let fold_of = folds::grouped(labels, |item| kin.folds[item], FOLDS, settings.seed);
    let spread_out =
        labels.members().iter().map(|members| !members.iter().map(|&item| fold_of[item]).all_equal()).collect_vec();
    // A label that is alone in its class cannot be tested, so it always trains.
    let fold_of = |item: usize| labels.class(item).filter(|&class| spread_out[class]).and(fold_of[item]);

    let around = |(item, _)| refiner.averaging.columns(item).iter().map(|&other| other as usize).chain([item]);
    let items = labels
        .labelled()
        .flat_map(around)
        .chain(factor::sample(labels.items(), OTHERS))
        .sorted_unstable()
        .dedup()
        .collect_vec();
    let learner = if items.len() < labels.items() { learner.narrowed(&items)? } else { learner.clone() };
    let test = |&fold: &usize| {
        let tested = items.iter().enumerate().filter(|&(_, &item)| fold_of(item) == Some(fold)).collect_vec();
        if tested.is_empty() {
            return Ok(Vec::new());
        }
        let fit = learner.fit(&labels.keeping(|item| fold_of(item) != Some(fold)), settings.seed, run)?;
        let guesses = confidence::guesses(&fit, &learner.refiner.as_ref().expect("made with evidence").averaging);
        let held_out = |(at, &item): (usize, &usize)| {
            let (guess, label, row): (Guess, _, _) =
                (guesses[at], labels.class(item)?, rows::row(&fit.probabilities, at));
            let rest: f32 = (0..row.len()).filter(|&class| class != guess.class).map(|class| row[class] + 1e-12).sum();
            Some(HeldOut { item, label, guess, share_of_rest: (row[label] + 1e-12) / rest, group: kin.copies[item] })
        };
        task.advance(1).map(|()| tested.into_iter().filter_map(held_out).collect_vec())
    };
    let (mut all, at_once) =
        (Vec::new(), if items.len() * labels.classes().len() <= SIDE_BY_SIDE_UP_TO { FOLDS } else { 1 });
    for batch in (0..FOLDS).collect_vec().chunks(at_once) {
        all.extend(batch.par_iter().with_max_len(1).map(test).collect::<Result<Vec<_>>>()?.into_iter().flatten());
    }
    all.sort_by_key(|case: &HeldOut| case.item);
    Ok(Validation { cases: all, flatters: kin.in_runs })
}
