//! Tables as rows of text, from CSV in any dialect, a workbook or Parquet.

use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;

use super::path::extension;
pub use super::row::Row;
use super::sheet::SheetUse;
pub use super::sheet::{Sheet, Sheets};
use super::{bytes, csv, parquet, workbook};
use crate::Result;
use crate::understood::Understood;

/// The extensions of workbooks.
const WORKBOOKS: [&str; 5] = ["xlsx", "xlsm", "xlsb", "xls", "ods"];
/// The text of one part. Its rows stay in the processor's cache until they are folded.
const PART_BYTES: usize = 1 << 17;

/// Every row of a file that is not blank.
pub struct Table {
    content: Content,
    sheets: SheetUse,
}

enum Content {
    /// Text that is split into cells each time that it is read, so that a large file is never held as rows.
    Text(::bytes::Bytes),
    /// Rows of which none is blank.
    Rows(Vec<Row>),
}

impl Sheets {
    /// Opens a file as [`Table::open`] does, but keeps the sheets of a workbook apart.
    ///
    /// # Errors
    /// If the file cannot be read in its format, or holds more than `limit` bytes of text.
    pub fn open(path: &Path, limit: u64) -> Result<Self> {
        if is_workbook(path) {
            return workbook::read(path, limit);
        }
        let rows = Table::open(path, limit)?.into_rows()?;
        Ok(Self { visible: vec![Sheet { name: None, rows }], hidden: Vec::new() })
    }
}

/// Whether a file's extension is a workbook's.
pub fn is_workbook(path: &Path) -> bool {
    WORKBOOKS.contains(&extension(path).as_str())
}

impl Table {
    /// Opens a table in the format that its extension names, or else as delimited text. The visible sheets of a
    /// workbook make one table.
    ///
    /// # Errors
    /// If the file cannot be read in that format, holds more than `limit` bytes of text, or has sheets that differ.
    pub fn open(path: &Path, limit: u64) -> Result<Self> {
        Ok(match extension(path).as_str() {
            "parquet" => Self::of_rows(parquet::Reader::open(path)?.text_rows()?),
            _ if is_workbook(path) => Self::of_sheets(workbook::read(path, limit)?)?,
            _ => Self::of_text(bytes::read_utf8(path, limit)?),
        })
    }

    /// Takes delimited text, which must be UTF-8.
    pub fn of_text(text: ::bytes::Bytes) -> Self {
        Self { content: Content::Text(text), sheets: SheetUse::default() }
    }

    fn of_rows(mut rows: Vec<Row>) -> Self {
        rows.retain(|row| !row.is_blank());
        Self { content: Content::Rows(rows), sheets: SheetUse::default() }
    }

    fn of_sheets(sheets: Sheets) -> Result<Self> {
        Ok(Self { sheets: sheets.use_in_joining(), content: Content::Rows(sheets.join()?) })
    }

    /// Adds to `understood` which sheets of a workbook were read, and which were not.
    pub fn describe(&self, understood: &mut Understood) {
        understood.sheets.extend_from_slice(&self.sheets.read);
        understood.passed_over.extend_from_slice(&self.sheets.passed_over);
    }

    /// The number of lines in text that has no quotes, and so a row on each. Counting them is far quicker than reading.
    pub fn plain_lines(&self) -> Option<u64> {
        let Content::Text(text) = &self.content else { return None };
        memchr::memchr(b'"', text).is_none().then(|| csv::count_line_ends(text.trim_ascii_end()) as u64 + 1)
    }

    /// The first `count` rows, or all if there are fewer.
    ///
    /// # Errors
    /// If one of them is malformed.
    pub fn leading(&self, count: usize) -> Result<Vec<Row>> {
        let mut reader = match &self.content {
            Content::Rows(rows) => return Ok(rows.iter().take(count).cloned().collect()),
            Content::Text(text) => csv::Reader::new(text),
        };
        let mut rows = Vec::new();
        let mut row = Row::default();
        while rows.len() < count && reader.read(&mut row)? {
            rows.push(row.compact_copy());
        }
        Ok(rows)
    }

    /// All rows.
    ///
    /// # Errors
    /// That of the first malformed row.
    pub fn into_rows(self) -> Result<Vec<Row>> {
        match self.content {
            Content::Rows(rows) => Ok(rows),
            Content::Text(_) => self.leading(usize::MAX),
        }
    }

    /// Folds the rows of each part into a `T` of its own, on every thread, and returns those in order. The `omitted`
    /// rows are passed over.
    ///
    /// # Errors
    /// That of the first row which is malformed or which `add` refuses.
    pub fn fold_parts<T: Default + Send>(
        &self,
        omitted: &[Row],
        add: impl Fn(&mut T, &Row) -> Result<()> + Sync,
    ) -> Result<Vec<T>> {
        let fold = |rows: &[Row]| {
            let mut folded = T::default();
            for row in rows.iter().filter(|row| !omitted.contains(row)) {
                add(&mut folded, row)?;
            }
            Ok(folded)
        };
        match &self.content {
            Content::Rows(rows) => Ok(vec![fold(rows)?]),
            Content::Text(text) => fold_text(text, fold),
        }
    }
}

/// Calls `fold` on each part of `text`. Only reading from the start shows where a row begins, so the threads take turns
/// at one reader, and each folds what it has read while another reads on.
fn fold_text<T: Send>(text: &[u8], fold: impl Fn(&[Row]) -> Result<T> + Sync) -> Result<Vec<T>> {
    let reader = Mutex::new(csv::Reader::new(text));
    let has_failed = AtomicBool::new(false);
    let take_turns = |_thread: usize| {
        let mut buffer = Vec::new();
        let mut results = Vec::new();
        while !has_failed.load(Ordering::Relaxed) {
            let part = Part::read(&mut reader.lock().expect("reading does not panic"), &mut buffer);
            if part.rows.is_empty() && part.outcome.is_ok() {
                break;
            }
            let result = fold(part.rows).and_then(|folded| part.outcome.map(|()| folded));
            has_failed.fetch_or(result.is_err(), Ordering::Relaxed);
            results.push((part.start, result));
        }
        results
    };
    let threads = (0..rayon::current_num_threads()).into_par_iter();
    let mut results: Vec<(usize, Result<T>)> = threads.flat_map_iter(take_turns).collect();
    results.sort_by_key(|&(start, _)| start);
    results.into_iter().map(|(_, result)| result).collect()
}

/// The rows that a thread reads in one turn.
struct Part<'a> {
    /// The byte of the text at which they start.
    start: usize,
    rows: &'a [Row],
    /// An error if the row after these is malformed.
    outcome: Result<()>,
}

impl<'a> Part<'a> {
    /// Reads about [`PART_BYTES`] over the rows of `buffer`, so that a row costs no allocation.
    fn read(reader: &mut csv::Reader, buffer: &'a mut Vec<Row>) -> Self {
        let start = reader.position();
        let mut count = 0;
        let outcome = loop {
            if count == buffer.len() {
                buffer.push(Row::default());
            }
            match reader.read(&mut buffer[count]) {
                Ok(true) => count += 1,
                ended => break ended.map(drop),
            }
            if reader.position() - start >= PART_BYTES {
                break Ok(());
            }
        };
        Self { start, rows: &buffer[..count], outcome }
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::error::require;

    const ROWS: usize = PART_BYTES / 2;

    /// The number in each row of `text` but its first. A negative one is refused.
    fn numbers(text: String) -> Result<Vec<Vec<i64>>> {
        let table = Table::of_text(text.into());
        table.fold_parts(&table.leading(1)?, |numbers: &mut Vec<i64>, row| {
            let number = row.cell(0).parse().unwrap();
            require!(number >= 0, "{number} is negative");
            numbers.push(number);
            Ok(())
        })
    }

    #[test]
    fn parts_hold_every_row_once_and_in_order() {
        let rows = (0..ROWS).map(|number| format!("{number},\"a\nb\"\n,\n")).join("");
        let parts = numbers(format!("number,5\" wide\n{rows}")).unwrap();
        assert!(parts.len() > 2);
        assert!(parts.concat() == (0..ROWS as i64).collect_vec());
    }

    #[test]
    fn the_first_fault_in_the_text_is_the_one_reported() {
        let sound = "1,a\n".repeat(ROWS);
        let error = |faults: &str| numbers(format!("{sound}{faults}{sound}-9,a\n")).unwrap_err().to_string();
        assert_eq!(error("-1,a\n2,\"b\n"), "-1 is negative");
        assert!(error("2,\"b\n3,\"c\n-1,a\n").contains(&format!("quote on line {}", ROWS + 1)));
    }
}
