//! Finds a checkpoint's files in a local folder.

use std::path::{Path, PathBuf};

use super::files::CONFIG;
use crate::error::{Error, Result};
use crate::params::hub_id;

/// Whether `backbone` means a folder. A folder that only happens to have a backbone's short name does not count.
pub fn is_meant_by(backbone: &str) -> bool {
    let folder = Path::new(backbone);
    let is_short_name = hub_id(backbone).is_some();
    folder.join(CONFIG).exists() || (folder.is_dir() && !is_short_name)
}

/// The path of one of the folder's files.
///
/// # Errors
/// `MissingFile` if it is not there.
pub fn file(folder: &Path, name: &str) -> Result<PathBuf> {
    let path = folder.join(name);
    if !path.exists() {
        return Err(Error::MissingFile { folder: folder.into(), file: name.into() });
    }
    Ok(path)
}
