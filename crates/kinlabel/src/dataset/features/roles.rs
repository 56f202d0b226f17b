//! Decides which columns or arrays of a file hold the features, and which column holds the ids.

use itertools::Itertools;

use crate::dataset::names;
use crate::error::{first_few, invalid, require};
use crate::{Result, Run};

/// What is known of one column of a table or a Parquet file.
pub(super) struct ColumnProfile {
    pub name: String,
    pub is_numeric: bool,
    /// Whether its values are all different and, if numbers, whole.
    pub could_be_ids: bool,
}

/// The columns that are used.
pub(super) struct Roles {
    pub id: Option<usize>,
    pub features: Vec<usize>,
}

/// Why a column might hold the ids, from the strongest reason to the weakest.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum IdEvidence {
    NamedAndDistinctText,
    Named,
    DistinctText,
    RowNumbers,
    TextInFirstColumn,
}

impl ColumnProfile {
    /// Whether this column, at this position, only numbers the rows.
    fn holds_row_numbers(&self, position: usize) -> bool {
        let is_unnamed_index = position == 0 && self.name.is_empty();
        self.could_be_ids && (is_unnamed_index || names::ROW_NUMBERS.contains(&self.name))
    }

    fn id_evidence(&self, position: usize) -> Option<IdEvidence> {
        let is_named = names::IDS.contains(&self.name);
        let is_text = !self.is_numeric && !names::LABELS.contains(&self.name);
        let is_distinct_text = is_text && self.could_be_ids;
        if is_named && is_distinct_text {
            Some(IdEvidence::NamedAndDistinctText)
        } else if is_named {
            Some(IdEvidence::Named)
        } else if is_distinct_text {
            Some(IdEvidence::DistinctText)
        } else if self.holds_row_numbers(position) {
            Some(IdEvidence::RowNumbers)
        } else if is_text && position == 0 {
            Some(IdEvidence::TextInFirstColumn)
        } else {
            None
        }
    }

    fn could_be_feature(&self, position: usize) -> bool {
        let is_named_otherwise = names::LABELS.contains(&self.name) || names::IDS.contains(&self.name);
        self.is_numeric && !is_named_otherwise && !self.holds_row_numbers(position)
    }
}

impl Roles {
    /// Finds the id column and the columns of features. Labels and other text are left out with a notice.
    pub fn assign(columns: &[ColumnProfile], run: &Run) -> Self {
        let candidates = (0..columns.len()).filter_map(|at| Some((columns[at].id_evidence(at)?, at)));
        let id = candidates.min().map(|(_, at)| at);

        let mut features = Vec::new();
        let mut left_out = Vec::new();
        for (position, column) in columns.iter().enumerate() {
            if Some(position) == id {
                continue;
            }
            if column.could_be_feature(position) {
                features.push(position);
            } else {
                left_out.push(format!("{} {:?}", position + 1, column.name));
            }
        }
        if !left_out.is_empty() {
            run.notice(format!("these columns are not features and were left out: {}", first_few(left_out)));
        }
        Self { id, features }
    }
}

/// Which of the matrices with these names holds the features: the only one, or the only one that is named so.
pub(super) fn choose_matrix(matrices: &[&str]) -> Result<usize> {
    require!(!matrices.is_empty(), "there is no matrix of numbers; save one with a row for each item");
    if matrices.len() == 1 {
        return Ok(0);
    }
    matrices.iter().positions(|name| names::FEATURES.contains(name)).exactly_one().map_err(|_| {
        invalid!("cannot tell which of {} holds the features; name it `features`", first_few(matrices.iter().sorted()))
    })
}
