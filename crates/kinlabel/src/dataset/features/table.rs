//! Features in a table of text, with or without a header and an id column.

use std::path::Path;

use itertools::Itertools;

use super::file::FeatureFile;
use super::roles::{ColumnProfile, Roles};
use crate::data::{Features, limits};
use crate::dataset::excerpt::excerpt;
use crate::dataset::names;
use crate::error::{invalid, require};
use crate::formats::csv::unguard;
use crate::formats::table::{Row, Table};
use crate::{Result, Run};

/// The leading rows, from which the layout is judged.
const SAMPLE_ROWS: usize = 200;
/// A row that counts 0, 1, 2... this far is a header, with no further evidence.
const CONVINCING_COUNT: usize = 4;
/// How far a total may be from its column's sum, as a part of the sum of magnitudes. Cells are often rounded.
const TOTAL_TOLERANCE: f64 = 1e-3;
/// The minus sign that typesetting and some locales use.
const UNICODE_MINUS: char = '\u{2212}';

/// The rows that have been read.
#[derive(Default)]
struct Parsed {
    /// Empty if there is no id column.
    ids: Vec<String>,
    values: Vec<f32>,
}

pub(super) fn read(path: &Path, run: &Run) -> Result<FeatureFile> {
    let table = Table::open(path, limits::FEATURE_TABLE_BYTES)?;
    let leading = table.leading(SAMPLE_ROWS)?;
    let Some(width) = usual_width(&leading) else {
        return Err(invalid!("the table holds no numbers; give a row of features for each item"));
    };
    // One of the columns may hold ids.
    Features::check_size(1, width - 1)?;

    let (preamble, sample) = leading.split_at(first_data_row(&leading, width));
    // R leaves out the heading of its id column, so a header may be one cell short.
    let header = preamble.last().filter(|row| row.width() + 1 >= width && !is_title(row, width));
    let roles = Roles::assign(&profiles(header, sample, width), run);
    require!(!roles.features.is_empty(), "the table has no column of numbers; give a row of features for each item");

    let parts = table.fold_parts(preamble, |parsed: &mut Parsed, row| {
        // Files that were joined end to end repeat their header.
        let repeats_header = header.is_some_and(|header| header.cells == row.cells);
        if repeats_header { Ok(()) } else { parsed.add_row(row, width, &roles) }
    })?;
    let mut parsed = Parsed::concat(parts);
    let dimensions = roles.features.len();
    if parsed.ends_with_totals(dimensions) {
        run.notice("the last row of the features holds totals, and is left out");
        parsed.values.truncate(parsed.values.len() - dimensions);
        parsed.ids.pop();
    }
    let ids = roles.id.map(|_| parsed.ids);
    Ok(FeatureFile::new(Features::new(parsed.values, dimensions)?, ids))
}

/// A number with a decimal point or a decimal comma.
fn parse_number(cell: &str) -> Option<f32> {
    cell.parse().ok().or_else(|| cell.replace(',', ".").replace(UNICODE_MINUS, "-").parse().ok())
}

fn is_number(cell: &str) -> bool {
    parse_number(cell).is_some()
}

fn count_numbers(row: &Row) -> usize {
    row.trimmed_cells().filter(|cell| is_number(cell)).count()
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

fn holds_a_fraction(row: &Row) -> bool {
    row.cells.iter().filter_map(parse_number).any(|value| value.fract() != 0.0)
}

/// What the header and a `sample` of the data say of each column.
fn profiles(header: Option<&Row>, sample: &[Row], width: usize) -> Vec<ColumnProfile> {
    let cells = |column: usize| sample.iter().map(move |row| row.cell(column));
    let holds_integers = |column: usize| cells(column).all(|cell| cell.parse::<i64>().is_ok());
    // Without a header, integers are ids only if they stand out from the rest.
    let integers_can_be_ids = width > 1 && (header.is_some() || !(1..width).any(holds_integers));

    let mut profiles = Vec::with_capacity(width);
    for column in 0..width {
        let name = header.map_or("", |header| heading(header, column, width));
        let is_numeric = 2 * cells(column).filter(|cell| is_number(cell)).count() > sample.len();
        let has_type_of_ids = !is_numeric || (integers_can_be_ids && holds_integers(column));
        let could_be_ids = has_type_of_ids && cells(column).all_unique();
        profiles.push(ColumnProfile { name: name.into(), is_numeric, could_be_ids });
    }
    profiles
}

/// The heading of a column. A header with fewer than `width` cells lacks the first ones.
fn heading(header: &Row, column: usize, width: usize) -> &str {
    let missing = width.saturating_sub(header.cells.len());
    if column < missing { "" } else { header.cell(column - missing) }
}

impl Parsed {
    fn add_row(&mut self, row: &Row, width: usize, roles: &Roles) -> Result<()> {
        let last_feature = roles.features[roles.features.len() - 1];
        require!(
            row.width() <= width && row.cells.len() > last_feature,
            "the row on line {} has {} cells but the others have {width}; give every item the same features",
            row.line,
            row.width()
        );
        if let Some(column) = roles.id {
            self.ids.push(unguard(row.cell(column)).into());
        }
        for &column in &roles.features {
            let cell = row.cell(column);
            let Some(value) = parse_number(cell).filter(|value| value.is_finite()) else {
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
