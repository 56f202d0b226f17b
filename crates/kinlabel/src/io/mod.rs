//! File formats. There is one reader for each kind of content, and the file's extension picks the format.

pub(crate) mod about;
pub(crate) mod bytes;
mod delimited;
pub(crate) mod edges;
pub(crate) mod export;
pub(crate) mod features;
pub(crate) mod features_out;
mod features_table;
pub(crate) mod folder;
pub(crate) mod ids;
pub(crate) mod image;
pub(crate) mod label_columns;
pub(crate) mod label_store;
pub(crate) mod labels;
pub(crate) mod lists;
pub(crate) mod matching;
pub(crate) mod npy;
pub(crate) mod numbers;
pub(crate) mod output;
pub(crate) mod parquet;
pub(crate) mod predictions;
pub(crate) mod table;

use std::path::Path;

use crate::Result;
use crate::error::require;

/// A path's extension in lower case, or nothing.
pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Refuses an output whose extension names none of the `formats`.
pub(crate) fn require_format(path: &Path, content: &str, formats: &[&str]) -> Result<()> {
    require!(
        formats.contains(&extension(path).as_str()),
        "cannot write {content} to {}; end its name with .{}",
        path.display(),
        formats.join(", .")
    );
    Ok(())
}

/// The first few of `all` for a message, with a count of the rest.
pub(crate) fn first_few<T: std::fmt::Display>(all: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 8;
    let mut all = all.into_iter();
    let shown: Vec<String> = all.by_ref().take(SHOWN).map(|one| one.to_string().chars().take(200).collect()).collect();
    match all.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
