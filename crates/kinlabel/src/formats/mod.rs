//! File formats: bytes to tables and arrays, and back. Nothing here knows of items or labels.

pub(crate) mod bytes;
pub(crate) mod delimited;
pub(crate) mod npy;
pub(crate) mod numbers;
pub(crate) mod output;
pub(crate) mod parquet;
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
