//! Where the labels are, and how to read them.

use std::path::PathBuf;

use crate::data::{Classes, Prior, choices};

choices! {
    /// Which rows of a `predictions.csv` count as labels.
    LabelRows {
        /// Those whose status is `given`.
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
    /// If `by_id` comes from a table with a `status` column, the cell of each entry. They are judged as a file's are.
    pub statuses: Option<Vec<String>>,
    /// A label or none for each item in turn, also taken exactly.
    pub by_position: Option<Vec<Option<String>>>,
    /// Whether each item's first folder is its class.
    pub from_folders: bool,
    /// The id column, by name or by number from 1, where it is not evident.
    pub id_column: Option<String>,
    /// The label column, likewise.
    pub label_column: Option<String>,
    /// Keeps labels apart that differ only in case or spacing, from each other and from the declared `classes`.
    pub exact: bool,
    /// Needed when a file's status column, or `statuses`, shows that some labels are guesses.
    pub rows: Option<LabelRows>,
    /// The classes, in the order of the results. Without them, the classes are the labels that occur, in byte order.
    ///
    /// Unless `exact` is set, a label from a file or a folder that differs from just one of them only in case or
    /// spacing counts as that class.
    pub classes: Option<Classes>,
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

    /// Whether it names no labels at all.
    pub(crate) fn is_empty(&self) -> bool {
        let in_memory = !self.by_id.is_empty() || self.by_position.is_some();
        self.files.is_empty() && !self.from_folders && !in_memory
    }
}
