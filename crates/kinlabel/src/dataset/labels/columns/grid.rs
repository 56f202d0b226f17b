//! A table whose header has been found.

use itertools::Itertools;

use super::header::{self, Start};
use crate::Result;
use crate::dataset::labels::matching::Matcher;
use crate::dataset::names;
use crate::error::{LabelError, invalid, require};
use crate::formats::csv::unguard;
use crate::formats::table::Row;

/// The most rows, spread over the table, from which its columns are judged.
const SAMPLE_ROWS: usize = 500;
const DELIMITERS: [char; 3] = [',', ';', '\t'];

/// The header and the data of a table.
pub struct Grid<'a> {
    /// An index into the table's rows.
    pub header: Option<usize>,
    /// Likewise.
    pub first_data: usize,
    /// The rows below the header, without those that repeat it or list the columns' types.
    pub data: Vec<&'a Row>,
    /// The columns that have a heading or a cell.
    pub used: Vec<usize>,
    /// Whether the header lacks its first cell, as R writes it above its row names.
    pub is_shifted: bool,
    headings: Option<Row>,
}

impl<'a> Grid<'a> {
    /// `chosen` are the user's names for columns.
    pub fn new(rows: &'a [Row], matcher: &Matcher, chosen: &[&str]) -> Self {
        Self::starting(rows, header::find(rows, matcher, chosen))
    }

    /// For a table whose first row is known to be its header.
    pub fn with_header(rows: &'a [Row]) -> Self {
        Self::starting(rows, Start::header_at(0))
    }

    fn starting(rows: &'a [Row], Start { header, first_data }: Start) -> Self {
        let headings = header.map(|header| &rows[header]);
        // Files that were joined end to end repeat their header.
        let repeats_header = |row: &Row| headings.is_some_and(|own| repeats(own, row));
        let data = rows[first_data..].iter().filter(|row| !repeats_header(row) && !header::lists_types(row));
        let data = data.collect_vec();

        let is_shifted = headings.is_some_and(|headings| lacks_first_heading(headings, &data));
        let mut headings = headings.cloned();
        if let Some(headings) = headings.as_mut().filter(|_| is_shifted) {
            headings.cells = [""].into_iter().chain(&headings.cells).collect();
        }

        let mut is_used = Vec::new();
        for row in headings.iter().chain(data.iter().copied()) {
            is_used.resize(is_used.len().max(row.cells.len()), false);
            for (column, is_used) in is_used[..row.cells.len()].iter_mut().enumerate() {
                *is_used = *is_used || !row.cell(column).is_empty();
            }
        }
        let used = is_used.into_iter().positions(|is_used| is_used).collect();
        Self { header, first_data, data, used, is_shifted, headings }
    }

    pub fn heading(&self, column: usize) -> &str {
        self.headings.as_ref().map_or("", |headings| unguard(headings.cell(column)))
    }

    /// The column with this heading, but for case, spaces and punctuation.
    pub fn column_named(&self, name: &str) -> Option<usize> {
        names::find_column(self.headings.as_ref()?, name)
    }

    /// Every cell of a column.
    pub fn cells(&self, column: usize) -> impl Iterator<Item = &'a str> + Clone {
        self.data.iter().map(move |row| unguard(row.cell(column)))
    }

    /// Some rows from all over the table.
    pub fn sample(&self) -> impl Iterator<Item = &'a Row> + Clone {
        self.data.iter().copied().step_by(self.data.len() / SAMPLE_ROWS + 1)
    }

    /// The column that the user means: by its exact heading, by a heading like it, or by its number from 1.
    pub fn chosen(&self, name: &str) -> Result<usize, LabelError> {
        let exact = self.used.iter().copied().find(|&column| self.heading(column) == name.trim());
        let width = self.used.last().map_or(0, |last| last + 1);
        let number = name.parse::<usize>().ok().filter(|number| (1..=width).contains(number));
        let found = exact.or(self.column_named(name)).or(number.map(|number| number - 1));
        found.ok_or_else(|| LabelError::MissingColumn { name: name.into(), columns: self.list(&self.used) })
    }

    /// Refuses the slips in delimited text that would lose labels in silence. `id` is the column of ids.
    pub fn check_text(&self, id: usize, matcher: &Matcher) -> Result<()> {
        // A stray quote that a later one happens to close is valid CSV, but the rows between them name items.
        let is_a_row = |line: &str| {
            let cell = line.contains(DELIMITERS).then(|| line.split(DELIMITERS).nth(id)).flatten();
            cell.is_some_and(|cell| !header::is_number(cell) && matcher.item(cell).is_ok())
        };
        for row in self.data.iter().filter(|row| row.cells.as_slice().contains('\n')) {
            require!(
                !row.cells.iter().any(|cell| cell.lines().skip(1).any(is_a_row)),
                "a quote on line {} takes in the rows after it; close or remove that quote",
                row.line
            );
        }
        self.check_widths()
    }

    /// An unquoted delimiter makes a row wider than the header, and cuts its label short.
    fn check_widths(&self) -> Result<()> {
        let Some(width) = self.headings.as_ref().map(|headings| headings.cells.len()) else { return Ok(()) };
        match self.data.iter().find(|row| row.cells.len() > width && row.width() > width) {
            None => Ok(()),
            Some(row) => Err(invalid!(
                "line {} has {} cells but the header has {width}; put quotes around a cell that holds the delimiter",
                row.line,
                row.width(),
            )),
        }
    }

    /// The error for when the `content` could be in any of the `likely` columns, or with none of those, anywhere.
    pub fn unclear(&self, content: &'static str, likely: &[usize]) -> LabelError {
        let columns = if likely.is_empty() { &self.used } else { likely };
        LabelError::UnclearColumn { content, columns: self.list(columns) }
    }

    /// A column in words, such as `column "species"` or `column 2`.
    pub fn describe(&self, column: usize) -> String {
        format!("column {}", self.title(column))
    }

    /// A column's heading in quotes, or else its number.
    pub fn title(&self, column: usize) -> String {
        match self.heading(column) {
            "" => (column + 1).to_string(),
            heading => format!("{heading:?}"),
        }
    }

    /// Each column's number from 1, with its heading or else its first cell.
    fn list(&self, columns: &[usize]) -> Vec<(usize, String)> {
        let first_row = self.headings.as_ref().or(self.data.first().copied());
        let first_cell = |column: usize| first_row.map_or("", |row| row.cell(column));
        columns.iter().map(|&column| (column + 1, first_cell(column).into())).collect()
    }
}

/// Whether every row starts with a row name, which has no heading. That is a number if the header names the ids.
fn lacks_first_heading(header: &Row, data: &[&Row]) -> bool {
    let names_the_ids = header.trimmed_cells().any(|heading| names::IDS.contains(heading));
    let has_row_name = |row: &&Row| {
        let is_numbered = header::is_number(row.cell(0)) && !row.cell(1).is_empty();
        row.cells.len() == header.cells.len() + 1 && (is_numbered || !names_the_ids)
    };
    // A delimiter at the end of each line makes one more cell too.
    data.iter().all(has_row_name) && data.iter().any(|row| row.width() > header.cells.len())
}

/// Whether `row` is the header again. A later file may lack the last columns.
fn repeats(header: &Row, row: &Row) -> bool {
    let is_same = |column: usize| row.cell(column) == header.cell(column);
    is_same(0) && row.width() > 1 && (1..row.width()).all(is_same)
}
