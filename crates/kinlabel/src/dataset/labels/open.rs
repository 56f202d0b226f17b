//! Opens any file that holds tables about the items.

use std::path::Path;

use super::json;
use crate::Result;
use crate::data::limits;
use crate::formats::table::{Sheet, Sheets};
use crate::formats::{bytes, extension};

/// Whether a file's rows are numbered by record, and not by line.
pub(super) fn is_json(path: &Path) -> bool {
    json::EXTENSIONS.contains(&extension(path).as_str())
}

/// # Errors
/// If the file cannot be read in the format that its extension names, or is past the limit.
pub(super) fn sheets(path: &Path) -> Result<Sheets> {
    if !is_json(path) {
        return Sheets::open(path, limits::TABLE_BYTES);
    }
    let rows = json::rows(&bytes::read_utf8(path, limits::TABLE_BYTES)?)?;
    Ok(Sheets { visible: vec![Sheet { name: None, rows }], hidden: Vec::new() })
}
