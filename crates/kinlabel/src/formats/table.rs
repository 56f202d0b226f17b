//! Tables as rows of text, from CSV in any dialect, a spreadsheet or Parquet.

use std::borrow::Cow;
use std::io::Cursor;
use std::path::Path;

use calamine::Reader;
use csv::StringRecord;
use itertools::Itertools;
use rayon::prelude::*;

use crate::error::{invalid, require};
use crate::formats::bytes;
use crate::formats::delimited::{self, Piece};
use crate::formats::extension;
use crate::formats::parquet;
use crate::{Error, Result};

#[derive(Clone, PartialEq)]
pub struct Row {
    /// Counting from 1, as an editor or spreadsheet shows it.
    pub line: u64,
    pub cells: StringRecord,
}

impl Row {
    /// A cell without surrounding space; a missing one is empty.
    pub fn cell(&self, column: usize) -> &str {
        let cell = self.cells.get(column).unwrap_or_default();
        // Trimming decodes characters, which costs as much as reading a number.
        let bare = cell.as_bytes().first().zip(cell.as_bytes().last());
        if bare.is_some_and(|(first, last)| first.is_ascii_graphic() && last.is_ascii_graphic()) {
            return cell;
        }
        // After a space, the splitter takes quotes for text.
        let quoted = cell.trim().strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        quoted.filter(|_| cell.starts_with(' ')).unwrap_or(cell).trim()
    }

    fn is_blank(&self) -> bool {
        self.cells.iter().all(|cell| cell.trim().is_empty())
    }

    /// The number of cells that hold something.
    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.trim().is_empty()).count()
    }

    /// The number of cells up to the last that holds something.
    pub fn width(&self) -> usize {
        (0..self.cells.len()).rfind(|&column| !self.cell(column).is_empty()).map_or(0, |last| last + 1)
    }
}

/// Every row of a file that is not blank.
pub struct Table(Vec<Part>);

enum Part {
    Text(Piece),
    Rows(Vec<Row>),
}

impl Part {
    fn visit<E: From<Error>>(
        &self,
        mut visit: impl FnMut(&Row) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let filled = |row: &Row| if row.is_blank() { Ok(()) } else { visit(row) };
        match self {
            Self::Text(piece) => piece.visit(filled),
            Self::Rows(rows) => rows.iter().try_for_each(filled),
        }
    }
}

impl Table {
    /// A text file may have at most `limit` bytes.
    pub fn open(path: &Path, limit: u64) -> Result<Self> {
        Ok(match extension(path).as_str() {
            "xlsx" | "xlsm" | "xlsb" | "xls" | "ods" => Self(vec![Part::Rows(sheet_rows(path)?)]),
            "parquet" => Self(vec![Part::Rows(parquet::text_rows(path)?)]),
            _ => Self::of_text(bytes::read_utf8(path, limit)?),
        })
    }

    pub fn of_text(text: ::bytes::Bytes) -> Self {
        Self(delimited::pieces(text).into_iter().map(Part::Text).collect())
    }

    pub fn leading(&self, count: usize) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        let mut add = |row: &Row| (rows.len() < count).then(|| rows.push(row.clone())).ok_or(None);
        let fault = self.0.iter().try_for_each(|part| part.visit(&mut add)).err().flatten();
        fault.map_or(Ok(rows), Err)
    }

    pub fn into_rows(self) -> Result<Vec<Row>> {
        let rows = |part| match part {
            Part::Rows(rows) => Ok(rows.into_iter().filter(|row| !row.is_blank()).collect()),
            text => Self(vec![text]).leading(usize::MAX),
        };
        self.0.into_par_iter().map(rows).collect::<Vec<_>>().into_iter().flatten_ok().collect()
    }

    /// Adds each row but the `omitted` to the result of its part, on every thread. An error is that of the first row.
    pub fn gather<T: Default + Send>(
        &self,
        omitted: &[Row],
        add: impl Fn(&mut T, &Row) -> Result<()> + Sync,
    ) -> Result<Vec<T>> {
        let gathered = |part: &Part| {
            let mut result = T::default();
            part.visit(|row| if omitted.contains(row) { Ok(()) } else { add(&mut result, row) }).map(|()| result)
        };
        self.0.par_iter().map(gathered).collect::<Vec<_>>().into_iter().collect()
    }
}

/// The rows of the first sheet that holds a table, and of each further one with the same header.
fn sheet_rows(path: &Path) -> Result<Vec<Row>> {
    let unreadable =
        |error| invalid!("{} cannot be read as a spreadsheet ({error}); save it again, or as CSV", path.display());
    let bytes = bytes::read(path)?;
    let mut workbook = calamine::open_workbook_auto_from_rs(Cursor::new(&*bytes)).map_err(unreadable)?;
    let mut all: Vec<Row> = Vec::new();
    for name in workbook.sheet_names() {
        let sheet = workbook.worksheet_range(&name).map_err(unreadable)?;
        let lines = u64::from(sheet.start().unwrap_or_default().0) + 1..;
        let row = |(line, cells): (u64, &[calamine::Data])| Row {
            line,
            cells: cells.iter().map(ToString::to_string).collect(),
        };
        let rows: Vec<Row> = lines.zip(sheet.rows()).map(row).collect();
        let header = |rows: &[Row]| rows.iter().position(|row| row.filled() > 1);
        match (header(&all), header(&rows)) {
            (None, _) if rows.iter().filter(|row| row.filled() > 1).count() > 1 => all = rows,
            (Some(first), Some(own)) if all[first].cells == rows[own].cells => {
                all.extend(rows.into_iter().skip(own + 1))
            }
            _ => {}
        }
    }
    require!(!all.is_empty(), "no sheet holds a table with two filled columns");
    Ok(all)
}

/// Whether a `status` column shows the table to be our own predictions.
pub fn holds_guesses(rows: &[Row], status: usize) -> bool {
    rows.iter().any(|row| ["predicted", "unsure"].contains(&row.cell(status)))
}

fn is_formula(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    let plain_number = text.ends_with(|last: char| last.is_ascii_digit()) && text.parse::<f64>().is_ok();
    text.starts_with(['=', '+', '-', '@', '\t', '\r']) && !plain_number
}

/// Puts a `'` before text that a spreadsheet would run as a formula.
pub fn guard(text: &str) -> Cow<'_, str> {
    if is_formula(text) { format!("'{text}").into() } else { text.into() }
}

/// Undoes [`guard`].
pub fn unguard(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| is_formula(rest)).unwrap_or(text)
}

/// A CSV writer for `path`, with tabs for `.tsv`.
pub fn writer<W: std::io::Write>(path: &Path, out: W) -> csv::Writer<W> {
    csv::WriterBuilder::new()
        .has_headers(false)
        .delimiter(if extension(path) == "tsv" { b'\t' } else { b',' })
        .from_writer(out)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_are_guarded_and_come_back_unchanged() {
        for (text, guarded) in [("=1+1", "'=1+1"), ("-1", "-1"), ("-inf", "'-inf"), ("'@x", "''@x"), ("'tis", "'tis")] {
            assert_eq!((&*guard(text), unguard(guarded)), (guarded, text));
        }
    }
}
