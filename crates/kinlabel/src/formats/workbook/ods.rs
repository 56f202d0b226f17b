//! What calamine does not tell of an OpenDocument sheet: which cells are merged, and how far its cells reach.
//!
//! The reach must be known first, since calamine holds every cell up to the farthest as soon as it opens the file.

use std::io::BufReader;

use calamine::Dimensions;
use quick_xml::events::{BytesStart, Event};

use super::size::{Archive, unreadable};
use crate::Result;

/// The part of the archive that holds the sheets.
const CONTENT: &str = "content.xml";

/// The shape of one sheet.
#[derive(Default)]
pub struct Outline {
    pub merged: Vec<Dimensions>,
    /// The rows down to the last that holds a value.
    height: u32,
    /// The columns up to the last that holds a value.
    width: u32,
    /// The row that is being read, which stands for all those up to `next_row`.
    row: u32,
    next_row: u32,
    next_column: u32,
}

/// The outline of each sheet in turn, or none if the archive is not OpenDocument.
///
/// # Errors
/// If its XML is malformed.
pub fn outlines(archive: &mut Archive) -> Result<Vec<Outline>> {
    let mut outlines: Vec<Outline> = Vec::new();
    let Ok(content) = archive.by_name(CONTENT) else { return Ok(outlines) };
    let mut xml = quick_xml::Reader::from_reader(BufReader::new(content));
    let mut buffer = Vec::new();
    loop {
        buffer.clear();
        let element = match xml.read_event_into(&mut buffer).map_err(unreadable)? {
            Event::Start(element) | Event::Empty(element) => element,
            Event::Eof => return Ok(outlines),
            _ => continue,
        };
        match (element.name().as_ref(), outlines.last_mut()) {
            ("table:table", _) => outlines.push(Outline::default()),
            ("table:table-row", Some(outline)) => outline.add_row(&element),
            ("table:table-cell" | "table:covered-table-cell", Some(outline)) => outline.add_cell(&element),
            _ => {}
        }
    }
}

impl Outline {
    /// The cells up to the farthest value, empty ones included.
    pub fn cells(&self) -> usize {
        (self.height as usize).saturating_mul(self.width as usize)
    }

    fn add_row(&mut self, row: &BytesStart) {
        self.row = self.next_row;
        self.next_row = self.row.saturating_add(count(row, "table:number-rows-repeated"));
        self.next_column = 0;
    }

    fn add_cell(&mut self, cell: &BytesStart) {
        let column = self.next_column;
        self.next_column = column.saturating_add(count(cell, "table:number-columns-repeated"));
        let has = |name: &str| matches!(cell.try_get_attribute(name), Ok(Some(_)));
        if !has("office:value-type") && !has("table:formula") {
            return;
        }
        self.height = self.next_row;
        self.width = self.width.max(self.next_column);
        let rows = count(cell, "table:number-rows-spanned");
        if rows > 1 {
            self.merged.push(Dimensions::new((self.row, column), (self.row.saturating_add(rows - 1), column)));
        }
    }
}

/// An attribute that counts rows or columns, and is 1 if it is left out.
fn count(element: &BytesStart, name: &str) -> u32 {
    let attribute = element.try_get_attribute(name).ok().flatten();
    attribute.map_or(1, |attribute| attribute.value.parse().unwrap_or(u32::MAX))
}
