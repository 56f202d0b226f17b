//! Excel and OpenDocument spreadsheets, which need the Cargo feature `workbooks`.

use std::path::Path;

use super::row::Row;
use crate::Result;
use crate::error::require;

/// The rows of the first sheet that holds a table, and of each further sheet with the same header.
///
/// # Errors
/// If the file is not a workbook, no sheet holds a table, or this build leaves workbooks out.
pub fn read(path: &Path) -> Result<Vec<Row>> {
    let mut table = Vec::new();
    visit_sheets(path, |sheet| add_sheet(&mut table, sheet))?;
    require!(!table.is_empty(), "no sheet holds a table with two filled columns");
    Ok(table)
}

/// Starts `table` with `sheet` if that holds one, or continues it if the two have the same header.
fn add_sheet(table: &mut Vec<Row>, sheet: Vec<Row>) {
    // A title or a remark fills only one cell.
    let is_tabular = |row: &Row| row.filled() > 1;
    let Some(header) = table.iter().position(is_tabular) else {
        if sheet.iter().filter(|row| is_tabular(row)).count() > 1 {
            *table = sheet;
        }
        return;
    };
    if let Some(own_header) = sheet.iter().position(is_tabular)
        && sheet[own_header].cells == table[header].cells
    {
        table.extend(sheet.into_iter().skip(own_header + 1));
    }
}

/// Calls `visit` on the rows of each sheet in turn.
#[cfg(feature = "workbooks")]
fn visit_sheets(path: &Path, mut visit: impl FnMut(Vec<Row>)) -> Result<()> {
    use calamine::Reader;

    use crate::error::invalid;

    let unreadable =
        |error| invalid!("{} cannot be read as a spreadsheet ({error}); save it again, or as CSV", path.display());
    let bytes = super::bytes::read(path)?;
    let mut workbook = calamine::open_workbook_auto_from_rs(std::io::Cursor::new(&*bytes)).map_err(unreadable)?;
    for name in workbook.sheet_names() {
        let sheet = workbook.worksheet_range(&name).map_err(unreadable)?;
        let (empty_rows_above, _) = sheet.start().unwrap_or_default();
        let mut rows = Vec::new();
        for (line, cells) in (u64::from(empty_rows_above) + 1..).zip(sheet.rows()) {
            rows.push(Row { line, cells: cells.iter().map(ToString::to_string).collect() });
        }
        visit(rows);
    }
    Ok(())
}

#[cfg(not(feature = "workbooks"))]
fn visit_sheets(_path: &Path, _visit: impl FnMut(Vec<Row>)) -> Result<()> {
    Err(crate::Error::FeatureDisabled { what: "spreadsheets", feature: "workbooks" })
}
