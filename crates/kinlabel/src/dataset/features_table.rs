//! Features in a table, with or without a header and an id column.

use std::path::Path;

use itertools::Itertools;

use crate::data::{Features, limits};
use crate::dataset::features::FeatureFile;
use crate::dataset::labels::columns::{names_ids, names_labels, plain_name};
use crate::error::first_few;
use crate::error::{invalid, require};
use crate::formats::table::{Row, Table, unguard};
use crate::{Result, Run};

/// The leading rows, from which the layout is judged.
const SAMPLE: usize = 200;

fn number(cell: &str) -> Option<f32> {
    cell.parse().ok().or_else(|| cell.replace(',', ".").replace('\u{2212}', "-").parse().ok())
}

/// What one column of a table or Parquet file is.
pub struct Column {
    pub name: String,
    pub numeric: bool,
    /// Whether its values are all different and, if numbers, whole.
    pub could_be_ids: bool,
}

/// The id column, and the columns of features. Labels and other text are left out with a notice.
pub fn roles(columns: &[Column], run: &Run) -> (Option<usize>, Vec<usize>) {
    let is_index = |name: &str| ["index", "unnamed0", "indexlevel0", "row", "no"].contains(&plain_name(name).as_str());
    let unnamed_first = |at: usize| at == 0 && columns[0].name.is_empty() && columns[0].could_be_ids;
    let is_counter = |at: usize| columns[at].could_be_ids && (is_index(&columns[at].name) || unnamed_first(at));
    let rank = |at: usize| {
        let Column { name, numeric, could_be_ids } = &columns[at];
        let text = !numeric && *could_be_ids && !names_labels(name);
        [names_ids(name) && text, names_ids(name), text, is_counter(at), !numeric && at == 0 && !names_labels(name)]
            .iter()
            .position(|&fits| fits)
    };
    let id = (0..columns.len()).filter_map(|at| Some((rank(at)?, at))).min().map(|(_, at)| at);
    let is_feature = |&at: &usize| {
        let name = &columns[at].name;
        columns[at].numeric && !names_labels(name) && !names_ids(name) && !is_counter(at)
    };
    let (features, others): (Vec<usize>, Vec<usize>) =
        (0..columns.len()).filter(|&at| Some(at) != id).partition(is_feature);
    if !others.is_empty() {
        let named = others.iter().map(|&at| format!("{} {:?}", at + 1, columns[at].name));
        run.notice(format!("these columns are not features and were left out: {}", first_few(named)));
    }
    (id, features)
}

pub fn read(path: &Path, run: &Run) -> Result<FeatureFile> {
    let table = Table::open(path, limits::FEATURE_TABLE_BYTES)?;
    let mut sample = table.leading(SAMPLE)?;
    let numbers = |row: &Row| (0..row.width()).filter(|&at| number(row.cell(at)).is_some()).count();
    let widths = sample.iter().filter(|row| numbers(row) > 0).map(Row::width).counts();
    let width = widths.into_iter().map(|(width, count)| (count, width)).max().map(|(_, width)| width);
    let width = width.ok_or_else(|| invalid!("the table holds no numbers; give a row of features for each item"))?;
    Features::check_size(1, width - 1)?;

    let is_numeric =
        |rows: &[Row], at: usize| 2 * rows.iter().filter(|row| number(row.cell(at)).is_some()).count() > rows.len();
    let first_data = sample
        .iter()
        .position(|row| 2 * numbers(row) >= row.width() && row.filled() >= width.min(2) && !is_header(row, &sample));
    let first_data =
        first_data.or_else(|| sample.iter().position(|row| numbers(row) > 0 && row.width() == width)).unwrap_or(0);
    let preamble = sample.drain(..first_data).collect_vec();
    let header = preamble.last().filter(|row| row.width() + 1 >= width && row.filled() >= width.min(2));
    // R leaves the name of its id column out altogether.
    let missing = header.map_or(0, |header| width.saturating_sub(header.cells.len()));
    let whole = |at: usize| sample.iter().all(|row| row.cell(at).parse::<i64>().is_ok());
    let column = |at: usize| {
        let numeric = is_numeric(&sample, at);
        let name = header.zip(at.checked_sub(missing)).map_or("", |(header, at)| header.cell(at));
        // Without a header, whole numbers are ids only if they stand out from the rest.
        let stands_out = || header.is_some() || !(1..width).any(whole);
        let distinct = || sample.iter().map(|row| row.cell(at)).all_unique();
        Column {
            name: name.into(),
            numeric,
            could_be_ids: (!numeric || whole(at) && width > 1 && stands_out()) && distinct(),
        }
    };
    let (id, columns) = roles(&(0..width).map(column).collect_vec(), run);
    require!(!columns.is_empty(), "the table has no column of numbers; give a row of features for each item");

    let parts = table.gather(&preamble, |(ids, values): &mut (Vec<String>, Vec<f32>), row| {
        if header.is_some_and(|header| header.cells == row.cells) {
            return Ok(());
        }
        ids.extend(id.map(|id| unguard(row.cell(id)).to_string()));
        parse_row(row, width, &columns, values)
    })?;
    let (mut ids, mut values) = (Vec::new(), Vec::with_capacity(parts.iter().map(|(_, values)| values.len()).sum()));
    for (more_ids, more_values) in parts {
        ids.extend(more_ids);
        values.extend(more_values);
    }
    if ends_with_totals(&values, columns.len(), ids.last()) {
        run.notice("the last row of the features holds totals, and is left out");
        values.truncate(values.len() - columns.len());
        ids.pop();
    }
    Ok(FeatureFile::new(Features::new(values, columns.len())?, id.map(|_| ids)))
}

/// Whether the last row is named as a spreadsheet's totals are, and holds the sums of the others.
fn ends_with_totals(values: &[f32], width: usize, last_id: Option<&String>) -> bool {
    let named =
        last_id.is_some_and(|id| ["total", "totals", "grand total", "sum"].contains(&id.to_lowercase().as_str()));
    let sums_up = |column: usize| {
        let mut cells = values[column..].iter().step_by(width).map(|&value| f64::from(value));
        let total = cells.next_back().unwrap_or_default();
        (cells.clone().sum::<f64>() - total).abs() <= 1e-3 * cells.map(f64::abs).sum::<f64>()
    };
    named && values.len() > width && (0..width).all(sums_up)
}

/// pandas names unnamed columns 0, 1, 2 and so on.
fn is_header(row: &Row, sample: &[Row]) -> bool {
    let cells = (0..row.width()).map(|at| row.cell(at)).filter(|cell| number(cell).is_some()).collect_vec();
    let counts_from = |first: usize| cells.iter().zip(first..).all(|(cell, at)| *cell == at.to_string());
    let named = (0..row.width()).any(|at| names_ids(row.cell(at))) || row.cell(0).is_empty();
    let fractions =
        || sample.iter().any(|row| row.cells.iter().any(|cell| number(cell).is_some_and(|value| value.fract() != 0.0)));
    let leads =
        sample.iter().take_while(|earlier| earlier.line < row.line).all(|earlier| earlier.filled() < row.filled());
    leads && (counts_from(0) || counts_from(1)) && (named || cells.len() > 3 || cells.len() > 1 && fractions())
}

fn parse_row(row: &Row, width: usize, columns: &[usize], out: &mut Vec<f32>) -> Result<()> {
    require!(
        row.width() <= width && row.cells.len() > columns[columns.len() - 1],
        "the row on line {} has {} cells but the others have {width}; give every item the same features",
        row.line,
        row.width()
    );
    for &column in columns {
        let cell = row.cell(column);
        let value = number(cell).filter(|value| value.is_finite()).ok_or_else(|| {
            let cell: String = cell.chars().take(50).collect();
            invalid!(
                "the row on line {} has {cell:?} in column {}, not a finite number; correct or remove that row",
                row.line,
                column + 1
            )
        })?;
        out.push(value);
    }
    Ok(())
}
