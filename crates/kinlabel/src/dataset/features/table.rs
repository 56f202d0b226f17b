//! Features in a table of text, with or without a header and an id column.

use std::cmp::Reverse;
use std::path::Path;

use itertools::Itertools;

use super::file::FeatureFile;
use super::roles::{ColumnProfile, Content, Roles, SAMPLE_ROWS};
use crate::Result;
use crate::data::{Features, limits};
use crate::dataset::excerpt::excerpt;
use crate::dataset::names;
use crate::error::{invalid, require};
use crate::formats::csv::unguard;
use crate::formats::notation::{self, DecimalMark, Notation, is_number};
use crate::formats::table::{Row, Table};
use crate::understood::counted;

/// A row that counts 0, 1, 2... this far is a header, with no further evidence.
const CONVINCING_COUNT: usize = 4;
/// So many numbers in a row are in order by chance once in two million times.
const CONVINCING_AXIS: usize = 10;
/// What NumPy's `savetxt` puts before a header.
const COMMENT: &str = "# ";
/// How far a total may be from its column's sum, as a part of the sum of magnitudes. Cells are often rounded.
const TOTAL_TOLERANCE: f64 = 1e-3;

/// Where each row has its id and its features, and how those are written.
struct Layout<'a> {
    width: usize,
    roles: &'a Roles,
    cells: Cells,
}

enum Cells {
    /// One list of this length.
    List(usize),
    /// A number in each column of features.
    Numbers(Vec<Notation>),
}

/// The rows that have been read.
#[derive(Default)]
struct Parsed {
    /// Empty if there is no id column.
    ids: Vec<String>,
    values: Vec<f32>,
}

pub(super) fn read(path: &Path) -> Result<FeatureFile> {
    let table = Table::open(path, limits::FEATURE_TABLE_BYTES)?;
    let leading = table.leading(SAMPLE_ROWS)?;
    let Some(width) = usual_width(&leading) else {
        return Err(invalid!("the table holds no numbers; give a row of features for each item"));
    };
    // One of the columns may hold ids.
    Features::check_size(1, width - 1)?;

    let (preamble, sample) = leading.split_at(first_data_row(&leading, width));
    if let Some(lines) = table.plain_lines() {
        Features::check_size((lines + 1 - sample[0].line) as usize, 1)?;
    }
    let header = find_header(preamble, width);
    let columns = profiles(header, sample, width);
    let roles = Roles::assign(&columns)?;
    let layout = Layout::new(width, &columns, &roles, sample);

    let parts = table.fold_parts(preamble, |parsed: &mut Parsed, row| {
        // Files that were joined end to end repeat their header.
        let repeats_header = header.is_some_and(|header| header.cells == row.cells);
        if repeats_header { Ok(()) } else { parsed.add_row(row, &layout) }
    })?;
    let mut parsed = Parsed::concat(parts);
    let dimensions = layout.dimensions();
    let ends_with_totals = parsed.ends_with_totals(dimensions);
    if ends_with_totals {
        parsed.values.truncate(parsed.values.len() - dimensions);
        parsed.ids.pop();
    }

    let mut file = FeatureFile::of_table(path, Features::new(parsed.values, dimensions)?, parsed.ids, &columns, &roles);
    table.describe(&mut file.understood);
    let titles = preamble.len() - usize::from(header.is_some());
    if titles > 0 {
        file.understood.passed_over.push(format!("{} above the table", counted(titles, "row")));
    }
    if ends_with_totals {
        file.understood.passed_over.push("the last row, which holds totals".into());
    }
    Ok(file)
}

/// The cells that hold a number or a list of them.
fn count_numbers(row: &Row) -> usize {
    row.trimmed_cells().filter(|cell| is_number(cell) || notation::list_length(cell).is_some()).count()
}

/// The commonest width of the rows that hold a number; the larger in a tie.
fn usual_width(rows: &[Row]) -> Option<usize> {
    let rows_by_width = rows.iter().filter(|row| count_numbers(row) > 0).map(Row::width).counts();
    let (width, _) = rows_by_width.into_iter().max_by_key(|&(width, rows)| (rows, width))?;
    Some(width)
}

/// Whether a row fills only one cell above a wider table.
fn is_title(row: &Row, width: usize) -> bool {
    row.filled() < width.min(2)
}

/// The row above the data that tells the most columns apart, since units or groups may stand in other rows.
fn find_header(preamble: &[Row], width: usize) -> Option<&Row> {
    // R leaves out the heading of its id column, so a header may be one cell short.
    let candidates = preamble.iter().filter(|row| row.width() + 1 >= width && !is_title(row, width));
    candidates.min_by_key(|row| Reverse(row.trimmed_cells().unique().count().min(width)))
}

/// The first row that is mostly numbers, or else the first of the usual width that holds one.
fn first_data_row(rows: &[Row], width: usize) -> usize {
    let is_mostly_numbers = |row: &Row| 2 * count_numbers(row) >= row.width();
    let is_data = |row: &Row| is_mostly_numbers(row) && !is_title(row, width) && !is_numbered_header(row, rows);
    let could_be_data = |row: &Row| count_numbers(row) > 0 && row.width() == width;
    rows.iter().position(is_data).or_else(|| rows.iter().position(could_be_data)).unwrap_or(0)
}

/// Whether `row`, one of `rows`, is a header that numbers its columns, as pandas does for columns without names.
fn is_numbered_header(row: &Row, rows: &[Row]) -> bool {
    let mut rows_above = rows.iter().take_while(|other| other.line < row.line);
    let is_first_full_row = rows_above.all(|above| above.filled() < row.filled());
    let numbers = row.trimmed_cells().filter(|cell| is_number(cell)).collect_vec();
    let counts_from = |first: usize| numbers.iter().zip(first..).all(|(cell, count)| *cell == count.to_string());
    let counts = counts_from(0) || counts_from(1);
    if is_first_full_row && is_axis(row) && 2 * rows.iter().filter(|other| is_axis(other)).count() < rows.len() {
        return true;
    }
    if !is_first_full_row || !counts {
        return false;
    }
    // A short count could be a row of features, unless something else sets it apart.
    let heads_ids = row.cell(0).is_empty() || row.trimmed_cells().any(|cell| names::IDS.contains(cell));
    if heads_ids || numbers.len() >= CONVINCING_COUNT {
        return true;
    }
    numbers.len() > 1 && rows.iter().any(holds_a_fraction)
}

/// Whether a row's numbers only rise or only fall, as the wavelengths above spectra do.
fn is_axis(row: &Row) -> bool {
    let numbers = row.trimmed_cells().filter_map(|cell| cell.replace(',', ".").parse::<f64>().ok()).collect_vec();
    numbers.len() >= CONVINCING_AXIS && (numbers.is_sorted_by(|a, b| a < b) || numbers.is_sorted_by(|a, b| a > b))
}

fn holds_a_fraction(row: &Row) -> bool {
    row.trimmed_cells().any(|cell| is_number(cell) && cell.parse::<i128>().is_err())
}

/// What the header and a `sample` of the data say of each column.
fn profiles(header: Option<&Row>, sample: &[Row], width: usize) -> Vec<ColumnProfile> {
    let cells = |column: usize| sample.iter().map(move |row| row.cell(column));
    let holds_integers = |column: usize| cells(column).all(|cell| cell.parse::<i128>().is_ok());
    let profile = |column: usize| {
        let name = header.map_or("", |header| heading(header, column, width));
        let content = content(cells(column));
        // Without a header, integers are an index only if they stand out from the rest.
        let stands_out = || width > 1 && holds_integers(0) && cells(0).all_unique() && !(1..width).any(holds_integers);
        let could_be_index = || content != Content::Number || holds_integers(0);
        let is_index = column == 0 && name.is_empty() && if header.is_some() { could_be_index() } else { stands_out() };
        let profile = ColumnProfile { is_index, ..ColumnProfile::new(name, content) };
        let is_anonymous_number = header.is_none() && content == Content::Number && !is_index;
        if is_anonymous_number { profile } else { profile.with_cells(cells(column)) }
    };
    (0..width).map(profile).collect()
}

/// What most of the cells of a column hold.
fn content<'a>(cells: impl ExactSizeIterator<Item = &'a str> + Clone) -> Content {
    let is_majority = |count: usize| 2 * count > cells.len();
    if is_majority(cells.clone().filter(|cell| is_number(cell)).count()) {
        return Content::Number;
    }
    match &cells.clone().filter_map(notation::list_length).collect_vec()[..] {
        lengths @ [first, ..] if is_majority(lengths.len()) => Content::List(*first),
        _ => Content::Text,
    }
}

/// The heading of a column. A header with fewer than `width` cells lacks the first ones.
fn heading(header: &Row, column: usize, width: usize) -> &str {
    let missing = width.saturating_sub(header.cells.len());
    if column < missing { "" } else { header.cell(column - missing).trim_start_matches(COMMENT) }
}

impl<'a> Layout<'a> {
    fn new(width: usize, columns: &[ColumnProfile], roles: &'a Roles, sample: &[Row]) -> Self {
        if let Content::List(length) = columns[roles.features[0]].content {
            return Self { width, roles, cells: Cells::List(length) };
        }
        let mark = DecimalMark::of(sample.iter().flat_map(|row| roles.features.iter().map(|&column| row.cell(column))));
        let notation = |&column: &usize| Notation::of(sample.iter().map(|row| row.cell(column)), mark);
        Self { width, roles, cells: Cells::Numbers(roles.features.iter().map(notation).collect()) }
    }

    fn dimensions(&self) -> usize {
        match &self.cells {
            Cells::List(length) => *length,
            Cells::Numbers(notations) => notations.len(),
        }
    }
}

impl Parsed {
    fn add_row(&mut self, row: &Row, Layout { width, roles, cells }: &Layout) -> Result<()> {
        let last_feature = roles.features[roles.features.len() - 1];
        require!(
            row.width() <= *width && row.cells.len() > last_feature,
            "the row on line {} has {} cells but the others have {width}; give every item the same features",
            row.line,
            row.width()
        );
        if let Some(column) = roles.id {
            self.ids.push(unguard(row.cell(column)).into());
        }
        let in_cell = |column: usize| move |error| invalid!("line {}, column {}: {error}", row.line, column + 1);
        let notations = match cells {
            Cells::Numbers(notations) => notations,
            Cells::List(length) => {
                let list = notation::parse_list(row.cell(last_feature), *length, &mut self.values);
                return list.map_err(in_cell(last_feature));
            }
        };
        for (&column, notation) in roles.features.iter().zip(notations) {
            let cell = row.cell(column);
            let Some(value) = notation.parse(cell).map_err(in_cell(column))?.filter(|value| value.is_finite()) else {
                return Err(invalid!(
                    "the row on line {} has {:?} in column {}, not a finite number; correct or remove that row",
                    row.line,
                    excerpt(cell),
                    column + 1
                ));
            };
            self.values.push(value);
        }
        Ok(())
    }

    fn concat(parts: Vec<Self>) -> Self {
        let count = parts.iter().map(|part| part.values.len()).sum();
        let mut all = Self { ids: Vec::new(), values: Vec::with_capacity(count) };
        for part in parts {
            all.ids.extend(part.ids);
            all.values.extend(part.values);
        }
        all
    }

    /// Whether the last row is named as a spreadsheet's totals are, and holds the sums of the others.
    fn ends_with_totals(&self, dimensions: usize) -> bool {
        let is_named = self.ids.last().is_some_and(|id| names::TOTALS.contains(id));
        if !is_named || self.values.len() <= dimensions {
            return false;
        }
        let (others, last) = self.values.split_at(self.values.len() - dimensions);
        last.iter().enumerate().all(|(column, &total)| {
            let terms = others[column..].iter().step_by(dimensions).map(|&value| f64::from(value));
            let sum: f64 = terms.clone().sum();
            let magnitude: f64 = terms.map(f64::abs).sum();
            (sum - f64::from(total)).abs() <= TOTAL_TOLERANCE * magnitude
        })
    }
}
