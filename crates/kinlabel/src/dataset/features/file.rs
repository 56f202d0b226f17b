//! What a features file holds, whatever its format.

use std::path::Path;

use itertools::Itertools;

use super::roles::{ColumnProfile, Roles};
use crate::data::Features;
use crate::understood::Understood;

/// The features of a file, and what it says of their rows.
pub struct FeatureFile {
    pub features: Features<'static>,
    /// The heading of each feature, if each has its own.
    pub headings: Vec<String>,
    /// The file's own ids, if it has any.
    pub ids: Option<Vec<String>>,
    /// The distinct values of a Parquet file's `provenance` column.
    pub provenances: Vec<String>,
    /// For each row, a Parquet file's reason why it has no features. Such a row is all zeros.
    pub notes: Option<Vec<String>>,
    /// How it was read. The caller tells the run, so that shards can be told as one.
    pub understood: Understood,
}

impl FeatureFile {
    /// `from` says where in the file at `path` the features were.
    pub(super) fn new(path: &Path, features: Features<'static>, from: String) -> Self {
        let mut understood = Understood::new("features", path, features.items());
        understood.took("features", from);
        Self { features, headings: Vec::new(), ids: None, provenances: Vec::new(), notes: None, understood }
    }

    /// The content of a table whose `columns` have these `roles`. Without an id column, `ids` is not used.
    pub(super) fn of_table(
        path: &Path,
        features: Features<'static>,
        ids: Vec<String>,
        columns: &[ColumnProfile],
        roles: &Roles,
    ) -> Self {
        let mut file = Self::new(path, features, roles.describe_features(columns));
        if let Some(from) = roles.describe_ids(columns) {
            file.set_ids(ids, from);
        }
        let headings = roles.features.iter().map(|&column| columns[column].name.clone()).collect_vec();
        if headings.len() > 1 && headings.iter().all_unique() {
            file.headings = headings;
        }
        file.understood.passed_over.extend(roles.passed_over(columns));
        file
    }

    pub(super) fn set_ids(&mut self, ids: Vec<String>, from: String) {
        self.ids = Some(ids);
        self.understood.took("ids", from);
    }
}
