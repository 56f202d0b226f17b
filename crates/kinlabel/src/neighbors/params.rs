//! The settings of the search for neighbours.

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// When neighbours may be approximate, and how good they must then be.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SearchParams {
    /// Up to this many items, and in up to four dimensions at any size, the search is exact.
    pub exact_up_to: usize,
    /// The fraction of the true neighbours that an approximate search aims to find.
    pub recall: f32,
}

impl Default for SearchParams {
    fn default() -> Self {
        Self { exact_up_to: 12_000, recall: 0.98 }
    }
}

impl SearchParams {
    /// Refuses a setting that is out of range.
    pub(crate) fn check(&self) -> Result<()> {
        if self.recall > 0.0 && self.recall <= 1.0 {
            return Ok(());
        }
        Err(Error::OutOfRange {
            setting: "search.recall".into(),
            value: self.recall.to_string(),
            allowed: "more than 0, up to 1".into(),
        })
    }
}
