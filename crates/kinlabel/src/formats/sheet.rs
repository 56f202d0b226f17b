//! The tables of one file, and how several of them make one.

use super::row::Row;
use crate::Result;
use crate::error::{invalid, require};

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

/// Which sheets made a table, in the terms of [`Understood`](crate::understood::Understood).
#[derive(Default)]
pub(super) struct SheetUse {
    pub read: Vec<String>,
    pub passed_over: Vec<String>,
}

impl Sheets {
    /// A phrase for each hidden sheet, to say that it was passed over.
    pub fn describe_hidden(&self) -> impl Iterator<Item = String> {
        self.hidden.iter().map(|name| format!("the hidden sheet {name:?}"))
    }

    /// What [`Self::join`] does with each sheet.
    pub(super) fn use_in_joining(&self) -> SheetUse {
        let mut read = Vec::new();
        let mut passed_over: Vec<String> = self.describe_hidden().collect();
        for sheet in &self.visible {
            let name = sheet.name.clone().unwrap_or_default();
            match sheet.header() {
                Some(_) => read.push(name),
                None => passed_over.push(format!("the sheet {name:?}, which holds no table")),
            }
        }
        SheetUse { read, passed_over }
    }

    /// The rows of the visible sheets as one table. A sheet of remarks, in which no row fills two cells, is not a part.
    ///
    /// # Errors
    /// If no sheet holds a table, or two have different headers.
    pub(super) fn join(self) -> Result<Vec<Row>> {
        let mut tables = self.visible.into_iter().filter_map(|sheet| Some((sheet.header()?, sheet)));
        let Some((header, mut first)) = tables.next() else {
            return Err(invalid!("no visible sheet holds a table with two filled columns"));
        };
        for (own_header, sheet) in tables {
            require!(
                sheet.rows[own_header].trimmed_cells().eq(first.rows[header].trimmed_cells()),
                "the sheets {:?} and {:?} have different headers; give them the same, or hide the one not to be read",
                first.name.unwrap_or_default(),
                sheet.name.unwrap_or_default()
            );
            first.rows.extend(sheet.rows.into_iter().skip(own_header + 1));
        }
        Ok(first.rows)
    }
}

impl Sheet {
    /// The place of the first row that fills two cells. A title or a remark fills only one.
    fn header(&self) -> Option<usize> {
        self.rows.iter().position(|row| row.filled() > 1)
    }
}
