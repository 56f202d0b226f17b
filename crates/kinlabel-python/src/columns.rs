//! Which columns of a DataFrame are its features.

use kinlabel::columns::{ColumnProfile, Content, Roles};
use pyo3::prelude::*;

use crate::errors::raise;

/// One column, as the package's Python code describes it.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct ColumnFields {
    name: String,
    is_numeric: bool,
    is_distinct: bool,
    list_length: Option<usize>,
}

/// The positions of the features, and a phrase that names the other columns if there are any.
#[pyfunction]
pub fn feature_columns(columns: Vec<ColumnFields>) -> PyResult<(Vec<usize>, Option<String>)> {
    let profile = |column: &ColumnFields| {
        let single = if column.is_numeric { Content::Number } else { Content::Text };
        let content = column.list_length.map_or(single, Content::List);
        ColumnProfile { is_distinct: column.is_distinct, ..ColumnProfile::new(&column.name, content) }
    };
    let columns: Vec<ColumnProfile> = columns.iter().map(profile).collect();
    // The index gives a DataFrame's ids, so a column of them is passed over like any other.
    let roles = Roles { id: None, ..Roles::assign(&columns).map_err(raise)? };
    let passed_over = roles.passed_over(&columns);
    Ok((roles.features, passed_over))
}
