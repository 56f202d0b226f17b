//! Which items are labelled, and which tested, in each trial of an evaluation.

use itertools::Itertools;
use serde::Deserialize;

use super::folds;
use crate::Result;
use crate::data::Labels;
use crate::error::require;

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
    /// A column of the labels file. Items that agree in it, such as those of one site or burst, stay in one fold.
    pub group_column: Option<String>,
}

/// One training and its test.
pub(crate) struct Trial {
    pub repeat: usize,
    /// Whether each item's label is given. The other labelled items are tested.
    pub given: Vec<bool>,
}

impl Protocol {
    const MOST: usize = 1000;

    pub(crate) fn repeats(&self) -> usize {
        self.repeats.unwrap_or(5)
    }

    fn folds(&self) -> usize {
        self.folds.unwrap_or(10)
    }

    /// These choices, with the others taken from `base`.
    pub(crate) fn over(&self, base: Self) -> Self {
        let keeps_scheme = self.per_class.is_none();
        Self {
            folds: self.folds.or(base.folds.filter(|_| keeps_scheme)),
            repeats: self.repeats.or(base.repeats),
            per_class: self.per_class.or(base.per_class.filter(|_| self.folds.is_none())),
            group_column: self.group_column.clone().or(base.group_column.filter(|_| keeps_scheme)),
        }
    }

    pub(crate) fn describe(&self) -> String {
        match (self.per_class, &self.group_column) {
            (Some(count), _) => format!("labels a class: {count}; draws: {}", self.repeats()),
            (None, column) => {
                let grouped = column.as_ref().map_or(String::new(), |column| format!(" by {column}"));
                format!("{} folds{grouped}, one labelled at a time; repeats: {}", self.folds(), self.repeats())
            }
        }
    }

    /// `groups` holds each item's cell in the group column.
    pub(crate) fn trials(&self, labels: &Labels, groups: &[Option<String>], seed: u64) -> Result<Vec<Trial>> {
        let (repeats, count) = (self.repeats(), self.folds());
        require!((1..=Self::MOST).contains(&repeats), "repeats is {repeats}; use 1 to {}", Self::MOST);
        labels.require_two_classes()?;
        if let Some(per_class) = self.per_class {
            require!(
                self.folds.is_none() && self.group_column.is_none(),
                "--per-class draws its own labels, so --folds and --group-column would have no effect; leave them out"
            );
            require!(per_class > 0, "per-class is 0; use at least 1");
            require!(
                labels.members().iter().any(|members| members.len() > per_class),
                "no class has more than {per_class} labelled items, so none is left to test; lower --per-class"
            );
            let draw = |repeat: usize| Trial {
                repeat,
                given: folds::per_class(labels, per_class, seed.wrapping_add(repeat as u64)),
            };
            return Ok((0..repeats).map(draw).collect());
        }
        require!((2..=Self::MOST).contains(&count), "folds is {count}; use 2 to {}", Self::MOST);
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
        require!(
            filled == count,
            "the labelled items or their groups fill only {filled} of {count} folds; use fewer --folds"
        );
        let trial = |(repeat, fold)| Trial { repeat, given: fold_of.iter().map(|&own| own == Some(fold)).collect() };
        Ok((0..repeats).cartesian_product(0..count).map(trial).collect())
    }
}
