//! Keeps the guesses in earlier predictions from passing for labels.

use super::source::LabelRows;
use crate::Result;
use crate::data::ChosenBy;
use crate::dataset::names;
use crate::error::LabelError;

/// Whether the cells of a status column show a table to be predictions.
pub(super) fn holds_guesses<'a>(statuses: impl IntoIterator<Item = &'a str>) -> bool {
    statuses.into_iter().any(|status| names::GUESSED_STATUSES.contains(status))
}

/// Which rows of a table count as labels.
#[derive(Clone, Copy)]
pub(super) enum StatusFilter {
    /// The table holds no guesses, so all do.
    NoGuesses,
    /// The table holds predictions, of which these do.
    Predictions(LabelRows),
}

impl StatusFilter {
    /// Judges a table by its `statuses`. If they include guesses, the user must have chosen the `rows`.
    pub fn new<'a>(statuses: impl IntoIterator<Item = &'a str>, rows: Option<LabelRows>) -> Result<Self> {
        if !holds_guesses(statuses) {
            return Ok(Self::NoGuesses);
        }
        match rows {
            Some(rows) => Ok(Self::Predictions(rows)),
            None => Err(LabelError::PredictionsAsLabels.into()),
        }
    }

    pub fn keeps(self, status: &str) -> bool {
        match self {
            Self::NoGuesses | Self::Predictions(LabelRows::All) => true,
            Self::Predictions(LabelRows::Given) => names::GIVEN_STATUSES.contains(status),
        }
    }

    /// The cell in `extra_column` of a row that has none of its own.
    ///
    /// Predictions do not say which labels were picked, corrected or guessed, so none of them is a fair test of
    /// accuracy. They all count as picked by eye.
    pub fn default_extra(self, extra_column: Option<&str>) -> Option<String> {
        match self {
            Self::Predictions(_) if extra_column == Some(names::CHOSEN_BY) => Some(ChosenBy::Review.to_string()),
            _ => None,
        }
    }
}
