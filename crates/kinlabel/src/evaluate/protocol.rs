//! Which items are labelled, and which tested, in each trial of an evaluation.

use itertools::Itertools;
use serde::Deserialize;

use crate::data::{Labels, folds};
use crate::error::{check_range, require};
use crate::{Error, Remedy, Result};

/// The paper's ten folds, five times over.
const USUAL_FOLDS: usize = 10;
const USUAL_REPEATS: usize = 5;
/// The most folds, and the most repeats.
const MOST: usize = 1000;

/// How `evaluate` splits the labels. The default is the paper's: each of ten folds in turn is labelled and the other
/// nine are tested, five times over.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Protocol {
    /// The number of folds.
    pub folds: Option<usize>,
    /// How often everything is done, with other training seeds or other draws.
    pub repeats: Option<usize>,
    /// In place of folds, this many random labels of each class.
    pub per_class: Option<usize>,
    /// A column of the items or of the labels file. Items that agree in it, such as those of one site or burst, stay
    /// in one fold.
    pub group_column: Option<String>,
}

/// One training and its test.
pub(crate) struct Trial {
    pub repeat: usize,
    /// Whether each item's label is given. The other labelled items are tested.
    pub given: Vec<bool>,
}

impl Protocol {
    fn repeats(&self) -> usize {
        self.repeats.unwrap_or(USUAL_REPEATS)
    }

    fn folds(&self) -> usize {
        self.folds.unwrap_or(USUAL_FOLDS)
    }

    /// These choices, with the others taken from `base`. Folds and draws exclude each other, so either replaces both.
    pub(super) fn over(&self, base: Self) -> Self {
        let keeps_folds = self.per_class.is_none();
        let keeps_draws = self.folds.is_none();
        Self {
            folds: self.folds.or(base.folds.filter(|_| keeps_folds)),
            repeats: self.repeats.or(base.repeats),
            per_class: self.per_class.or(base.per_class.filter(|_| keeps_draws)),
            group_column: self.group_column.clone().or(base.group_column.filter(|_| keeps_folds)),
        }
    }

    pub(crate) fn describe(&self) -> String {
        if let Some(count) = self.per_class {
            return format!("labels a class: {count}; draws: {}", self.repeats());
        }
        let grouped = self.group_column.as_ref().map_or(String::new(), |column| format!(" by {column}"));
        format!("{} folds{grouped}, one labelled at a time; repeats: {}", self.folds(), self.repeats())
    }

    /// The trials, in order of repeat. `groups` holds each item's cell in the group column.
    pub(crate) fn trials(&self, labels: &Labels, groups: &[Option<String>], seed: u64) -> Result<Vec<Trial>> {
        check_range("repeats", self.repeats(), 1..=MOST)?;
        labels.require_two_classes()?;
        match self.per_class {
            Some(per_class) => self.draws(labels, per_class, seed),
            None => self.folds_in_turn(labels, groups, seed),
        }
    }

    fn draws(&self, labels: &Labels, per_class: usize, seed: u64) -> Result<Vec<Trial>> {
        const REASON: &str = "a number of labels is drawn from each class in place of folds";
        if self.folds.is_some() {
            return Err(Error::no_effect(&["folds"], REASON));
        }
        if self.group_column.is_some() {
            return Err(Error::no_effect(&["group-column"], REASON));
        }
        require!(per_class > 0, "per-class is 0; use at least 1");
        if labels.members().iter().all(|members| members.len() <= per_class) {
            let problem = format!("no class has more than {per_class} labelled items, so none is left to test");
            return Err(Error::usage(problem, Remedy::Lower("per-class")));
        }
        let draw =
            |repeat| Trial { repeat, given: folds::per_class(labels, per_class, seed.wrapping_add(repeat as u64)) };
        Ok((0..self.repeats()).map(draw).collect())
    }

    fn folds_in_turn(&self, labels: &Labels, groups: &[Option<String>], seed: u64) -> Result<Vec<Trial>> {
        let count = self.folds();
        check_range("folds", count, 2..=MOST)?;
        let fold_of = match &self.group_column {
            None => folds::stratified(labels, count),
            Some(column) => {
                let missing = labels.labelled().filter(|&(item, _)| groups[item].is_none()).count();
                require!(
                    missing == 0,
                    "{missing} labelled items have no value in a column {column:?}; check its name, and fill it in"
                );
                folds::grouped(labels, |item| &groups[item], count, seed)
            }
        };
        let filled = fold_of.iter().flatten().unique().count();
        if filled < count {
            let problem = format!("the labelled items or their groups fill only {filled} of {count} folds");
            return Err(Error::usage(problem, Remedy::Lower("folds")));
        }
        let trial = |(repeat, fold)| Trial { repeat, given: fold_of.iter().map(|&own| own == Some(fold)).collect() };
        Ok((0..self.repeats()).cartesian_product(0..count).map(trial).collect())
    }
}
