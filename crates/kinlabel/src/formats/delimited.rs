//! Delimited text in any dialect, cut into pieces that threads can read side by side.

use ::bytes::Bytes;
use csv::Position;
use itertools::Itertools;
use rayon::prelude::*;

use crate::Error;
use crate::error::invalid;
use crate::formats::table::Row;

const PIECE: usize = 1 << 18;

/// Whole rows of UTF-8 text.
pub struct Piece {
    text: Bytes,
    delimiter: u8,
    first_line: u64,
}

fn reader(delimiter: u8, text: &[u8]) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text)
}

/// The delimiter that splits the most leading lines into the same number of cells.
///
/// Commas and spaces also occur within cells, so they lose a tie.
pub fn delimiter(text: &[u8]) -> u8 {
    let agreeing = |delimiter: u8| {
        let records = reader(delimiter, text).into_byte_records().take(50).flatten();
        let counts = records.map(|record| record.len()).filter(|&cells| cells > 1).counts();
        let agreeing = counts.into_values().max().unwrap_or(0);
        (if delimiter == b' ' { (0, agreeing) } else { (agreeing, 0) }, delimiter)
    };
    let best = b" |,;\t".map(agreeing).into_iter().max_by_key(|(agreeing, _)| *agreeing);
    best.filter(|(agreeing, _)| *agreeing > (0, 0)).map_or(b',', |(_, delimiter)| delimiter)
}

fn count(text: &[u8], wanted: u8) -> u64 {
    // Sums that fit in a byte use whole vectors.
    text.chunks(255).map(|chunk| u64::from(chunk.iter().map(|&byte| u8::from(byte == wanted)).sum::<u8>())).sum()
}

pub fn pieces(text: Bytes) -> Vec<Piece> {
    let line_after = |from: usize| Some(from + 1 + text.get(from..)?.iter().position(|&byte| byte == b'\n')?);
    let ends = std::iter::successors(Some(0), |end| line_after(end + PIECE)).chain([text.len()]).collect_vec();
    let counts = |ends: &[usize]| (ends[1], [b'"', b'\n'].map(|byte| count(&text[ends[0]..ends[1]], byte)));
    let (delimiter, mut pieces) = (delimiter(&text), Vec::new());
    let (mut start, mut first_line, mut quotes, mut lines) = (0, 1, 0, 0);
    for (end, [more_quotes, more_lines]) in ends.par_windows(2).map(counts).collect::<Vec<_>>() {
        (quotes, lines) = (quotes + more_quotes, lines + more_lines);
        // After an odd number of quotes, the line ends within a cell.
        if quotes % 2 == 0 || end == text.len() {
            pieces.push(Piece { text: text.slice(start..end), delimiter, first_line });
            (start, first_line) = (end, lines + 1);
        }
    }
    pieces
}

impl Piece {
    /// Shows each row in turn, until `visit` fails.
    pub fn visit<E: From<Error>>(&self, mut visit: impl FnMut(&Row) -> Result<(), E>) -> Result<(), E> {
        let (text, mut counted) = (&self.text[..], 0);
        let (mut records, mut row) =
            (reader(self.delimiter, text), Row { line: self.first_line, cells: csv::StringRecord::new() });
        while records.read_record(&mut row.cells).expect("any UTF-8 text in memory can be split") {
            // The reader's own count stops before any blank lines that precede a record.
            let from = row.cells.position().map_or(0, Position::byte) as usize;
            let start = from + text[from..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
            row.line += match count(&text[counted..start], b'\n') {
                0 => count(&text[counted..start], b'\r'),
                lines => lines,
            };
            counted = start;
            let written = &text[start..records.position().byte() as usize];
            if written.contains(&b'"')
                && row.cells.iter().any(|cell| self.swallows_rows(cell, row.cells.len(), written))
            {
                return Err(invalid!(
                    "a quote on line {} takes in the lines after it; close or remove that quote",
                    row.line
                )
                .into());
            }
            if self.delimiter == b' ' {
                row.cells = row.cells.iter().filter(|cell| !cell.is_empty()).collect();
            }
            visit(&row)?;
        }
        Ok(())
    }

    /// Whether a cell of several lines comes from a stray quote: it is not closed properly, or its lines are like rows.
    fn swallows_rows(&self, cell: &str, width: usize, written: &[u8]) -> bool {
        if !cell.contains(['\n', '\r']) {
            return false;
        }
        let closed = String::from_utf8_lossy(written).contains(&format!("\"{}\"", cell.replace('"', "\"\"")));
        let further_lines = cell.split(['\n', '\r']).skip(1).filter(|line| !line.is_empty()).count();
        // In prose, a space follows a comma.
        let delimiters = cell.split(char::from(self.delimiter)).skip(1).filter(|rest| !rest.starts_with(' ')).count();
        !closed || (self.delimiter != b' ' && delimiters >= further_lines.max(1) * (width - 1).max(1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::table::Table;

    #[test]
    fn a_stray_quote_is_refused_and_a_note_of_several_lines_is_not() {
        let rows = |text: &str| Table::of_text(format!("id,label,note\n1,a,\n{text}").into()).into_rows();
        for stray in
            ["2,b,\"big\n3,c\n4,a\n", "2,b,\"big\n3,c\n4,a,\"small\n", "2,b,\"\n3,c,\n4,a,\"\n", "2,\",x\n3,\",y\n"]
        {
            assert!(rows(stray).is_err_and(|error| error.to_string().contains("quote on line 3")), "{stray}");
        }
        for fine in [
            "2,b,\"red, big, old\nwet, \"\"odd\"\", 1,000\"\n3,c,\n",
            "2,b,5\" wide\n3,c,\n",
            "2,b,\"big\n\"\n3, \"c\",\n",
        ] {
            assert_eq!(rows(fine).unwrap()[3].cell(1), "c", "{fine}");
        }
    }

    #[test]
    fn rows_are_whole_and_numbered_as_an_editor_shows_them_wherever_the_text_is_cut() {
        for end in ["\n", "\r\n", "\r"] {
            let long = ["many", "lines", "in", "one", "cell"].join(end);
            let blocks = (0..PIECE / 4).map(|at| format!("a,{at}{end}{end}\"{long}\",\"\"\"\"{end}"));
            let text = Bytes::from(blocks.collect::<String>());
            assert!(end == "\r" || pieces(text.clone()).len() > 1);
            let rows = Table::of_text(text).into_rows().unwrap();
            assert_eq!(rows.len(), PIECE / 2);
            for (at, (first, second)) in (0..).zip(rows.into_iter().tuples()) {
                assert_eq!((first.line, first.cell(1)), (7 * at + 1, &*at.to_string()), "{end:?}");
                assert_eq!((second.line, second.cell(0), second.cell(1)), (7 * at + 3, &*long, "\""), "{end:?}");
            }
        }
    }
}
