//! Tables as rows of text, from CSV in any dialect, a spreadsheet or Parquet.

use std::borrow::Cow;
use std::io::Cursor;
use std::path::Path;

use calamine::Reader;
use csv::{Position, StringRecord};
use itertools::Itertools;

use super::{bytes, extension, parquet};
use crate::Result;
use crate::error::{invalid, require};

pub struct Row {
    /// Counting from 1, as an editor or spreadsheet shows it.
    pub line: u64,
    pub cells: StringRecord,
}

impl Row {
    /// A cell without surrounding space; a missing one is empty.
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or_default().trim()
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

pub type Rows = Box<dyn Iterator<Item = Result<Row>>>;

/// Every row that is not blank, from a file of at most `limit` bytes.
pub fn rows(path: &Path, limit: u64) -> Result<Rows> {
    let rows: Rows = match extension(path).as_str() {
        "xlsx" | "xlsm" | "xlsb" | "xls" | "ods" => Box::new(sheet_rows(path)?.into_iter().map(Ok)),
        "parquet" => parquet::text_rows(path)?,
        _ => text_rows(bytes::read_text(path, limit)?),
    };
    Ok(Box::new(rows.filter_ok(|row| row.width() > 0)))
}

fn reader(delimiter: u8) -> csv::ReaderBuilder {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true);
    builder
}

/// The delimiter that splits the most leading lines into the same number of cells.
///
/// Commas and spaces also occur within cells, so they lose a tie.
pub fn delimiter(text: &str) -> u8 {
    let agreeing = |&delimiter: &u8| {
        let records = reader(delimiter).from_reader(text.as_bytes()).into_byte_records().take(50).flatten();
        let counts = records.map(|record| record.len()).filter(|&cells| cells > 1).counts();
        let agreeing = counts.into_values().max().unwrap_or(0);
        if delimiter == b' ' { (0, agreeing) } else { (agreeing, 0) }
    };
    b" |,;\t".iter().copied().max_by_key(agreeing).filter(|best| agreeing(best) > (0, 0)).unwrap_or(b',')
}

pub fn text_rows(text: String) -> Rows {
    let delimiter = delimiter(&text);
    let mut records = reader(delimiter).from_reader(Cursor::new(text));
    let (mut counted, mut line) = (0, 1);
    let mut record = StringRecord::new();
    Box::new(std::iter::from_fn(move || match records.read_record(&mut record) {
        Ok(false) => None,
        Ok(true) => {
            // The reader's own count stops before any blank lines that precede a record.
            let text = records.get_ref().get_ref().as_bytes();
            let from = record.position().map_or(0, Position::byte) as usize;
            let start = from + text[from..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
            let line_end = if text[counted..start].contains(&b'\n') { b'\n' } else { b'\r' };
            line += text[counted..start].iter().filter(|&&byte| byte == line_end).count() as u64;
            counted = start;
            let cells = if delimiter == b' ' {
                record.iter().filter(|cell| !cell.is_empty()).collect()
            } else {
                record.clone()
            };
            Some(Ok(Row { line, cells }))
        }
        Err(error) => Some(Err(invalid!("{error}"))),
    }))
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

    #[test]
    fn lines_are_numbered_as_an_editor_shows_them() {
        for end in ["\n", "\r\n", "\r"] {
            let text = ["a,b", "", "\"two", "lines\",c", "d,e"].join(end);
            assert_eq!(text_rows(text).map(|row| row.unwrap().line).collect::<Vec<_>>(), [1, 3, 5], "{end:?}");
        }
    }
}
