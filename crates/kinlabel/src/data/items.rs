//! The table of items: an id, a source and any further columns for each.

use std::path::{Path, PathBuf};

use kinlabel_embed::SubjectBox;

use crate::Run;
use crate::error::first_few;

/// Where an item's content is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// An image file.
    Image(PathBuf),
}

/// Something further that is known of each item, such as its site or its time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    /// Its heading.
    pub name: String,
    /// A cell for each item, in the order of the input.
    pub cells: Vec<Option<String>>,
}

impl Column {
    /// What a heading gains if the predictions have a column of that name.
    pub(crate) const PREFIX: &str = "item_";

    /// Renames any of the `columns` that has the `name` of one of ours.
    pub(crate) fn make_way_for(name: &str, columns: &mut [Self]) {
        for column in columns.iter_mut().filter(|column| column.name.eq_ignore_ascii_case(name)) {
            column.name.insert_str(0, Self::PREFIX);
        }
    }
}

/// An item that has no features.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Skipped {
    pub item: usize,
    pub reason: String,
}

/// Every item of an input, in its order.
#[derive(Clone, Debug, Default)]
pub struct Items {
    pub ids: Vec<String>,
    /// One for each id, or none at all if the items came as features.
    pub sources: Vec<Source>,
    pub columns: Vec<Column>,
    /// Each item's subject, if the user gave boxes.
    pub boxes: Option<Vec<Option<SubjectBox>>>,
    /// Further ids by which links reach an item.
    pub aliases: Vec<(String, usize)>,
    /// The number of files and folders beside the items that are not items.
    pub passed_over: usize,
}

impl Items {
    /// Items of which only the ids are known.
    pub fn from_ids(ids: Vec<String>) -> Self {
        Self { ids, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.ids.len()
    }

    /// Whether the items can be embedded and shown.
    pub fn have_sources(&self) -> bool {
        !self.sources.is_empty()
    }

    /// The file that holds an item's picture, if there is one.
    pub fn image(&self, item: usize) -> Option<&Path> {
        match self.sources.get(item)? {
            Source::Image(path) => Some(path),
        }
    }

    pub fn ids_of(&self, items: &[usize]) -> Vec<String> {
        items.iter().map(|&item| self.ids[item].clone()).collect()
    }

    /// Says which items are left out, and why.
    pub fn report_skipped(&self, skipped: &[Skipped], run: &Run) {
        let examples = first_few(skipped.iter().map(|one| format!("{} ({})", self.ids[one.item], one.reason)));
        if !skipped.is_empty() {
            run.notice(format!("skipped {} of {} items: {examples}", skipped.len(), self.len()));
        }
    }

    /// The id of each skipped item, with its reason.
    pub fn name_skipped(&self, skipped: &[Skipped]) -> Vec<(String, String)> {
        skipped.iter().map(|one| (self.ids[one.item].clone(), one.reason.clone())).collect()
    }

    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == name)
    }
}
