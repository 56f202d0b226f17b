//! Takes the visible sheets of a workbook from calamine, cell by cell where the format allows.

use std::io::Cursor;
use std::path::Path;

use calamine::{CellErrorType, Data, Dimensions, Range, Reader, SheetType, SheetVisible, Xls, XlsError, XlsOptions};

use super::grid::Grid;
use super::ods;
use super::size::{Archive, Room, too_many_cells, unreadable};
use crate::Result;
use crate::formats::bytes;
use crate::formats::sheet::{Sheet, Sheets};

type Workbook<'a> = calamine::Sheets<Cursor<&'a [u8]>>;

/// Reads a workbook of any format, which is told by its content.
///
/// # Errors
/// If the file is not a workbook, unpacks to more than `limit` bytes, or would take far more memory than its size.
pub fn read(path: &Path, limit: u64) -> Result<Sheets> {
    read_sheets(&bytes::read(path)?, limit).map_err(|error| error.in_file(path))
}

fn read_sheets(file: &[u8], limit: u64) -> Result<Sheets> {
    // An `.xls` file may hold a small archive, but does not start with it.
    let is_archive = file.starts_with(b"PK");
    let mut archive = is_archive.then(|| Archive::new(Cursor::new(file))).transpose().map_err(unreadable)?;
    let mut room = Room::for_file(file.len(), archive.as_mut(), limit)?;
    let outlines = archive.as_mut().map_or(Ok(Vec::new()), ods::outlines)?;
    if outlines.iter().map(ods::Outline::cells).fold(0, usize::saturating_add) > room.dense_cells() {
        return Err(too_many_cells());
    }
    let mut workbook = if is_archive { open_archive(file)? } else { open_xls(file, &room)? };

    let mut sheets = Sheets { visible: Vec::new(), hidden: Vec::new() };
    for (index, sheet) in workbook.sheets_metadata().to_vec().into_iter().enumerate() {
        if sheet.typ != SheetType::WorkSheet {
            continue;
        }
        if sheet.visible != SheetVisible::Visible {
            sheets.hidden.push(sheet.name);
            continue;
        }
        let mut grid = Grid::new(&mut room);
        let merged = add_cells(&mut workbook, &sheet.name, &mut grid)?;
        for range in outlines.get(index).map_or(&merged, |outline| &outline.merged) {
            grid.fill_down(range)?;
        }
        let rows = grid.into_rows()?;
        if !rows.is_empty() {
            sheets.visible.push(Sheet { name: Some(sheet.name), rows });
        }
    }
    Ok(sheets)
}

fn open_archive(file: &[u8]) -> Result<Workbook<'_>> {
    calamine::open_workbook_auto_from_rs(Cursor::new(file)).map_err(unreadable)
}

fn open_xls<'a>(file: &'a [u8], room: &Room) -> Result<Workbook<'a>> {
    let mut options = XlsOptions::default();
    options.max_cells = room.dense_cells();
    match Xls::new_with_options(Cursor::new(file), options) {
        Ok(workbook) => Ok(Workbook::Xls(workbook)),
        Err(XlsError::CellLimitExceeded { .. }) => Err(too_many_cells()),
        Err(error) => Err(unreadable(error)),
    }
}

/// Adds the cells of the sheet `name` to `grid`, and returns the merged ranges that calamine knows of.
fn add_cells(workbook: &mut Workbook, name: &str, grid: &mut Grid) -> Result<Vec<Dimensions>> {
    match workbook {
        Workbook::Xlsx(workbook) => {
            let mut cells = workbook.worksheet_cells_reader(name).map_err(unreadable)?;
            while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(unreadable)? {
                let value = match cell.value.into() {
                    // Libraries save formulas without their results. Such a cell must not pass for an empty one.
                    Data::Empty if cell.formula.is_some() => Data::Error(CellErrorType::NA),
                    value => value,
                };
                grid.add(cell.pos, &value)?;
            }
            drop(cells);
            workbook.merge_cells_by_sheet_name(name).map_err(unreadable)
        }
        Workbook::Xlsb(workbook) => {
            let mut cells = workbook.worksheet_cells_reader(name).map_err(unreadable)?;
            while let Some(cell) = cells.next_cell().map_err(unreadable)? {
                grid.add(cell.get_position(), &cell.get_value().clone().into())?;
            }
            drop(cells);
            workbook.merge_cells_by_sheet_name(name).map_err(unreadable)
        }
        Workbook::Xls(workbook) => {
            add_range(&workbook.worksheet_range(name).map_err(unreadable)?, grid)?;
            workbook.merge_cells_by_sheet_name(name).map_err(unreadable)
        }
        Workbook::Ods(workbook) => {
            add_range(&workbook.worksheet_range(name).map_err(unreadable)?, grid)?;
            Ok(Vec::new())
        }
    }
}

fn add_range(range: &Range<Data>, grid: &mut Grid) -> Result<()> {
    let (top, left) = range.start().unwrap_or_default();
    range.used_cells().try_for_each(|(row, column, value)| grid.add((top + row as u32, left + column as u32), value))
}
