//! Where the labels are, and how to read them.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use crate::data::{Classes, Column, Prior, choices};

choices! {
    /// Which rows count as labels, in a table whose status column marks some as guesses.
    LabelRows {
        /// Those whose status says that a person gave or confirmed the label.
        Given,
        /// All of them, guesses included.
        All,
    }
}

/// Where the labels are, and how to read them.
#[derive(Clone, Debug, Default)]
pub struct LabelSource {
    /// Tables with an id column and a label column.
    pub files: Vec<PathBuf>,
    /// Ids with their labels, which are taken exactly as they are. An empty label is none.
    pub by_id: Vec<(String, String)>,
    /// A table in memory. Its columns are found as a file's are, and its labels are taken exactly.
    pub table: Vec<Column>,
    /// A label or none for each item in turn, also taken exactly.
    pub by_position: Option<Vec<Option<String>>>,
    /// Whether the items' folders are their classes.
    pub from_folders: bool,
    /// Which of an item's folders that is, from 1. By default it is the first that is not a split, such as `train`.
    pub folder_level: Option<NonZeroUsize>,
    /// Passes over labels whose ids match no item. Otherwise they are an error.
    pub ignore_missing: bool,
    /// Passes over items with several labels, and ids that fit several items. Otherwise they are an error.
    pub ignore_conflicts: bool,
    /// The id column, by name or by number from 1, where it is not evident.
    pub id_column: Option<String>,
    /// The label column, likewise.
    pub label_column: Option<String>,
    /// Takes every label as it is written: `NA` is a class, and `Rose` is not `rose`.
    pub exact: bool,
    /// Needed for kinlabel's own predictions. Of other tables with guesses, the confirmed rows count by default.
    pub rows: Option<LabelRows>,
    /// The classes, in the order of the results. Without them, the classes are the labels that occur, in byte order.
    ///
    /// Unless `exact` is set, a label from a file or a folder that differs from just one of them only in case or
    /// spacing counts as that class.
    pub classes: Option<Classes>,
    /// In place of `classes`, a file with one on each line, or a table with the columns `class` and `description`.
    pub classes_file: Option<PathBuf>,
    /// What is believed of each item before its label is seen, with a column for each of `classes`.
    pub prior: Option<Prior>,
}

impl LabelSource {
    /// One table with an id column and a label column.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self { files: vec![path.into()], ..Self::default() }
    }

    /// A label or none for each item in turn.
    pub fn by_position<S: Into<String>>(labels: impl IntoIterator<Item = Option<S>>) -> Self {
        let labels = labels.into_iter().map(|label| label.map(Into::into)).collect();
        Self { by_position: Some(labels), ..Self::default() }
    }

    /// Every file that is read, so that none is written over.
    pub(crate) fn files_read(&self) -> Vec<PathBuf> {
        self.files.iter().chain(&self.classes_file).cloned().collect()
    }

    pub(crate) fn declares_classes(&self) -> bool {
        self.classes.is_some() || self.classes_file.is_some()
    }

    /// Whether it names no labels at all.
    pub(crate) fn is_empty(&self) -> bool {
        self.files.is_empty() && !self.from_folders && !self.is_in_memory()
    }

    pub(super) fn is_in_memory(&self) -> bool {
        !self.by_id.is_empty() || self.by_position.is_some() || !self.table.is_empty()
    }
}
