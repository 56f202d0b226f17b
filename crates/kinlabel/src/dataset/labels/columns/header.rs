//! Finds the header of a table, if it has one, below any titles and remarks.

use crate::dataset::folder::is_image_extension;
use crate::dataset::labels::matching::{Match, Matcher};
use crate::dataset::names;
use crate::formats::csv::unguard;
use crate::formats::table::Row;

/// How far down a header may lie.
const HEADER_WITHIN: usize = 30;
/// The rows that are searched for a cell of what might be the header.
const RECURS_WITHIN: usize = 2000;

/// Where a table starts, as indices into its rows.
pub(super) struct Start {
    pub header: Option<usize>,
    pub first_data: usize,
}

impl Start {
    pub fn header_at(row: usize) -> Self {
        Self { header: Some(row), first_data: row + 1 }
    }

    fn data_at(row: usize) -> Self {
        Self { header: None, first_data: row }
    }
}

/// Whether a cell ends in an image's extension.
pub(super) fn is_image_name(cell: &str) -> bool {
    cell.rsplit_once('.').is_some_and(|(_, extension)| is_image_extension(&extension.to_lowercase()))
}

pub(super) fn is_number(cell: &str) -> bool {
    cell.parse::<f64>().is_ok()
}

/// Whether a row gives the types of the columns, as EcoTaxa's second row does.
pub(super) fn lists_types(row: &Row) -> bool {
    row.trimmed_cells().all(|cell| names::COLUMN_TYPES.contains(cell))
}

/// Finds the header and the first row of data. `chosen` are the user's names for columns, which count as headings.
pub(super) fn find(rows: &[Row], matcher: &Matcher, chosen: &[&str]) -> Start {
    let leading = &rows[..rows.len().min(HEADER_WITHIN)];
    if let Some(header) = header_by_names(leading, matcher, chosen) {
        return Start::header_at(header);
    }

    if let [first, second, ..] = leading
        && numbers_its_columns(first, second)
    {
        return Start::header_at(0);
    }

    // Otherwise the header is the last row of several cells above the data.
    let is_data = |row: &Row| names_an_item(row, matcher) || resembles_data(row);
    let mut first_data = leading.iter().position(is_data).unwrap_or(0);
    while let Some(above) = leading[..first_data].iter().rposition(could_be_header) {
        if !has_unmatched_id(&leading[above], &rows[above + 1..], chosen) {
            return Start::header_at(above);
        }
        first_data = above;
    }

    // Where no row looks like data, one known heading is enough.
    let is_header = |first: &Row| known_headings(first, chosen) > 0 && (first.filled() == 1 || !is_data(first));
    if first_data == 0 && leading.first().is_some_and(is_header) {
        Start::header_at(0)
    } else {
        Start::data_at(first_data)
    }
}

/// A title fills one cell. So does the header of one column beside the unnamed index of pandas or R.
fn could_be_header(row: &Row) -> bool {
    let heads_an_index = row.cell(0).is_empty() && row.width() == 2;
    (row.filled() > 1 || heads_an_index) && !lists_types(row)
}

/// The first row that is evidently a header, unless there is data of the same width above it.
fn header_by_names(leading: &[Row], matcher: &Matcher, chosen: &[&str]) -> Option<usize> {
    let header = leading.iter().position(|row| known_headings(row, chosen) > 1 || heads_numbered_classes(row))?;
    let width = leading[header].width();
    let is_data = |row: &Row| row.filled() > 1 && row.width() == width && names_an_item(row, matcher);
    if leading[..header].iter().any(is_data) { None } else { Some(header) }
}

/// Whether a row is `0,1`, which pandas writes for columns without names, above a row that is not two numbers.
fn numbers_its_columns(row: &Row, next: &Row) -> bool {
    let cells = row.trimmed_cells().skip_while(|cell| cell.is_empty());
    cells.eq(["0", "1"]) && next.trimmed_cells().any(|cell| !is_number(cell))
}

/// Whether a row is such as `file,0,1,2`.
fn heads_numbered_classes(row: &Row) -> bool {
    row.filled() > 2 && names::IDS.contains(row.cell(0)) && row.trimmed_cells().skip(1).all(is_number)
}

/// The number of cells that name an id column or a label column.
fn known_headings(row: &Row, chosen: &[&str]) -> usize {
    // A column that is chosen by number has no name.
    let is_chosen =
        |cell: &str| !is_number(cell) && chosen.iter().any(|name| names::normalize(name) == names::normalize(cell));
    row.cells.iter().filter(|cell| names::IDS.contains(cell) || names::LABELS.contains(cell) || is_chosen(cell)).count()
}

fn names_an_item(row: &Row, matcher: &Matcher) -> bool {
    row.trimmed_cells().any(|cell| matcher.find(unguard(cell)) != Match::Nothing)
}

/// Whether a row has several cells, of which one is a number or an image's name.
fn resembles_data(row: &Row) -> bool {
    row.filled() > 1 && row.trimmed_cells().any(|cell| is_image_name(cell) || is_number(cell))
}

/// Whether a row above the `data` is data too, with an id that matches nothing. Then only its first cell has a digit,
/// or its label occurs again below.
fn has_unmatched_id(row: &Row, data: &[Row], chosen: &[&str]) -> bool {
    if row.trimmed_cells().any(|cell| names::IDS.contains(cell)) {
        return false;
    }
    let has_digit = |column: usize| row.cell(column).contains(|letter: char| letter.is_ascii_digit());
    if known_headings(row, chosen) == 0 && has_digit(0) && !has_digit(1) {
        return true;
    }
    let others = || data.iter().take(RECURS_WITHIN).filter(|below| below.cells != row.cells);
    let recurs = |column: usize, cell: &str| others().any(|below| below.cell(column) == cell);
    row.trimmed_cells().enumerate().any(|(column, cell)| !cell.is_empty() && recurs(column, cell))
}
