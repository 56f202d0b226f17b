//! How a text is delimited.

use std::collections::HashMap;
use std::path::Path;

use memchr::memchr_iter;

use crate::formats::extension;

/// At the start of a file, this tells a spreadsheet that the text is UTF-8.
pub const BYTE_ORDER_MARK: &str = "\u{feff}";
/// The leading lines from which the delimiter is guessed.
const SAMPLE_LINES: usize = 50;
/// The delimiters that are tried before a space. A later one wins a tie, since the earlier also occur within cells.
const DELIMITERS: [u8; 4] = *b"|,;\t";

/// A reader of rows of any length, which takes none of them for a header.
pub(super) fn records(text: &[u8], delimiter: u8) -> ::csv::Reader<&[u8]> {
    ::csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text)
}

/// The delimiter to write to `path`: a tab for `.tsv`, and otherwise a comma.
pub fn delimiter_for(path: &Path) -> u8 {
    if extension(path) == "tsv" { b'\t' } else { b',' }
}

/// The delimiter that `text` declares, or else the one that gives the most leading lines the same number of cells.
pub fn delimiter(text: &[u8]) -> u8 {
    if let Some(declared) = declared_delimiter(text) {
        return declared;
    }
    let scores = DELIMITERS.map(|delimiter| (delimiter, agreeing_lines(text, delimiter)));
    match scores.into_iter().max_by_key(|&(_, lines)| lines) {
        Some((best, lines)) if lines > 0 => best,
        _ if agreeing_lines(text, b' ') > 0 => b' ',
        _ => b',',
    }
}

/// The delimiter in a first line such as `sep=;`, which programs write for Excel, with or without quotes.
pub(super) fn declared_delimiter(text: &[u8]) -> Option<u8> {
    let unquoted = text.strip_prefix(b"\"").unwrap_or(text);
    let (keyword, rest) = unquoted.split_first_chunk::<4>()?;
    let (&delimiter, rest) = rest.split_first()?;
    let ends_the_line = matches!(rest, [b'\r' | b'\n', ..] | [b'"', b'\r' | b'\n', ..]);
    let can_delimit = delimiter.is_ascii() && !b"\"\r\n".contains(&delimiter);
    (keyword.eq_ignore_ascii_case(b"sep=") && ends_the_line && can_delimit).then_some(delimiter)
}

/// The most leading lines that lie in rows of one number of cells, two or more.
///
/// Lines are counted and not rows, because a wrong delimiter makes a row of each line of a quoted note.
fn agreeing_lines(text: &[u8], delimiter: u8) -> usize {
    let mut lines_by_width: HashMap<usize, usize> = HashMap::new();
    let mut lines_left = SAMPLE_LINES;
    for record in records(text, delimiter).into_byte_records().flatten() {
        let lines = lines_left.min(1 + count_line_ends(record.as_slice()));
        if record.len() > 1 {
            *lines_by_width.entry(record.len()).or_default() += lines;
        }
        lines_left -= lines;
        if lines_left == 0 {
            break;
        }
    }
    lines_by_width.into_values().max().unwrap_or(0)
}

/// The line ends in `text`: its line feeds or, if it has none, its carriage returns.
pub fn count_line_ends(text: &[u8]) -> usize {
    match memchr_iter(b'\n', text).count() {
        0 => memchr_iter(b'\r', text).count(),
        line_feeds => line_feeds,
    }
}
