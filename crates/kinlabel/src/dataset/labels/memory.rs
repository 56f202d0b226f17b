//! The labels that the caller holds in memory. They are taken to the letter.

use itertools::Itertools;

use super::columns::{Context, Grid, Layout};
use super::entries::{Batch, IN_MEMORY, Origin};
use super::file::FileReader;
use super::table::LabelTable;
use crate::data::Column;
use crate::formats::table::Row;
use crate::{Error, Result};

/// Nothing, if there are none.
pub(super) fn read(reader: &FileReader) -> Result<Option<Batch>> {
    let FileReader { source, items, matcher, extra_column, .. } = *reader;
    if !source.is_in_memory() {
        return Ok(None);
    }
    let mut batch = Batch::new(IN_MEMORY);
    let origin = Origin::new("row", IN_MEMORY);
    if let Some(labels) = &source.by_position {
        let labels = labels.iter().map(|label| label.clone().unwrap_or_default()).collect();
        batch.add_in_order(labels, items.len(), |item| origin.at(item as u64))?;
    }

    let (ids, labels): (Vec<_>, Vec<_>) =
        source.by_id.iter().filter(|(_, label)| !label.is_empty()).map(|(id, label)| (id, label)).unzip();
    for ((id, found), label) in ids.iter().zip(matcher.find_all(&ids)).zip(labels) {
        batch.add(id, &found, label, None, origin.clone());
    }

    if !source.table.is_empty() {
        let rows = rows_of(&source.table)?;
        let context = Context::new(source, matcher, &items.columns);
        let grid = Grid::with_header(&rows);
        let layout = Layout::find(&grid, &context)?;
        LabelTable { grid, layout, origin, is_literal: true }.read(&mut batch, matcher, source.rows, extra_column)?;
    }
    Ok(Some(batch))
}

/// The header, and then the rows, which are numbered from 0.
fn rows_of(columns: &[Column]) -> Result<Vec<Row>> {
    let length = columns[0].cells.len();
    if let Some(other) = columns.iter().find(|column| column.cells.len() != length) {
        return Err(Error::RowCount { what: "a column of the labels", rows: other.cells.len(), items: length });
    }
    let header = Row { line: 0, cells: columns.iter().map(|column| &column.name).collect() };
    let row = |row: usize| Row {
        line: row as u64,
        cells: columns.iter().map(|column| column.cells[row].as_deref().unwrap_or_default()).collect(),
    };
    Ok([header].into_iter().chain((0..length).map(row)).collect_vec())
}
