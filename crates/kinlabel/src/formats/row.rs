//! One row of a table, as text.

use csv::StringRecord;

/// The cells of one row, as they were written.
#[derive(Clone, Default, PartialEq)]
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
        let is_visible = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_graphic);
        if is_visible(cell.as_bytes().first()) && is_visible(cell.as_bytes().last()) {
            return cell;
        }
        let trimmed = cell.trim();
        // The `csv` crate leaves the quotes on a cell that starts with a space, as in `a, "b"`.
        if cell.starts_with(' ')
            && let Some(opened) = trimmed.strip_prefix('"')
            && let Some(quoted) = opened.strip_suffix('"')
        {
            return quoted.trim();
        }
        trimmed
    }

    /// The [cells](Self::cell) up to the last that holds something.
    pub fn trimmed_cells(&self) -> impl Iterator<Item = &str> + Clone {
        (0..self.width()).map(|column| self.cell(column))
    }

    /// A copy that takes no more memory than it needs. A clone takes as much as the longest row that was read into this.
    pub(super) fn compact_copy(&self) -> Self {
        let mut cells = StringRecord::with_capacity(self.cells.as_slice().len(), self.cells.len());
        cells.extend(&self.cells);
        Self { line: self.line, cells }
    }

    pub fn is_blank(&self) -> bool {
        self.cells.iter().all(|cell| cell.trim().is_empty())
    }

    /// The number of cells that hold something.
    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.trim().is_empty()).count()
    }

    /// The number of cells up to the last that holds something.
    pub fn width(&self) -> usize {
        let last = (0..self.cells.len()).rfind(|&column| !self.cell(column).is_empty());
        last.map_or(0, |last| last + 1)
    }
}
