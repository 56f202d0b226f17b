//! Writes delimited text so that a spreadsheet shows it as it is meant: with its accents, and with no cell as a formula.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;

use rayon::prelude::*;

use super::dialect::{BYTE_ORDER_MARK, delimiter_for};

/// A spreadsheet takes a cell that starts with one of these for a formula.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

/// What a file that holds these `texts` starts with: a byte-order mark, unless they are all ASCII.
///
/// Excel reads a file without the mark in the system's code page, and then saves `érable` as `Ã©rable`.
pub fn mark_for(texts: impl IntoIterator<Item = impl AsRef<str>>) -> &'static str {
    if texts.into_iter().all(|text| text.as_ref().is_ascii()) { "" } else { BYTE_ORDER_MARK }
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

    #[test]
    fn formulas_are_guarded_and_come_back_unchanged() {
        for (text, guarded) in [("=1+1", "'=1+1"), ("-1", "-1"), ("-inf", "'-inf"), ("'@x", "''@x"), ("'tis", "'tis")] {
            assert_eq!(guard(text), guarded);
            assert_eq!(unguard(guarded), text);
        }
    }
}
