//! Tells whether a file has been written since it was first looked at.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// A file's size and time of writing, as they once were.
#[derive(PartialEq)]
pub(crate) struct Stamp {
    pub path: PathBuf,
    bytes: u64,
    modified: SystemTime,
}

impl Stamp {
    /// Nothing, unless `path` is a regular file.
    pub fn of(path: &Path) -> Option<Self> {
        let about = std::fs::metadata(path).ok().filter(std::fs::Metadata::is_file)?;
        Some(Self { path: path.into(), bytes: about.len(), modified: about.modified().ok()? })
    }

    /// A file that was deleted keeps its content for those who have it open, so that is no change.
    pub fn is_outdated(&self) -> bool {
        Self::of(&self.path).is_some_and(|now| now != *self)
    }
}
