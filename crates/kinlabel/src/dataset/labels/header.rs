//! Finds the header of a labels table, if it has one, below any titles and remarks.

use super::matching::Matcher;
use crate::dataset::folder::is_image_extension;
use crate::dataset::names;
use crate::formats::csv::unguard;
use crate::formats::table::Row;

/// How far down a header may lie.
const HEADER_WITHIN: usize = 30;

/// Where a table starts, as indices into its rows.
pub(super) struct Start {
    pub header: Option<usize>,
    pub first_data: usize,
}

impl Start {
    fn header_at(row: usize) -> Self {
        Self { header: Some(row), first_data: row + 1 }
    }

    fn data_at(row: usize) -> Self {
        Self { header: None, first_data: row }
    }
}

/// Whether a cell is the id of one item or more.
pub(super) fn matches_an_item(cell: &str, matcher: &Matcher) -> bool {
    !matcher.candidates(unguard(cell)).is_empty()
}

/// Finds the header and the first row of data. `chosen` are the user's names for columns, which count as headings.
pub(super) fn find(rows: &[Row], matcher: &Matcher, chosen: &[&str]) -> Start {
    let leading = &rows[..rows.len().min(HEADER_WITHIN)];
    if let Some(header) = header_by_names(leading, matcher, chosen) {
        return Start::header_at(header);
    }

    // Otherwise the header is the last row of several cells above the data.
    let first_data = leading.iter().position(|row| names_an_item(row, matcher) || resembles_data(row)).unwrap_or(0);
    if let Some(candidate) = leading[..first_data].iter().rposition(|row| row.filled() > 1) {
        let is_data = has_mistyped_id(&leading[candidate], &rows[first_data..], chosen);
        return if is_data { Start::data_at(candidate) } else { Start::header_at(candidate) };
    }

    // Where no row looks like data, one known heading is enough.
    if first_data == 0
        && let Some(first) = leading.first()
    {
        let is_data = resembles_data(first) || (first.filled() > 1 && names_an_item(first, matcher));
        if known_headings(first, chosen) > 0 && !is_data {
            return Start::header_at(0);
        }
    }
    Start::data_at(first_data)
}

/// The first row with two known headings, unless there is data of the same width above it.
fn header_by_names(leading: &[Row], matcher: &Matcher, chosen: &[&str]) -> Option<usize> {
    let header = leading.iter().position(|row| known_headings(row, chosen) > 1)?;
    let width = leading[header].width();
    let is_data = |row: &Row| row.filled() > 1 && row.width() == width && names_an_item(row, matcher);
    if leading[..header].iter().any(is_data) { None } else { Some(header) }
}

/// The number of cells that name an id column or a label column.
fn known_headings(row: &Row, chosen: &[&str]) -> usize {
    let is_chosen = |cell: &str| {
        // A column that is chosen by number has no name.
        let is_number = cell.parse::<usize>().is_ok();
        !is_number && chosen.iter().any(|name| names::normalize(name) == names::normalize(cell))
    };
    row.cells.iter().filter(|cell| names::IDS.contains(cell) || names::LABELS.contains(cell) || is_chosen(cell)).count()
}

fn names_an_item(row: &Row, matcher: &Matcher) -> bool {
    row.trimmed_cells().any(|cell| !cell.is_empty() && matches_an_item(cell, matcher))
}

/// Whether a row has several cells, of which one is a number or an image's name.
fn resembles_data(row: &Row) -> bool {
    row.filled() > 1 && row.cells.iter().any(|cell| resembles_id(cell.trim()))
}

fn resembles_id(cell: &str) -> bool {
    let is_image = cell.rsplit_once('.').is_some_and(|(_, extension)| is_image_extension(&extension.to_lowercase()));
    is_image || cell.parse::<f64>().is_ok()
}

/// Whether a row above the `data` is data too, with an id that matches nothing. Then only its first cell has a digit,
/// or its label occurs again below.
fn has_mistyped_id(row: &Row, data: &[Row], chosen: &[&str]) -> bool {
    let has_digit = |column: usize| row.cell(column).contains(|letter: char| letter.is_ascii_digit());
    if known_headings(row, chosen) == 0 && has_digit(0) && !has_digit(1) {
        return true;
    }
    let recurs = |column: usize, cell: &str| data.iter().any(|below| below.cell(column) == cell);
    row.trimmed_cells().enumerate().any(|(column, cell)| !cell.is_empty() && recurs(column, cell))
}
