//! Gathers the cells of one sheet into rows. Empty rows take no memory, so a stray cell far below the table is cheap.

use std::collections::BTreeMap;
use std::iter;

use calamine::{Data, Dimensions};
use csv::StringRecord;
use itertools::Itertools;

use super::cell;
use super::size::Room;
use crate::Result;
use crate::formats::row::Row;

/// The memory that a cell takes besides its text.
const CELL_BYTES: usize = size_of::<usize>();
/// The most empty columns that are kept side by side. A stray cell far to the right then adds little to each row.
const WIDEST_GAP: usize = 8;

pub struct Grid<'a> {
    /// The rows that hold anything, by their number from 0. Each ends at its last such cell.
    rows: BTreeMap<u32, StringRecord>,
    room: &'a mut Room,
}

impl<'a> Grid<'a> {
    pub fn new(room: &'a mut Room) -> Self {
        Self { rows: BTreeMap::new(), room }
    }

    /// Adds the cell at a row and a column, unless it is blank.
    ///
    /// # Errors
    /// If there is no room for it.
    pub fn add(&mut self, (row, column): (u32, u32), value: &Data) -> Result<()> {
        let text = cell::text(value);
        if text.trim().is_empty() {
            return Ok(());
        }
        put(self.rows.entry(row).or_default(), column as usize, &text, self.room)
    }

    /// Repeats the value of merged cells in each row that they span. It is not repeated across columns, so that a
    /// title stays one cell.
    ///
    /// # Errors
    /// If there is no room for the copies.
    pub fn fill_down(&mut self, merged: &Dimensions) -> Result<()> {
        let (top, column) = merged.start;
        let (bottom, _) = merged.end;
        let value = self.rows.get(&top).and_then(|cells| cells.get(column as usize));
        let Some(value) = value.map(String::from) else { return Ok(()) };
        for (_, cells) in self.rows.range_mut(top..=bottom.max(top)).skip(1) {
            put(cells, column as usize, &value, self.room)?;
        }
        Ok(())
    }

    /// The rows, all of one width, as when a spreadsheet is saved as CSV.
    ///
    /// # Errors
    /// If there is no room for that.
    pub fn into_rows(self) -> Result<Vec<Row>> {
        let columns = self.columns_to_keep();
        let mut rows = Vec::with_capacity(self.rows.len());
        for (number, stored) in self.rows {
            self.room.take(columns.len().saturating_sub(stored.len()) * CELL_BYTES)?;
            let mut cells = StringRecord::with_capacity(stored.as_slice().len(), columns.len());
            cells.extend(columns.iter().map(|&column| stored.get(column).unwrap_or_default()));
            rows.push(Row { line: u64::from(number) + 1, cells });
        }
        Ok(rows)
    }

    /// The columns from the first that holds anything to the last, with each gap cut to [`WIDEST_GAP`].
    fn columns_to_keep(&self) -> Vec<usize> {
        let width = self.rows.values().map(StringRecord::len).max().unwrap_or(0);
        let mut is_filled = vec![false; width];
        for cells in self.rows.values() {
            for column in cells.iter().positions(|cell| !cell.is_empty()) {
                is_filled[column] = true;
            }
        }
        (0..width).filter(|&column| is_filled[column.saturating_sub(WIDEST_GAP)..=column].contains(&true)).collect()
    }
}

/// Sets one of a row's `cells`, after as many empty ones as it takes to reach its `column`.
fn put(cells: &mut StringRecord, column: usize, text: &str, room: &mut Room) -> Result<()> {
    match column.checked_sub(cells.len()) {
        Some(gap) => {
            room.take(text.len() + (gap + 1) * CELL_BYTES)?;
            cells.extend(iter::repeat_n("", gap));
            cells.push_field(text);
        }
        None => {
            room.take(text.len())?;
            *cells = cells.iter().enumerate().map(|(place, old)| if place == column { text } else { old }).collect();
        }
    }
    Ok(())
}
