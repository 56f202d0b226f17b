//! Tables as rows of text, from CSV in any dialect, a workbook or Parquet.

use std::path::Path;

use itertools::Itertools;
use rayon::prelude::*;

use super::csv::{self, Piece};
use super::path::extension;
pub use super::row::Row;
use super::{bytes, parquet, workbook};
use crate::Result;

/// Every row of a file that is not blank.
pub struct Table {
    parts: Vec<Part>,
}

/// The tables of one file. Only a workbook can have several.
pub struct Sheets {
    /// Those that a person sees on opening the file, and that hold anything.
    pub visible: Vec<Sheet>,
    /// The names of those that are hidden.
    pub hidden: Vec<String>,
}

/// One table of a file, without its blank rows.
pub struct Sheet {
    /// Nothing, unless the file is a workbook.
    pub name: Option<String>,
    pub rows: Vec<Row>,
}

impl Sheets {
    /// Opens a file as [`Table::open`] does, but keeps the sheets of a workbook apart.
    ///
    /// # Errors
    /// As [`Table::open`].
    pub fn open(path: &Path, limit: u64) -> Result<Self> {
        let rows = Table::open(path, limit)?.into_rows()?;
        Ok(Self { visible: vec![Sheet { name: None, rows }], hidden: Vec::new() })
    }
}

/// The rows that one thread reads.
enum Part {
    /// Text that is split into cells each time that it is read, so that a large file is never held as rows.
    Text(Piece),
    /// Rows of which none is blank.
    Rows(Vec<Row>),
}

impl Table {
    /// Opens a table in the format that its extension names, or else as delimited text.
    ///
    /// # Errors
    /// If the file cannot be read in that format, or is text of more than `limit` bytes.
    pub fn open(path: &Path, limit: u64) -> Result<Self> {
        Ok(match extension(path).as_str() {
            "xlsx" | "xlsm" | "xlsb" | "xls" | "ods" => Self::of_rows(workbook::read(path)?),
            "parquet" => Self::of_rows(parquet::Reader::open(path)?.text_rows()?),
            _ => Self::of_text(bytes::read_utf8(path, limit)?),
        })
    }

    /// Takes delimited text, which must be UTF-8.
    pub fn of_text(text: ::bytes::Bytes) -> Self {
        Self { parts: csv::pieces(text).into_iter().map(Part::Text).collect() }
    }

    fn of_rows(mut rows: Vec<Row>) -> Self {
        rows.retain(|row| !row.is_blank());
        Self { parts: vec![Part::Rows(rows)] }
    }

    /// The first `count` rows, or all if there are fewer.
    ///
    /// # Errors
    /// If one of them is malformed.
    pub fn leading(&self, count: usize) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        for part in &self.parts {
            if rows.len() == count {
                break;
            }
            rows.extend(part.leading(count - rows.len())?);
        }
        Ok(rows)
    }

    /// All rows.
    ///
    /// # Errors
    /// That of the first malformed row.
    pub fn into_rows(self) -> Result<Vec<Row>> {
        let parts: Vec<Result<Vec<Row>>> = self.parts.into_par_iter().map(Part::into_rows).collect();
        parts.into_iter().flatten_ok().collect()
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
        let fold = |part: &Part| {
            let mut folded = T::default();
            part.visit(usize::MAX, |row| if omitted.contains(row) { Ok(()) } else { add(&mut folded, row) })?;
            Ok(folded)
        };
        // Collecting straight into a `Result` would give whichever error a thread met first.
        let results: Vec<Result<T>> = self.parts.par_iter().map(fold).collect();
        results.into_iter().collect()
    }
}

impl Part {
    /// Calls `visit` on the first `count` rows that are not blank, until it fails.
    fn visit(&self, count: usize, mut visit: impl FnMut(&Row) -> Result<()>) -> Result<()> {
        let mut reader = match self {
            Self::Rows(rows) => return rows.iter().take(count).try_for_each(visit),
            Self::Text(piece) => piece.reader(),
        };
        let mut visited = 0;
        while visited < count
            && let Some(row) = reader.next_row()?
        {
            if !row.is_blank() {
                visit(row)?;
                visited += 1;
            }
        }
        Ok(())
    }

    fn leading(&self, count: usize) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        self.visit(count, |row| {
            rows.push(row.clone());
            Ok(())
        })?;
        Ok(rows)
    }

    fn into_rows(self) -> Result<Vec<Row>> {
        match self {
            Self::Rows(rows) => Ok(rows),
            Self::Text(_) => self.leading(usize::MAX),
        }
    }
}
