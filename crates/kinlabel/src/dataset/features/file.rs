//! What a features file holds, whatever its format.

use crate::data::Features;

/// The features of a file, and what it says of their rows.
pub struct FeatureFile {
    pub features: Features<'static>,
    /// The file's own ids, if it has any.
    pub ids: Option<Vec<String>>,
    /// The distinct values of a Parquet file's `provenance` column.
    pub provenances: Vec<String>,
    /// For each row, a Parquet file's reason why it has no features. Such a row is all zeros.
    pub notes: Option<Vec<String>>,
}

impl FeatureFile {
    pub fn new(features: Features<'static>, ids: Option<Vec<String>>) -> Self {
        Self { features, ids, provenances: Vec::new(), notes: None }
    }
}
