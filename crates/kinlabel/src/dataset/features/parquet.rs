//! Features in a Parquet file: one column of lists, or a column for each dimension.

use std::path::Path;

use itertools::Itertools;

use super::file::FeatureFile;
use super::roles::{ColumnProfile, Roles, choose_matrix};
use crate::data::Features;
use crate::dataset::names;
use crate::formats::parquet::{Field, Matrix, Reader};
use crate::{Result, Run};

pub(super) fn read(path: &Path, run: &Run) -> Result<FeatureFile> {
    let reader = Reader::open(path)?;
    let is_ours = |field: &Field| [names::PROVENANCE, names::NOTE].contains(&field.name.as_str());
    let plain_columns = reader.fields().iter().positions(|field| !field.is_list && !is_ours(field)).collect_vec();
    let profiles: Vec<ColumnProfile> = plain_columns.iter().map(|&column| profile(&reader, column)).try_collect()?;
    let roles = Roles::assign(&profiles, run);

    let numeric_columns = roles.features.iter().map(|&position| plain_columns[position]).collect_vec();
    let matrix = read_matrix(&reader, &numeric_columns)?;
    let features = Features::new(matrix.values, matrix.width)?;
    let ids = roles.id.map(|position| reader.texts(plain_columns[position])).transpose()?;
    let provenances = texts_named(&reader, names::PROVENANCE)?.unwrap_or_default();
    let notes = texts_named(&reader, names::NOTE)?;
    Ok(FeatureFile { features, ids, provenances: provenances.into_iter().unique().collect(), notes })
}

fn profile(reader: &Reader, column: usize) -> Result<ColumnProfile> {
    let field = &reader.fields()[column];
    // Whole numbers may be features too, and only those at either end are worth reading to find out.
    let is_at_an_end = column == 0 || column + 1 == reader.fields().len();
    let is_candidate = !field.is_fractional && (!field.is_numeric || is_at_an_end);
    let could_be_ids = is_candidate && reader.texts(column)?.iter().all_unique();
    Ok(ColumnProfile { name: field.name.clone(), is_numeric: field.is_numeric, could_be_ids })
}

/// A column of lists of numbers if there is one, and otherwise the `numeric_columns`.
fn read_matrix(reader: &Reader, numeric_columns: &[usize]) -> Result<Matrix> {
    let fields = reader.fields();
    let list_columns = fields.iter().positions(|field| field.is_list && field.is_numeric).collect_vec();
    if list_columns.is_empty() && !numeric_columns.is_empty() {
        return reader.matrix_of_columns(numeric_columns);
    }
    let chosen = choose_matrix(&list_columns.iter().map(|&column| fields[column].name.as_str()).collect_vec())?;
    reader.matrix_of_lists(list_columns[chosen])
}

fn texts_named(reader: &Reader, name: &str) -> Result<Option<Vec<String>>> {
    let column = reader.fields().iter().position(|field| !field.is_list && field.name == name);
    column.map(|column| reader.texts(column)).transpose()
}
