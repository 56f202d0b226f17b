//! Keeps a model's guesses from passing for labels.

use super::grid::Grid;
use crate::dataset::labels::source::LabelRows;
use crate::dataset::names;
use crate::error::LabelError;
use crate::formats::table::Row;

/// A column that marks some rows as guesses.
#[derive(Clone, Copy)]
pub struct StatusColumn {
    pub column: usize,
    /// Whether the table is kinlabel's own predictions, or what is left of them.
    pub is_ours: bool,
}

impl StatusColumn {
    pub fn find(grid: &Grid) -> Option<Self> {
        let is_named =
            |heading: &str| names::normalize(heading).ends_with(names::STATUS) || names::METHODS.contains(heading);
        let mut named = grid.used.iter().copied().filter(|&column| is_named(grid.heading(column)));
        let column = named.find(|&column| grid.cells(column).any(|cell| names::GUESSED_STATUSES.contains(cell)))?;

        let is_foreign =
            |cell: &str| names::CONFIRMED_STATUSES.contains(cell) && !cell.eq_ignore_ascii_case(names::GIVEN);
        let has_our_words = grid.column_named(names::STATUS) == Some(column) && !grid.cells(column).any(is_foreign);
        Some(Self { column, is_ours: has_our_words || grid.column_named(names::RUNNER_UP).is_some() })
    }

    /// Which rows count, given the user's choice.
    ///
    /// # Errors
    /// Our own predictions need that choice, since people correct a label there without changing its status.
    pub fn rows(self, chosen: Option<LabelRows>) -> Result<LabelRows, LabelError> {
        match chosen {
            Some(rows) => Ok(rows),
            None if self.is_ours => Err(LabelError::PredictionsAsLabels),
            None => Ok(LabelRows::Given),
        }
    }

    pub fn is_confirmed(self, row: &Row) -> bool {
        names::CONFIRMED_STATUSES.contains(row.cell(self.column))
    }
}
