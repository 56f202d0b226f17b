//! Saves labels into the user's own file, and changes nothing else in it.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use itertools::Itertools;

use crate::dataset::labels::columns::{CHOSEN_BY, Layout, column_named};
use crate::dataset::labels::matching::Matcher;
use crate::error::require;
use crate::formats::delimited;
use crate::formats::extension;
use crate::formats::output::Outputs;
use crate::formats::table::{self, Row, Table, guard, unguard};
use crate::{Error, Result};

const MARK: &str = "\u{feff}";

/// A new state for one item's row.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Edit {
    pub item: usize,
    /// Empty for no label.
    pub label: String,
    pub chosen_by: String,
    /// Whether the row goes too, if it holds nothing else.
    pub removes_row: bool,
}

/// A labels file as its lines, of which only those that change are written anew.
pub struct LabelFile<'a> {
    path: &'a Path,
    original: Vec<u8>,
    lines: Vec<String>,
    rows: Vec<Row>,
    layout: Layout,
    delimiter: u8,
    /// The rows that name each item.
    rows_of: HashMap<usize, Vec<usize>>,
}

fn content(path: &Path) -> Result<Vec<u8>> {
    if path.exists() { fs::read(path).map_err(Error::reading(path)) } else { Ok(Vec::new()) }
}

/// The names in a new file, given the user's choice of the id and label columns, by name or by number from 1.
fn new_header(columns: [Option<&str>; 2]) -> Vec<&str> {
    let numbers = columns.map(|column| column?.parse::<usize>().ok().filter(|number| (1..1000).contains(number)));
    let mut names = vec![""; numbers.into_iter().flatten().max().unwrap_or(0)];
    for ((column, number), usual) in columns.into_iter().zip(numbers).zip(["id", "label"]) {
        match number {
            Some(number) => names[number - 1] = usual,
            None => names.push(column.unwrap_or(usual)),
        }
    }
    names
}

impl<'a> LabelFile<'a> {
    /// Nothing, if the file is of a kind that cannot be rewritten faithfully. A missing file is an empty one.
    pub fn open(path: &'a Path, matcher: &Matcher, columns: [Option<&str>; 2]) -> Result<Option<Self>> {
        let (original, format) = (content(path)?, extension(path));
        let text = std::str::from_utf8(&original)
            .ok()
            .filter(|text| !text.contains('\0') && !text.replace("\r\n", "").contains('\r'));
        let Some(text) = text.filter(|_| ["csv", "tsv", "txt"].contains(&format.as_str())) else { return Ok(None) };
        let text = match text.trim_start_matches(MARK) {
            text if text.trim().is_empty() => new_header(columns).join(if format == "tsv" { "\t" } else { "," }) + "\n",
            text => text.to_string(),
        };
        let (delimiter, lines) =
            (delimited::delimiter(text.as_bytes()), text.split_inclusive('\n').map(String::from).collect());
        let rows = Table::of_text(text.into()).into_rows().map_err(|error| error.in_file(path))?;
        let Ok(layout) = Layout::find(&rows, matcher, columns[0], columns[1]) else { return Ok(None) };
        let item = |at: usize| Some((matcher.item(unguard(rows[at].cell(layout.id))).ok()?, at));
        let rows_of = (layout.first_data..rows.len()).filter_map(item).into_group_map();
        let file = Self { path, original, lines, rows, layout, delimiter, rows_of };
        Ok((delimiter != b' ' && file.column("status").is_none_or(|status| !table::holds_guesses(&file.rows, status)))
            .then_some(file))
    }

    fn column(&self, name: &str) -> Option<usize> {
        column_named(&self.rows[self.layout.header?], name)
    }

    pub fn lists(&self, item: usize) -> bool {
        self.rows_of.contains_key(&item)
    }

    /// What the file says of how an item was chosen, whether or not it has a label yet.
    pub fn chosen_by(&self, item: usize) -> Option<&str> {
        let column = self.column(CHOSEN_BY)?;
        self.rows_of.get(&item)?.iter().map(|&row| self.rows[row].cell(column)).find(|cell| !cell.is_empty())
    }

    fn line_end(&self) -> &'static str {
        if self.lines[0].ends_with("\r\n") { "\r\n" } else { "\n" }
    }

    /// The lines that a row takes up.
    fn span(&self, row: usize) -> std::ops::RangeInclusive<usize> {
        let first = self.rows[row].line as usize - 1;
        first..=(first + self.rows[row].cells.as_slice().matches('\n').count()).min(self.lines.len() - 1)
    }

    fn line(&self, cells: &[String]) -> String {
        let mut writer = csv::WriterBuilder::new().delimiter(self.delimiter).from_writer(Vec::new());
        writer.write_record(cells).expect("written to memory");
        let line = String::from_utf8(writer.into_inner().expect("written to memory")).expect("made of text");
        format!("{}{}", &line[..line.len() - 1], self.line_end())
    }

    /// Gives every row one more cell, under the name [`CHOSEN_BY`], and returns its place.
    fn add_column(&mut self) -> usize {
        let table = self.layout.header.unwrap_or(self.layout.first_data)..self.rows.len();
        let width = self.rows[table.clone()].iter().map(|row| row.cells.len()).max().unwrap_or(0);
        for row in table {
            let (last, padding) = (
                *self.span(row).end(),
                char::from(self.delimiter).to_string().repeat(width + 1 - self.rows[row].cells.len()),
            );
            let end = self.lines[last].trim_end_matches(['\r', '\n']).len();
            self.lines[last].insert_str(end, &(padding + if Some(row) == self.layout.header { CHOSEN_BY } else { "" }));
        }
        width
    }

    /// Writes the edits, and returns those that would undo them. The file is on disk when this returns.
    pub fn save(mut self, edits: &[Edit], ids: &[String]) -> Result<Vec<Edit>> {
        let Layout { id, label, header, first_data } = self.layout;
        let end = self.line_end();
        self.lines.last_mut().filter(|last| !last.ends_with('\n')).into_iter().for_each(|last| last.push_str(end));
        let chosen_by = self.column(CHOSEN_BY).unwrap_or_else(|| self.add_column());
        let width = header.map_or(0, |header| self.rows[header].cells.len()).max(chosen_by + 1);
        let (mut undo, mut added) = (Vec::new(), String::new());
        for edit in edits {
            let filled = |cells: &csv::StringRecord| {
                let mut cells = cells.iter().map(String::from).pad_using(width, |_| String::new()).collect_vec();
                (cells[label], cells[chosen_by]) = (guard(&edit.label).into(), edit.chosen_by.clone());
                cells
            };
            let rows = self.rows_of.get(&edit.item).cloned().unwrap_or_default();
            let before = rows.iter().map(|&row| &self.rows[row]).max_by_key(|row| !row.cell(label).is_empty());
            let cell = |column| before.map_or("", |row| unguard(row.cell(column))).to_string();
            undo.push(Edit {
                item: edit.item,
                label: cell(label),
                chosen_by: cell(chosen_by),
                removes_row: rows.is_empty(),
            });
            if rows.is_empty() && !edit.removes_row {
                let mut cells = filled(&csv::StringRecord::new());
                cells[id] = guard(&ids[edit.item]).into();
                added += &self.line(&cells);
            }
            for row in rows {
                let (cells, span) = (filled(&self.rows[row].cells), self.span(row));
                let goes = edit.removes_row && cells.iter().enumerate().all(|(at, cell)| at == id || cell.is_empty());
                self.lines[span.clone()].fill(String::new());
                self.lines[*span.start()] = if goes { String::new() } else { self.line(&cells) };
            }
        }
        if header.is_none() {
            let name = |at: usize| {
                [(id, "id"), (label, "label"), (chosen_by, CHOSEN_BY)]
                    .iter()
                    .find(|named| named.0 == at)
                    .map_or("", |named| named.1)
            };
            let (first, names) =
                (*self.span(first_data).start(), self.line(&(0..width).map(|at| name(at).into()).collect_vec()));
            self.lines[first].insert_str(0, &names);
        }
        let (mut outputs, mark) =
            (Outputs::default(), if self.original.starts_with(MARK.as_bytes()) { MARK } else { "" });
        outputs.add_bytes(self.path, format!("{mark}{}{added}", self.lines.concat()))?;
        require!(
            content(self.path)? == self.original,
            "{} was changed by another program just now; try again",
            self.path.display()
        );
        outputs.commit().map(|()| undo)
    }
}
