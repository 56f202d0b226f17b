//! The format that a file's name implies.

use std::path::Path;

use super::parquet;
use crate::Result;
use crate::error::require;

/// A path's extension in lower case; empty if it has none.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Checks, before any slow work, that `content` can be written in the format that `path` names.
///
/// # Errors
/// If the extension is none of `formats`, or this build leaves its format out.
pub fn require_format(path: &Path, content: &str, formats: &[&str]) -> Result<()> {
    let format = extension(path);
    require!(
        formats.contains(&format.as_str()),
        "cannot write {content} to {}; end its name with .{}",
        path.display(),
        formats.join(", .")
    );
    if format == "parquet" {
        parquet::require_enabled()?;
    }
    Ok(())
}
