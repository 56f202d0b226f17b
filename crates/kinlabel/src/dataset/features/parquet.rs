//! Features in a Parquet file: one column of lists, or a column for each dimension.

use std::path::Path;

use itertools::Itertools;

use super::file::FeatureFile;
use super::roles::{ColumnProfile, Content, Roles, SAMPLE_ROWS};
use crate::Result;
use crate::data::Features;
use crate::dataset::names;
use crate::error::invalid;
use crate::formats::notation;
use crate::formats::parquet::{Field, Kind, Matrix, Reader};

pub(super) fn read(path: &Path) -> Result<FeatureFile> {
    let reader = Reader::open(path)?;
    let is_ours = |field: &Field| [names::PROVENANCE, names::NOTE].contains(&field.name.as_str());
    let columns = reader.fields().iter().positions(|field| !is_ours(field)).collect_vec();
    let profiles: Vec<ColumnProfile> = columns.iter().map(|&column| profile(&reader, column)).try_collect()?;
    let roles = Roles::assign(&profiles)?;

    let feature_columns = roles.features.iter().map(|&position| columns[position]).collect_vec();
    let first = feature_columns[0];
    let matrix = match profiles[roles.features[0]].content {
        Content::List(length) if reader.fields()[first].kind == Kind::Text => {
            matrix_of_printed_lists(&reader.texts(first)?, length)?
        }
        Content::List(_) => reader.matrix_of_lists(first)?,
        _ => reader.matrix_of_columns(&feature_columns)?,
    };
    let features = Features::new(matrix.values, matrix.width)?;
    let ids = roles.id.map(|position| reader.texts(columns[position])).transpose()?;
    let provenances = texts_named(&reader, names::PROVENANCE)?.unwrap_or_default();
    Ok(FeatureFile {
        provenances: provenances.into_iter().unique().collect(),
        notes: texts_named(&reader, names::NOTE)?,
        ..FeatureFile::of_table(path, features, ids.unwrap_or_default(), &profiles, &roles)
    })
}

fn profile(reader: &Reader, column: usize) -> Result<ColumnProfile> {
    let field = &reader.fields()[column];
    let content = match (field.kind, field.list_length) {
        (Kind::Whole | Kind::Fractional, Some(length)) => Content::List(length),
        (Kind::Whole | Kind::Fractional, None) => Content::Number,
        (_, Some(_)) => return Ok(ColumnProfile::new(&field.name, Content::List(0))),
        (Kind::Time, None) => Content::Time,
        (Kind::Text, None) => Content::Text,
    };
    let profile = ColumnProfile { is_index: field.is_index, ..ColumnProfile::new(&field.name, content) };
    let cells = match (content, field.kind) {
        (Content::List(_), _) => return Ok(profile),
        _ if field.is_index => reader.texts(column)?,
        (_, Kind::Fractional) => return Ok(profile),
        // There may be thousands of these, and most are features.
        (_, Kind::Whole) => reader.leading_texts(column, SAMPLE_ROWS)?,
        _ => reader.texts(column)?,
    };
    Ok(match cells.first().and_then(|cell| notation::list_length(cell)) {
        Some(length) => ColumnProfile::new(&field.name, Content::List(length)),
        None => profile.with_cells(cells.iter().map(String::as_str)),
    })
}

/// Lists that have been through a CSV file are text.
fn matrix_of_printed_lists(cells: &[String], width: usize) -> Result<Matrix> {
    let mut values = Vec::new();
    for (row, cell) in cells.iter().enumerate() {
        notation::parse_list(cell, width, &mut values)
            .map_err(|error| invalid!("row {row} (counting from 0): {error}"))?;
    }
    Ok(Matrix { values, width })
}

fn texts_named(reader: &Reader, name: &str) -> Result<Option<Vec<String>>> {
    let column = reader.fields().iter().position(|field| field.list_length.is_none() && field.name == name);
    column.map(|column| reader.texts(column)).transpose()
}
