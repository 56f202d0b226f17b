//! The rows that the `csv` crate reads, with their line numbers, and refused where a stray quote has joined them.

use ::csv::StringRecord;
use memchr::memchr2;

use super::dialect::{self, BYTE_ORDER_MARK, count_line_ends};
use crate::Result;
use crate::error::{invalid, require};
use crate::formats::row::Row;

const LINE_ENDS: [char; 2] = ['\n', '\r'];

/// Reads the rows of UTF-8 text that are not blank.
pub struct Reader<'a> {
    text: &'a [u8],
    delimiter: u8,
    records: ::csv::Reader<&'a [u8]>,
    /// The line on which the latest row starts.
    line: u64,
    /// The byte at which the latest row starts.
    row_start: usize,
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        let delimiter = dialect::delimiter(text);
        let mut records = dialect::records(text, delimiter);
        if dialect::declared_delimiter(text).is_some() {
            // That line is not a row.
            records.byte_records().next();
        }
        Self { text, delimiter, records, line: 1, row_start: 0 }
    }

    /// The bytes that have been read.
    pub fn position(&self) -> usize {
        self.records.position().byte() as usize
    }

    /// Reads the next row into `row`, whose memory is used again. The result is whether there was one.
    ///
    /// # Errors
    /// If a stray quote has joined several rows into one.
    pub fn read(&mut self, row: &mut Row) -> Result<bool> {
        while self.read_even_if_blank(row)? {
            if !row.is_blank() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn read_even_if_blank(&mut self, row: &mut Row) -> Result<bool> {
        let previous_end = self.position();
        let found = self.records.read_record(&mut row.cells).map_err(|error| invalid!("{error}; save it as UTF-8"))?;
        if !found {
            return Ok(false);
        }
        // The `csv` crate passes over empty lines before a record.
        let gap = self.text[previous_end..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
        let start = previous_end + gap;
        self.line += count_line_ends(&self.text[self.row_start..start]) as u64;
        self.row_start = start;
        row.line = self.line;

        if memchr2(b'\n', b'\r', row.cells.as_slice().as_bytes()).is_some() {
            let written = String::from_utf8_lossy(&self.text[start..self.position()]);
            require!(
                !has_stray_quote(&row.cells, &written, char::from(self.delimiter)),
                "a quote on line {} takes in the lines after it; close or remove that quote",
                row.line
            );
        }
        // Spaces that align columns make no cells.
        if self.delimiter == b' ' {
            row.cells = row.cells.iter().filter(|cell| !cell.is_empty()).collect();
        }
        // Files that were joined end to end each bring their own mark.
        if row.cells.as_slice().starts_with(BYTE_ORDER_MARK) {
            row.cells = row.cells.iter().map(|cell| cell.trim_start_matches(BYTE_ORDER_MARK)).collect();
        }
        Ok(true)
    }
}

/// Whether one of the `cells` has several lines only because of a stray quote. `written` is the text of their row.
///
/// The `csv` crate accepts a quote that is never closed, or is closed in the middle of a cell. In both cases the cell
/// does not stand in the text as a writer would have quoted it.
fn has_stray_quote(cells: &StringRecord, mut written: &str, delimiter: char) -> bool {
    for cell in cells.iter().filter(|cell| cell.contains(LINE_ENDS)) {
        let quoted = format!("\"{}\"", cell.replace('"', "\"\""));
        match written.split_once(&quoted) {
            Some((_, rest)) if !lies_between_ditto_marks(cell, delimiter) => written = rest,
            _ => return true,
        }
    }
    false
}

/// Whether the quotes around `cell` are each a whole cell, as when a person types `"` for "the same as above".
fn lies_between_ditto_marks(cell: &str, delimiter: char) -> bool {
    let bounds_a_cell = |letter: char| letter == delimiter || LINE_ENDS.contains(&letter);
    let both_stand_alone = cell.starts_with(bounds_a_cell) && cell.ends_with(bounds_a_cell);
    // A note may well start and end with a line end.
    both_stand_alone && (cell.starts_with(delimiter) || cell.ends_with(delimiter))
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use crate::Result;
    use crate::formats::table::Table;

    /// Each row as its line and its cells, such as `2 a|b`.
    fn rows(text: &str) -> Result<Vec<String>> {
        let rows = Table::of_text(text.to_string().into()).into_rows()?;
        Ok(rows.iter().map(|row| format!("{} {}", row.line, row.cells.iter().join("|"))).collect())
    }

    #[test]
    fn a_quote_that_takes_in_other_rows_is_refused() {
        let never_closed = "2,b,\"big\n3,c\n4,a\n";
        let closed_within_a_cell = "2,b,\"big\n3,c\n4,a,\"small\"\n";
        let ditto_marks = ["2,b,\"\n3,c,\n4,a,\"\n", "2,\",x\n3,\",y\n", "\",b,x\n\",c,y\n"];
        for stray in [never_closed, closed_within_a_cell].into_iter().chain(ditto_marks) {
            let error = rows(&format!("number,letter,note\n1,a,\n{stray}")).unwrap_err();
            assert!(error.to_string().contains("quote on line 3"), "{stray}");
        }
    }

    #[test]
    fn a_note_of_several_lines_is_one_cell_whatever_delimiters_it_holds() {
        let notes = ["10,20,30\n40,50,60", "a;b\nc;d\ne;f", "x\ty\r\nz\tw", "\nsaid \"odd\"\n", &"1,2;3\n".repeat(40)];
        for (delimiter, note) in [",", ";", "\t"].into_iter().cartesian_product(notes) {
            let quoted = format!("\"{}\"", note.replace('"', "\"\""));
            let row = ["a.jpg", &quoted, "rose\n"].join(delimiter);
            let text = format!("Survey\nof May\n{}{}", ["file", "note", "label\n"].join(delimiter), row.repeat(3));
            let last_line = 4 + 2 * note.split('\n').count();
            assert_eq!(rows(&text).unwrap()[5..], [format!("{last_line} a.jpg|{note}|rose")], "{text}");
        }
    }

    #[test]
    fn a_quote_for_inches_does_not_upset_the_rest_of_a_large_file() {
        let pairs = 40_000;
        for end in ["\n", "\r\n", "\r"] {
            let pair = format!("a,b{end}{end}\"two{end}lines\",\"\"\"\"{end}");
            let found = rows(&format!("pipe,5\" wide{end}{}", pair.repeat(pairs))).unwrap();
            let lines = (2..).step_by(4).take(pairs);
            let expected = lines.flat_map(|line| [format!("{line} a|b"), format!("{} two{end}lines|\"", line + 2)]);
            assert_eq!(found[0], "1 pipe|5\" wide");
            assert!(found[1..] == expected.collect_vec(), "{end:?}");
        }
    }

    #[test]
    fn a_first_line_may_declare_the_delimiter() {
        for first in ["sep=;\n", "SEP=;\r\n", "\"sep=;\"\r\n"] {
            assert_eq!(rows(&format!("{first}a,b,c;d\ne,f,g\n")).unwrap(), ["2 a,b,c|d", "3 e,f,g"]);
        }
        assert_eq!(rows("sep=^\na^b\n").unwrap(), ["2 a|b"]);
        assert_eq!(rows("sep=x,y\na,b\n").unwrap(), ["1 sep=x|y", "2 a|b"]);
    }

    #[test]
    fn files_that_were_joined_lose_their_byte_order_marks() {
        assert_eq!(rows(&"\u{feff}id,label\n".repeat(2)).unwrap(), ["1 id|label", "2 id|label"]);
    }
}
