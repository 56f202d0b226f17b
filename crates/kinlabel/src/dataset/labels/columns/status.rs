//! Keeps a model's guesses from passing for labels.

use foldhash::HashSet;

use super::grid::Grid;
use crate::dataset::labels::source::LabelRows;
use crate::dataset::names;
use crate::error::LabelError;
use crate::formats::table::Row;

/// A column that marks some rows as guesses.
#[derive(Clone, Copy)]
pub struct StatusColumn {
    pub column: usize,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// A table of predictions, such as kinlabel's own. The rows count whose status confirms them.
    Predictions,
    /// Some statuses confirm their rows, so only those count.
    Confirms,
    /// None does, so all rows count but the guesses. The others may be empty, or a person's name.
    MarksGuesses,
    /// It is true for the rows that count.
    Ticks,
}

impl StatusColumn {
    /// `label` is the user's choice of the label column.
    pub fn find(grid: &Grid, label: Option<usize>) -> Option<Self> {
        let found = grid.used.iter().find_map(|&column| Some(Self { column, kind: Kind::of(grid, column)? }));
        let Some(runner_up) = grid.column_named(names::RUNNER_UP) else { return found };
        // Our own predictions are guesses even if their statuses have been deleted.
        match grid.column_named(names::STATUS) {
            None if label.is_none() => Some(Self { column: runner_up, kind: Kind::Predictions }),
            own => {
                found.filter(|found| Some(found.column) == own).map(|found| Self { kind: Kind::Predictions, ..found })
            }
        }
    }

    /// For a label column that is the only one, and whose heading says that it holds guesses.
    pub fn of_guessed_labels(grid: &Grid, column: usize) -> Option<Self> {
        let is_guessed = names::words(grid.heading(column)).any(|word| names::GUESSED_LABELS.contains(word));
        is_guessed.then_some(Self { column, kind: Kind::Predictions })
    }

    pub fn marks_predictions(self) -> bool {
        self.kind == Kind::Predictions
    }

    /// Which rows count, given the user's choice.
    ///
    /// # Errors
    /// Predictions need that choice, since people correct a label there without changing its status.
    pub fn rows(self, chosen: Option<LabelRows>) -> Result<LabelRows, LabelError> {
        match chosen {
            Some(rows) => Ok(rows),
            None if self.marks_predictions() => Err(LabelError::PredictionsAsLabels),
            None => Ok(LabelRows::Given),
        }
    }

    pub fn is_confirmed(self, row: &Row) -> bool {
        let status = row.cell(self.column);
        match self.kind {
            Kind::Predictions | Kind::Confirms => names::CONFIRMED_STATUSES.contains(status),
            Kind::MarksGuesses => !names::GUESSED_STATUSES.contains(status),
            Kind::Ticks => names::TICKS.contains(status),
        }
    }
}

impl Kind {
    /// Nothing, unless the column's heading and its cells both say that some rows are not confirmed.
    fn of(grid: &Grid, column: usize) -> Option<Self> {
        let is_tick_box = names::TICK_BOXES.contains(names::words(grid.heading(column)).last()?);
        if !is_tick_box && !names::is_of_statuses(grid.heading(column)) {
            return None;
        }
        let cells: HashSet<&str> = grid.cells(column).collect();
        let has = |list: names::Names| cells.iter().any(|cell| list.contains(cell));
        if is_tick_box {
            return (has(names::TICKS) && has(names::BLANKS)).then_some(Self::Ticks);
        }
        let is_foreign =
            |cell: &&str| names::CONFIRMED_STATUSES.contains(cell) && !cell.eq_ignore_ascii_case(names::GIVEN);
        let has_our_words = has(names::OUR_GUESSES) && !cells.iter().any(is_foreign);
        if has_our_words && grid.column_named(names::STATUS) == Some(column) {
            Some(Self::Predictions)
        } else if has(names::GUESSED_STATUSES) {
            Some(if has(names::CONFIRMED_STATUSES) { Self::Confirms } else { Self::MarksGuesses })
        } else {
            names::VALIDATED_AND_PREDICTED.iter().all(|initial| cells.contains(initial)).then_some(Self::Confirms)
        }
    }
}
