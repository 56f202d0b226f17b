//! All that a fit is told about the classes.

use super::{Labels, Prior};

/// Labels, and perhaps a prior with a row for each of their items and a column for each of their classes.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Supervision {
    pub labels: Labels,
    pub prior: Option<Prior>,
}

impl Supervision {
    /// The same for the given items alone.
    pub fn select(&self, items: &[usize]) -> Self {
        Self { labels: self.labels.select(items), prior: self.prior.as_ref().map(|prior| prior.select(items)) }
    }

    /// The same with only the labels that `keep` accepts. The prior stays whole, since no label went into it.
    pub fn keeping(&self, keep: impl Fn(usize) -> bool) -> Self {
        Self { labels: self.labels.keeping(keep), prior: self.prior.clone() }
    }
}

impl From<Labels> for Supervision {
    fn from(labels: Labels) -> Self {
        Self { labels, prior: None }
    }
}
