//! Reads the labels in one file: tables of ids and labels, a label for each item, or UDLF's classes file.

use std::borrow::Cow;
use std::path::Path;

use itertools::Itertools;

use super::columns::{Context, Evidence, Grid, IdColumns, LabelColumns};
use super::entries::{Batch, Origin};
use super::matching::Matcher;
use super::sheets::{self, LabelSheet};
use super::source::LabelSource;
use super::table::LabelTable;
use super::{item_table, open};
use crate::data::{Column, Items};
use crate::dataset::names;
use crate::error::LabelError;
use crate::formats::npy::Npy;
use crate::formats::table::{Row, Sheet};
use crate::formats::{bytes, extension};
use crate::{Result, Run};

/// What stands between an id and its class in UDLF's classes file.
const UDLF_SEPARATOR: char = ':';

/// What is the same for every file of a [`LabelSource`].
pub(super) struct FileReader<'a> {
    pub source: &'a LabelSource,
    pub items: &'a Items,
    pub matcher: &'a Matcher<'a>,
    /// The name of a further column to read.
    pub extra_column: Option<&'a str>,
    pub run: &'a Run,
}

impl FileReader<'_> {
    /// Nothing, if the file only lists a data package's media for another file.
    pub fn read(&self, path: &Path) -> Result<Option<Batch>> {
        let mut batch = Batch::new(path);
        if extension(path) == "npy" {
            self.read_array(path, &mut batch)?;
            return Ok(Some(batch));
        }
        let (sheets, ()) = rayon::join(|| open::sheets(path), || self.matcher.prepare());
        let sheets = sheets?;
        batch.understood.passed_over.extend(sheets.describe_hidden());
        let mut sheets = sheets.visible;
        sheets.retain(|sheet| !sheet.rows.is_empty());
        if let [only] = &mut sheets[..] {
            if item_table::lists_media(path) && self.source.files.len() > 1 && !self.has_labels(&only.rows) {
                return Ok(None);
            }
            if only.rows.iter().all(|row| row.width() == 1) && !split_udlf_lines(&mut only.rows) {
                self.read_single_column(path, only, &mut batch)?;
                return Ok(Some(batch));
            }
        }
        self.read_sheets(path, &sheets, &mut batch)?;
        Ok(Some(batch))
    }

    /// A vector with a label for each item.
    fn read_array(&self, path: &Path, batch: &mut Batch) -> Result<()> {
        let mut labels = Npy::parse(&bytes::read(path)?)?.texts()?;
        for label in &mut labels {
            if names::NO_LABEL_IN_ARRAY.contains(label) {
                label.clear();
            }
        }
        let origin = Origin::new("element", path.display().to_string());
        batch.add_in_order(labels, self.items.len(), |item| origin.at(item as u64))
    }

    /// A label for each item, perhaps under a heading.
    fn read_single_column(&self, path: &Path, sheet: &Sheet, batch: &mut Batch) -> Result<()> {
        let has_heading = names::LABELS.contains(sheet.rows[0].cell(0));
        let data = if has_heading { &sheet.rows[1..] } else { &sheet.rows };
        // Labels repeat, so a column without repeats is more likely to hold ids.
        if data.iter().map(|row| row.cell(0)).all_unique() {
            return Err(LabelError::OneColumn.into());
        }
        // An empty line is an item without a label if that gives each item a line.
        let first_line = if has_heading { sheet.rows[0].line + 1 } else { 1 };
        let has_gaps = data.last().is_some_and(|last| last.line + 1 == first_line + self.items.len() as u64);
        let mut labels = vec![String::new(); if has_gaps { self.items.len() } else { data.len() }];
        let mut lines = vec![0; labels.len()];
        for (index, row) in data.iter().enumerate() {
            let item = if has_gaps { (row.line - first_line) as usize } else { index };
            labels[item] = row.cell(0).into();
            lines[item] = row.line;
        }
        batch.understood.sheets.extend(sheet.name.clone());
        let origin = origin_of(path, sheet.name.as_deref());
        batch.add_in_order(labels, self.items.len(), |item| origin.at(lines[item]))
    }

    fn read_sheets(&self, path: &Path, sheets: &[Sheet], batch: &mut Batch) -> Result<()> {
        let item_columns = self.item_columns(path, sheets)?;
        let context = Context::new(self.source, self.matcher, &item_columns);
        for LabelSheet { name, grid, layout } in sheets::with_labels(sheets, &context)? {
            if name.is_none() {
                grid.check_text(layout.ids.name(), self.matcher)?;
            }
            batch.understood.sheets.extend(name.map(String::from));
            let table = LabelTable { grid, layout, origin: origin_of(path, name), is_literal: false };
            table.read(batch, self.matcher, self.source.rows, self.extra_column)?;
        }
        for name in sheets.iter().filter_map(|sheet| sheet.name.as_ref()) {
            if !batch.understood.sheets.contains(name) {
                batch.understood.passed_over.push(format!("the sheet {name:?}, which has no labels of the items"));
            }
        }
        Ok(())
    }

    fn has_labels(&self, rows: &[Row]) -> bool {
        let grid = Grid::new(rows, self.matcher, &[]);
        let has_chosen = self.source.label_column.as_ref().is_some_and(|name| grid.column_named(name).is_some());
        has_chosen || !LabelColumns::likely(&grid, &grid.used).is_empty()
    }

    /// The items' own columns or, for a table that names no files, those of the list of media that comes with it.
    fn item_columns(&self, path: &Path, sheets: &[Sheet]) -> Result<Cow<'_, [Column]>> {
        let given = self.source.files.iter().find(|file| *file != path && item_table::lists_media(file));
        let own = Cow::Borrowed(&self.items.columns[..]);
        let Some(media) = given.cloned().or_else(|| item_table::media_beside(path)) else { return Ok(own) };
        let ids_of =
            |sheet: &Sheet| IdColumns::find(&Grid::new(&sheet.rows, self.matcher, &[]), self.matcher, None, None);
        let evidence = sheets.iter().flat_map(ids_of).map(|ids| ids.evidence).max().unwrap_or(Evidence::Nothing);
        if evidence >= Evidence::FileNames {
            return Ok(own);
        }
        match item_table::read(&media, self.items, self.run) {
            // The table has ids of its own, and the file beside it is about something else.
            Err(_) if given.is_none() && evidence > Evidence::Nothing => Ok(own),
            columns => Ok(columns?.into()),
        }
    }
}

/// Splits rows of one cell into an id and a class, if they are those of UDLF's classes file.
fn split_udlf_lines(rows: &mut [Row]) -> bool {
    let is_classes_file = rows.iter().all(|row| row.cell(0).contains(UDLF_SEPARATOR));
    if is_classes_file {
        for row in rows {
            row.cells = row.cell(0).splitn(2, UDLF_SEPARATOR).collect();
        }
    }
    is_classes_file
}

fn origin_of(path: &Path, sheet: Option<&str>) -> Origin {
    match sheet {
        Some(sheet) => Origin::new("row", format!("the sheet {sheet:?} in {}", path.display())),
        None if open::is_json(path) => Origin::new("record", path.display().to_string()),
        None => Origin::new("line", path.display().to_string()),
    }
}
