//! Delimited text in any dialect, read in pieces on every thread, and written so that no cell is run as a formula.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;

use ::bytes::Bytes;
use ::csv::{Position, StringRecord};
use itertools::Itertools;
use rayon::prelude::*;

use super::path::extension;
use super::row::Row;
use crate::Result;
use crate::error::require;

/// The size of the pieces that threads read side by side.
const PIECE_BYTES: usize = 1 << 18;
/// The leading lines from which the delimiter is guessed.
const DELIMITER_SAMPLE: usize = 50;
/// The delimiters that are tried before a space. A later one wins a tie, since the earlier also occur within cells.
const DELIMITERS: [u8; 4] = *b"|,;\t";
/// A spreadsheet takes a cell that starts with one of these for a formula.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

fn records(text: &[u8], delimiter: u8) -> ::csv::Reader<&[u8]> {
    ::csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text)
}

/// The delimiter that splits the most leading lines into the same number of cells.
pub fn delimiter(text: &[u8]) -> u8 {
    let scores = DELIMITERS.map(|delimiter| (delimiter, agreeing_lines(text, delimiter)));
    match scores.into_iter().max_by_key(|&(_, lines)| lines) {
        Some((best, lines)) if lines > 0 => best,
        _ if agreeing_lines(text, b' ') > 0 => b' ',
        _ => b',',
    }
}

/// The most leading lines that `delimiter` splits into one number of cells, two or more.
fn agreeing_lines(text: &[u8], delimiter: u8) -> usize {
    let sample = records(text, delimiter).into_byte_records().take(DELIMITER_SAMPLE).flatten();
    let lines_by_width = sample.map(|record| record.len()).filter(|&width| width > 1).counts();
    lines_by_width.into_values().max().unwrap_or(0)
}

fn count_byte(text: &[u8], wanted: u8) -> u64 {
    // Sums that fit in a byte use whole vectors.
    let in_block = |block: &[u8]| block.iter().map(|&byte| u8::from(byte == wanted)).sum::<u8>();
    text.chunks(u8::MAX.into()).map(|block| u64::from(in_block(block))).sum()
}

/// The line ends in `text`: its line feeds or, if it has none, its carriage returns.
fn count_line_ends(text: &[u8]) -> u64 {
    match count_byte(text, b'\n') {
        0 => count_byte(text, b'\r'),
        line_feeds => line_feeds,
    }
}

/// Whole rows of UTF-8 text.
pub struct Piece {
    text: Bytes,
    delimiter: u8,
    first_line: u64,
}

/// Whole lines that end at the byte `end`.
struct Block {
    end: usize,
    quotes: u64,
    lines: u64,
}

/// Cuts UTF-8 text between rows.
pub fn pieces(text: Bytes) -> Vec<Piece> {
    let delimiter = delimiter(&text);
    let mut pieces = Vec::new();
    let mut start = 0;
    let mut first_line = 1;
    let mut quotes = 0;
    let mut lines = 0;
    for block in blocks(&text) {
        quotes += block.quotes;
        lines += block.lines;
        // After an odd number of quotes, the line ends within a cell.
        if quotes % 2 == 0 || block.end == text.len() {
            pieces.push(Piece { text: text.slice(start..block.end), delimiter, first_line });
            start = block.end;
            first_line = lines + 1;
        }
    }
    pieces
}

/// Cuts `text` at the first line end after every [`PIECE_BYTES`] bytes.
fn blocks(text: &[u8]) -> Vec<Block> {
    let mut cuts = vec![0];
    let mut from = PIECE_BYTES;
    while let Some(rest) = text.get(from..)
        && let Some(line_feed) = rest.iter().position(|&byte| byte == b'\n')
    {
        let cut = from + line_feed + 1;
        cuts.push(cut);
        from = cut + PIECE_BYTES;
    }
    cuts.push(text.len());
    let block = |cuts: &[usize]| {
        let own = &text[cuts[0]..cuts[1]];
        Block { end: cuts[1], quotes: count_byte(own, b'"'), lines: count_byte(own, b'\n') }
    };
    cuts.par_windows(2).map(block).collect()
}

impl Piece {
    pub fn reader(&self) -> RowReader<'_> {
        RowReader {
            piece: self,
            records: records(&self.text, self.delimiter),
            row: Row { line: self.first_line, cells: StringRecord::new() },
            row_start: 0,
        }
    }
}

/// Reads the rows of a [`Piece`] into one buffer, so that a row costs no allocation.
pub struct RowReader<'a> {
    piece: &'a Piece,
    records: ::csv::Reader<&'a [u8]>,
    row: Row,
    /// The byte at which `row` starts.
    row_start: usize,
}

impl RowReader<'_> {
    /// The next row, or nothing at the end of the piece.
    ///
    /// # Errors
    /// If a stray quote has joined several rows into one.
    pub fn next_row(&mut self) -> Result<Option<&Row>> {
        let Piece { text, delimiter, .. } = self.piece;
        let row = &mut self.row;
        let found = self.records.read_record(&mut row.cells).expect("any UTF-8 text in memory can be split");
        if !found {
            return Ok(None);
        }
        // The position that the `csv` crate gives lies before any blank lines that precede the record.
        let position = row.cells.position().map_or(0, Position::byte) as usize;
        let start = position + text[position..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
        row.line += count_line_ends(&text[self.row_start..start]);
        self.row_start = start;

        let written = &text[start..self.records.position().byte() as usize];
        if written.contains(&b'"') {
            let stray = row.cells.iter().any(|cell| has_stray_quote(cell, written, row.cells.len(), *delimiter));
            require!(!stray, "a quote on line {} takes in the lines after it; close or remove that quote", row.line);
        }
        // Spaces that align columns make no cells.
        if *delimiter == b' ' {
            row.cells = row.cells.iter().filter(|cell| !cell.is_empty()).collect();
        }
        Ok(Some(row))
    }
}

/// Whether a cell has several lines only because of a stray quote: it is not closed properly, or its lines are like
/// rows. `written` is the text of its row, which has `width` cells.
fn has_stray_quote(cell: &str, written: &[u8], width: usize, delimiter: u8) -> bool {
    if !cell.contains(['\n', '\r']) {
        return false;
    }
    let properly_quoted = format!("\"{}\"", cell.replace('"', "\"\""));
    if !String::from_utf8_lossy(written).contains(&properly_quoted) {
        return true;
    }
    if delimiter == b' ' {
        return false;
    }
    let further_lines = cell.split(['\n', '\r']).skip(1).filter(|line| !line.is_empty()).count();
    // In prose, a space follows a comma.
    let delimiters = cell.split(char::from(delimiter)).skip(1).filter(|rest| !rest.starts_with(' ')).count();
    let delimiters_in_a_row = (width - 1).max(1);
    delimiters >= further_lines.max(1) * delimiters_in_a_row
}

/// Whether a spreadsheet would run `text` as a formula, once any leading `'` are gone.
fn is_formula(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    // The test for a digit keeps out `-inf`, which only Rust reads as a number.
    let is_number = || text.ends_with(|last: char| last.is_ascii_digit()) && text.parse::<f64>().is_ok();
    text.starts_with(FORMULA_STARTS) && !is_number()
}

/// Puts a `'` before text that a spreadsheet would run as a formula.
pub fn guard(text: &str) -> Cow<'_, str> {
    if is_formula(text) { format!("'{text}").into() } else { text.into() }
}

/// Undoes [`guard`].
pub fn unguard(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| is_formula(rest)).unwrap_or(text)
}

/// The delimiter to write to `path`: a tab for `.tsv`, and otherwise a comma.
pub fn delimiter_for(path: &Path) -> u8 {
    if extension(path) == "tsv" { b'\t' } else { b',' }
}

/// A CSV writer for `path`. It writes no header of its own.
pub fn writer<W: Write>(path: &Path, out: W) -> ::csv::Writer<W> {
    writer_with(delimiter_for(path), out)
}

fn writer_with<W: Write>(delimiter: u8, out: W) -> ::csv::Writer<W> {
    ::csv::WriterBuilder::new().has_headers(false).delimiter(delimiter).from_writer(out)
}

/// Collects rows as text in memory.
pub type RowBuffer = ::csv::Writer<Vec<u8>>;

/// One row as text, without its line end.
pub fn format_row<S: AsRef<[u8]>>(delimiter: u8, cells: impl IntoIterator<Item = S>) -> String {
    let mut buffer = writer_with(delimiter, Vec::new());
    buffer.write_record(cells).expect("written to memory");
    let mut line = buffer.into_inner().expect("written to memory");
    line.pop();
    String::from_utf8(line).expect("made of text")
}

/// Formats each of `parts` on a thread of its own, and writes the rows that `format` makes of them in order.
///
/// # Errors
/// If `format` or `out` fails.
pub fn write_in_parallel<T>(
    out: &mut dyn Write,
    delimiter: u8,
    parts: impl IndexedParallelIterator<Item = T>,
    format: impl Fn(T, &mut RowBuffer) -> io::Result<()> + Sync,
) -> io::Result<()> {
    let text = |part: T| {
        let mut buffer = writer_with(delimiter, Vec::new());
        format(part, &mut buffer)?;
        buffer.into_inner().map_err(io::Error::other)
    };
    let texts: Vec<io::Result<Vec<u8>>> = parts.map(text).collect();
    for text in texts {
        out.write_all(&text?)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::table::Table;

    #[test]
    fn a_stray_quote_is_refused_and_a_note_of_several_lines_is_not() {
        let rows = |text: &str| Table::of_text(format!("number,letter,note\n1,a,\n{text}").into()).into_rows();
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
            let blocks = (0..PIECE_BYTES / 4).map(|at| format!("a,{at}{end}{end}\"{long}\",\"\"\"\"{end}"));
            let text = Bytes::from(blocks.collect::<String>());
            assert!(end == "\r" || pieces(text.clone()).len() > 1);
            let rows = Table::of_text(text).into_rows().unwrap();
            assert_eq!(rows.len(), PIECE_BYTES / 2);
            for (at, (first, second)) in (0..).zip(rows.into_iter().tuples()) {
                assert_eq!((first.line, first.cell(1)), (7 * at + 1, &*at.to_string()), "{end:?}");
                assert_eq!((second.line, second.cell(0), second.cell(1)), (7 * at + 3, &*long, "\""), "{end:?}");
            }
        }
    }

    #[test]
    fn formulas_are_guarded_and_come_back_unchanged() {
        for (text, guarded) in [("=1+1", "'=1+1"), ("-1", "-1"), ("-inf", "'-inf"), ("'@x", "''@x"), ("'tis", "'tis")] {
            assert_eq!(guard(text), guarded);
            assert_eq!(unguard(guarded), text);
        }
    }
}
