//! Saves labels into the user's own file, and changes nothing else in it.

use std::collections::HashMap;
use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use super::columns::{Context, Grid, Layout};
use crate::dataset::names::CHOSEN_BY;
use crate::error::LabelError;
use crate::formats::csv::{self, BYTE_ORDER_MARK, guard, unguard};
use crate::formats::extension;
use crate::formats::output::Outputs;
use crate::formats::table::{Row, Table};
use crate::{Error, Result};

/// The formats whose lines can be rewritten one by one.
const TEXT_FORMATS: [&str; 3] = ["csv", "tsv", "txt"];
/// The headings of the id column and the label column, where the user has chosen none.
const USUAL_HEADINGS: [&str; 2] = ["id", "label"];
/// In a new file, a larger number is taken as a column's heading and not as its place.
const LAST_COLUMN_NUMBER: usize = 999;

/// Where `review` saves labels when it cannot rewrite `file`.
pub fn review_beside(file: &Path) -> PathBuf {
    file.with_extension("review.csv")
}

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

/// Where the labels lie in a file that can be rewritten.
struct PlainLayout {
    /// An index into the file's rows.
    header: Option<usize>,
    /// Likewise.
    first_data: usize,
    /// The column of ids, from 0.
    id: usize,
    /// The column of labels, from 0.
    label: usize,
    chosen_by: Option<usize>,
}

/// A labels file as its lines, of which only those that change are written anew.
pub struct LabelFile<'a> {
    path: &'a Path,
    /// The content when the file was opened.
    original: Vec<u8>,
    /// Each with its line end. A line that goes is emptied, so that the others keep their numbers.
    lines: Vec<String>,
    /// The rows when the file was opened.
    rows: Vec<Row>,
    layout: PlainLayout,
    delimiter: u8,
    /// The rows that name each item.
    rows_of_item: HashMap<usize, Vec<usize>>,
}

impl<'a> LabelFile<'a> {
    /// Opens a file for editing. A missing file is an empty one. The result is nothing if the file is of a kind that
    /// cannot be rewritten faithfully.
    ///
    /// # Errors
    /// If the file cannot be read, or has a stray quote.
    pub fn open(path: &'a Path, context: &Context) -> Result<Option<Self>> {
        let columns = [context.id_column, context.label_column];
        let original = read_or_empty(path)?;
        let Some(text) = editable_text(path, &original) else { return Ok(None) };
        let text = if text.trim().is_empty() { new_header(path, columns) } else { text.to_string() };
        let delimiter = csv::delimiter(text.as_bytes());
        let lines = text.split_inclusive('\n').map(String::from).collect();
        let rows = Table::of_text(text.into()).into_rows().map_err(|error| error.in_file(path))?;
        // Spaces cannot delimit an empty cell.
        if delimiter == b' ' {
            return Ok(None);
        }

        let grid = Grid::new(&rows, context.matcher, &context.chosen_names());
        let Some((id, label)) = Layout::find(&grid, context).ok().and_then(|layout| layout.plain()) else {
            return Ok(None);
        };
        let Grid { header, first_data, is_shifted: false, .. } = grid else { return Ok(None) };
        let layout = PlainLayout { header, first_data, id, label, chosen_by: grid.column_named(CHOSEN_BY) };
        let ids: Vec<&str> = rows[first_data..].iter().map(|row| unguard(row.cell(id))).collect();
        let mut rows_of_item: HashMap<usize, Vec<usize>> = HashMap::new();
        for (index, found) in (first_data..).zip(context.matcher.find_all(&ids)) {
            if let Some(item) = found.item() {
                rows_of_item.entry(item).or_default().push(index);
            }
        }
        Ok(Some(Self { path, original, lines, rows, layout, delimiter, rows_of_item }))
    }

    /// Whether the file has a row for an item.
    pub fn lists(&self, item: usize) -> bool {
        self.rows_of_item.contains_key(&item)
    }

    /// What the file says of how an item was chosen, whether or not it has a label yet.
    pub fn chosen_by(&self, item: usize) -> Option<&str> {
        let column = self.layout.chosen_by?;
        self.rows_of(item).iter().map(|&row| self.rows[row].cell(column)).find(|cell| !cell.is_empty())
    }

    /// Writes the edits, and returns those that would undo them. The file is on disk when this returns.
    ///
    /// # Errors
    /// [`LabelError::FileChanged`] if another program has changed the file since it was opened, or [`Error::Write`].
    pub fn save(mut self, edits: &[Edit], ids: &[String]) -> Result<Vec<Edit>> {
        self.end_last_line();
        let chosen_by = match self.layout.chosen_by {
            Some(column) => column,
            None => self.add_chosen_by_column(),
        };
        let mut undo = Vec::new();
        let mut new_lines = String::new();
        for edit in edits {
            undo.push(self.inverse(edit, chosen_by));
            if self.lists(edit.item) {
                self.rewrite_rows(edit, chosen_by);
            } else if !edit.removes_row {
                let mut cells = self.edited_cells(Vec::new(), edit, chosen_by);
                cells[self.layout.id] = guard(&ids[edit.item]).into();
                new_lines += &self.format_line(&cells);
            }
        }
        if self.layout.header.is_none() {
            self.add_header(chosen_by);
        }
        self.write(&new_lines)?;
        Ok(undo)
    }

    fn rows_of(&self, item: usize) -> &[usize] {
        self.rows_of_item.get(&item).map_or(&[], Vec::as_slice)
    }

    /// The indices of the lines that a row takes up.
    fn lines_of(&self, row: usize) -> RangeInclusive<usize> {
        let row = &self.rows[row];
        let first = row.line as usize - 1;
        let further_lines = row.cells.as_slice().matches('\n').count();
        first..=(first + further_lines).min(self.lines.len() - 1)
    }

    /// That of the file's last line. An earlier one may lie within a cell, where Excel writes a bare line feed.
    fn line_end(&self) -> &'static str {
        let last_feed = self.original.iter().rposition(|&byte| byte == b'\n').unwrap_or(0);
        if self.original[..last_feed].ends_with(b"\r") { "\r\n" } else { "\n" }
    }

    fn format_line(&self, cells: &[impl AsRef<[u8]>]) -> String {
        csv::format_row(self.delimiter, cells) + self.line_end()
    }

    fn end_last_line(&mut self) {
        let line_end = self.line_end();
        if let Some(last) = self.lines.last_mut()
            && !last.ends_with('\n')
        {
            last.push_str(line_end);
        }
    }

    /// Gives every row one more cell, under the heading [`CHOSEN_BY`], and returns its column.
    fn add_chosen_by_column(&mut self) -> usize {
        let first_row = self.layout.header.unwrap_or(self.layout.first_data);
        let column = self.rows[first_row..].iter().map(|row| row.cells.len()).max().unwrap_or(0);
        let delimiter = char::from(self.delimiter).to_string();
        for row in first_row..self.rows.len() {
            let mut addition = delimiter.repeat(column + 1 - self.rows[row].cells.len());
            if Some(row) == self.layout.header {
                addition += CHOSEN_BY;
            }
            let last_line = *self.lines_of(row).end();
            let line = &mut self.lines[last_line];
            let before_line_end = line.trim_end_matches(['\r', '\n']).len();
            line.insert_str(before_line_end, &addition);
        }
        column
    }

    /// Puts a header above the data of a file that had none, and whose last column is `chosen_by`.
    fn add_header(&mut self, chosen_by: usize) {
        let [id_heading, label_heading] = USUAL_HEADINGS;
        let mut headings = vec![""; chosen_by + 1];
        headings[self.layout.id] = id_heading;
        headings[self.layout.label] = label_heading;
        headings[chosen_by] = CHOSEN_BY;
        let header = self.format_line(&headings);
        let first_line = *self.lines_of(self.layout.first_data).start();
        self.lines[first_line].insert_str(0, &header);
    }

    /// The edit that brings an item back to its present state: that of its last row with a label, if it has several.
    fn inverse(&self, edit: &Edit, chosen_by: usize) -> Edit {
        let rows = self.rows_of(edit.item).iter().map(|&row| &self.rows[row]);
        let Some(row) = rows.max_by_key(|row| !row.cell(self.layout.label).is_empty()) else {
            return Edit { item: edit.item, removes_row: true, ..Edit::default() };
        };
        Edit {
            item: edit.item,
            label: unguard(row.cell(self.layout.label)).into(),
            chosen_by: unguard(row.cell(chosen_by)).into(),
            removes_row: false,
        }
    }

    /// A row's `cells` after an edit, padded to the width of the table.
    fn edited_cells(&self, mut cells: Vec<String>, edit: &Edit, chosen_by: usize) -> Vec<String> {
        let header_width = self.layout.header.map_or(0, |header| self.rows[header].cells.len());
        let width = cells.len().max(header_width).max(chosen_by + 1);
        cells.resize(width, String::new());
        cells[self.layout.label] = guard(&edit.label).into();
        cells[chosen_by].clone_from(&edit.chosen_by);
        cells
    }

    fn rewrite_rows(&mut self, edit: &Edit, chosen_by: usize) {
        for row in self.rows_of(edit.item).to_vec() {
            let cells = self.rows[row].cells.iter().map(String::from).collect();
            let cells = self.edited_cells(cells, edit, chosen_by);
            let holds_only_id = (0..cells.len()).all(|column| column == self.layout.id || cells[column].is_empty());
            let lines = self.lines_of(row);
            self.lines[lines.clone()].fill(String::new());
            if !(edit.removes_row && holds_only_id) {
                self.lines[*lines.start()] = self.format_line(&cells);
            }
        }
    }

    /// Replaces the file with its lines and then the `new_lines`.
    fn write(&self, new_lines: &str) -> Result<()> {
        let text = self.lines.concat() + new_lines;
        let was_marked = self.original.starts_with(BYTE_ORDER_MARK.as_bytes());
        let mark = if was_marked { BYTE_ORDER_MARK } else { csv::mark_for([&text]) };
        let mut outputs = Outputs::default();
        outputs.add_bytes(self.path, format!("{mark}{text}"))?;
        // Checked last, so that another program has the least time to slip in.
        if read_or_empty(self.path)? != self.original {
            return Err(LabelError::FileChanged { path: self.path.into() }.into());
        }
        outputs.commit()
    }
}

fn read_or_empty(path: &Path) -> Result<Vec<u8>> {
    if path.exists() { fs::read(path).map_err(Error::reading(path)) } else { Ok(Vec::new()) }
}

/// A file's `content` without its byte-order mark, if it is UTF-8 text whose lines end in line feeds.
fn editable_text<'a>(path: &Path, content: &'a [u8]) -> Option<&'a str> {
    if !TEXT_FORMATS.contains(&extension(path).as_str()) {
        return None;
    }
    let text = std::str::from_utf8(content).ok()?;
    let has_bare_return = text.replace("\r\n", "").contains('\r');
    if text.contains('\0') || has_bare_return {
        return None;
    }
    Some(text.trim_start_matches(BYTE_ORDER_MARK))
}

/// The first line of a new file, given the user's choice of the id and label columns, by name or by number from 1.
fn new_header(path: &Path, columns: [Option<&str>; 2]) -> String {
    let number_of =
        |column: Option<&str>| column?.parse().ok().filter(|number| (1..=LAST_COLUMN_NUMBER).contains(number));
    let last_number = columns.into_iter().filter_map(number_of).max().unwrap_or(0);
    let mut headings = vec![""; last_number];
    for (column, usual) in columns.into_iter().zip(USUAL_HEADINGS) {
        match number_of(column) {
            Some(number) => headings[number - 1] = usual,
            None => headings.push(column.unwrap_or(usual)),
        }
    }
    let delimiter = char::from(csv::delimiter_for(path)).to_string();
    headings.join(&delimiter) + "\n"
}
