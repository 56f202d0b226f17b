//! What the user says of the items' classes: labels, declared classes and a prior.

use super::input::Input;
use super::labels::{Annotations, LabelRows, LabelSource};
use super::names::CHOSEN_BY;
use super::sites;
use crate::data::{ChosenBy, Collection, Items, Labels, Prior, Sites, Supervision};
use crate::error::{invalid, require};
use crate::{Error, Remedy, Result, Run};

/// The content of a [`LabelSource`], by item.
pub struct Given {
    pub supervision: Supervision,
    /// For each item, its cell in the further column of the labels that was asked for.
    pub column: Vec<Option<String>>,
    pub sites: Option<Sites>,
    /// Whether a model's guesses were taken as labels.
    pub has_guesses: bool,
    classes_are_declared: bool,
}

impl Given {
    /// Reads the labels, with how each was chosen.
    pub fn read(source: &LabelSource, items: &Items, run: &Run) -> Result<Self> {
        Self::read_with(source, items, Some(CHOSEN_BY), run)
    }

    /// Reads the labels, with their cells in some other `column`.
    pub fn read_with(source: &LabelSource, items: &Items, column: Option<&str>, run: &Run) -> Result<Self> {
        Self::new(source.read(items, column, run)?, source)
    }

    /// Takes the `annotations` that were read from `source`.
    pub fn new(annotations: Annotations, source: &LabelSource) -> Result<Self> {
        if let Some(prior) = &source.prior {
            check_prior(prior, source, &annotations.labels)?;
        }
        Ok(Self {
            supervision: Supervision { labels: annotations.labels, prior: source.prior.clone() },
            column: annotations.extra,
            sites: None,
            has_guesses: source.rows == Some(LabelRows::All),
            classes_are_declared: source.declares_classes(),
        })
    }

    /// The same with the items' sites, if the `input` says where to find them.
    pub fn with_sites(self, input: &Input, source: &LabelSource, items: &Items, run: &Run) -> Result<Self> {
        let classes = self.supervision.labels.classes();
        let sites = input.groups.as_ref().map(|grouping| sites::read(grouping, items, source, classes, run));
        let sites = sites.transpose()?;
        if let Some([only]) = sites.as_ref().map(Sites::names) {
            return Err(invalid!("all the items are in one group, {only:?}; group them in another way, or not at all"));
        }
        Ok(Self { sites, ..self })
    }

    /// How an item came to be labelled, if the further column is `chosen_by` and says so.
    pub fn chosen_by(&self, item: usize) -> Option<ChosenBy> {
        self.column[item].as_ref()?.parse().ok()
    }

    /// The supervision without the labels of skipped items. A class that only they had goes too, unless it is declared.
    pub fn usable(&self, collection: &Collection, run: &Run) -> Supervision {
        let has_label = |item: usize| self.supervision.labels.class(item).is_some();
        let lost = collection.skipped.iter().filter(|skipped| has_label(skipped.item)).count();
        if lost == 0 {
            return self.supervision.clone();
        }
        run.notice(format!("{lost} of the skipped items had labels, which go unused"));
        let usable = self.supervision.keeping(|item| collection.row(item).is_some());
        if self.classes_are_declared { usable } else { usable.labels.without_empty_classes().into() }
    }
}

fn check_prior(prior: &Prior, source: &LabelSource, labels: &Labels) -> Result<()> {
    if !source.declares_classes() {
        return Err(Error::usage("a prior needs the classes of its columns", Remedy::Give(&["classes"])));
    }
    let items = labels.items();
    let (rows, columns) = prior.probabilities().dim();
    if rows != items {
        return Err(Error::RowCount { what: "the prior", rows, items });
    }
    let classes = labels.classes().len();
    require!(columns == classes, "the prior has {columns} columns for {classes} classes; give one for each");
    Ok(())
}
