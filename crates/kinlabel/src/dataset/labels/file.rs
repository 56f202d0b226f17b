//! Reads the labels in one file: a table of ids and labels, a label for each item, or UDLF's classes file.

use std::path::Path;

use itertools::Itertools;

use super::columns::Layout;
use super::entries::{self, Entry, Origin};
use super::matching::Matcher;
use super::source::LabelSource;
use super::status::StatusFilter;
use crate::Result;
use crate::data::limits;
use crate::dataset::names;
use crate::error::{LabelError, require};
use crate::formats::csv::unguard;
use crate::formats::npy::Npy;
use crate::formats::table::{Row, Table};
use crate::formats::{bytes, extension};

/// What stands between an id and its class in UDLF's classes file.
const UDLF_SEPARATOR: char = ':';
/// A line whose id starts with this, and matches no item, is a comment.
const COMMENT: char = '#';

/// What is the same for every file of a [`LabelSource`].
pub(super) struct FileReader<'a> {
    pub source: &'a LabelSource,
    pub matcher: &'a Matcher<'a>,
    pub items: usize,
    /// The name of a further column to read.
    pub extra_column: Option<&'a str>,
}

impl FileReader<'_> {
    pub fn read<'p>(&self, path: &'p Path) -> Result<Vec<Entry<'p>>> {
        match extension(path).as_str() {
            "npy" => self.read_array(path),
            _ => self.read_table(path),
        }
    }

    /// A vector with a label for each item.
    fn read_array<'p>(&self, path: &'p Path) -> Result<Vec<Entry<'p>>> {
        let mut labels = Npy::parse(&bytes::read(path)?)?.texts()?;
        for label in &mut labels {
            if names::NO_LABEL_IN_ARRAY.contains(label) {
                label.clear();
            }
        }
        entries::by_position(labels, self.items, |item| Some(Origin { path, line: item as u64 + 1 }))
    }

    fn read_table<'p>(&self, path: &'p Path) -> Result<Vec<Entry<'p>>> {
        let mut rows = Table::open(path, limits::TABLE_BYTES)?.into_rows()?;
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        if rows.iter().all(|row| row.width() == 1) {
            let is_classes_file = rows.iter().all(|row| row.cell(0).contains(UDLF_SEPARATOR));
            if !is_classes_file {
                return self.read_single_column(path, &rows);
            }
            for row in &mut rows {
                row.cells = row.cell(0).splitn(2, UDLF_SEPARATOR).collect();
            }
        }
        self.read_ids_and_labels(path, &rows)
    }

    /// A label for each item, perhaps under a heading.
    fn read_single_column<'p>(&self, path: &'p Path, rows: &[Row]) -> Result<Vec<Entry<'p>>> {
        let has_heading = names::LABELS.contains(rows[0].cell(0));
        let data = if has_heading { &rows[1..] } else { rows };
        let labels = data.iter().map(|row| row.cell(0).to_string()).collect_vec();
        // Labels repeat, so a column without repeats is more likely to hold ids.
        if labels.iter().all_unique() {
            return Err(LabelError::OneColumn.into());
        }
        entries::by_position(labels, self.items, |item| Some(Origin { path, line: data[item].line }))
    }

    fn read_ids_and_labels<'p>(&self, path: &'p Path, rows: &[Row]) -> Result<Vec<Entry<'p>>> {
        let LabelSource { id_column, label_column, .. } = self.source;
        let layout = Layout::find(rows, self.matcher, id_column.as_deref(), label_column.as_deref())?;
        let data = &rows[layout.first_data..];
        let status_column = layout.column_named(rows, names::STATUS);
        let extra_column = self.extra_column.and_then(|name| layout.column_named(rows, name));
        let filter = StatusFilter::new(data.iter().map(|row| cell_in(row, status_column)), self.source.rows)?;

        let mut entries = Vec::new();
        let mut unmatched = Vec::new();
        for row in data {
            let line = row.line;
            let id = unguard(row.cell(layout.id));
            let label = unguard(row.cell(layout.label));
            if label.is_empty() || !filter.keeps(cell_in(row, status_column)) || layout.repeats_header(rows, row) {
                continue;
            }
            require!(
                !label.contains(['\n', '\r']),
                "the label on line {line} runs over several lines; check its quotes"
            );
            let Some(item) = entries::find_item(self.matcher, id, Some(line))? else {
                if !id.starts_with(COMMENT) {
                    unmatched.push((id.to_string(), line));
                }
                continue;
            };
            let extra = match cell_in(row, extra_column) {
                "" => filter.default_extra(self.extra_column),
                cell => Some(cell.into()),
            };
            entries.push(Entry { item, label: label.into(), extra, origin: Some(Origin { path, line }) });
        }
        if !unmatched.is_empty() {
            return Err(LabelError::UnmatchedIds { ids: unmatched, example: self.matcher.id(0).into() }.into());
        }
        Ok(entries)
    }
}

/// A row's cell in a column that the table may lack.
fn cell_in(row: &Row, column: Option<usize>) -> &str {
    column.map_or("", |column| row.cell(column))
}
