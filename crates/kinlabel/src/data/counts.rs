//! How many items a class has.

use serde::Serialize;

/// The size of one class, in the whole collection or in one group: a line of `counts.csv`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ClassCount {
    /// The class.
    pub class: String,
    /// The group; nothing for the whole collection.
    pub group: Option<String>,
    /// The number of items that the class is thought to have, with the predictions' errors allowed for.
    pub count: f64,
    /// The lower end of its 95% interval.
    pub low: usize,
    /// The upper end.
    pub high: usize,
    /// The number of items that have this label in the predictions.
    pub in_table: usize,
    /// The number of those whose label was given.
    pub given: usize,
}
