//! Stands in for the reader of workbooks in a build without the Cargo feature `workbooks`.

use std::path::Path;

use crate::formats::sheet::Sheets;
use crate::{Error, Result};

/// # Errors
/// Always [`Error::FeatureDisabled`].
pub fn read(_path: &Path, _limit: u64) -> Result<Sheets> {
    Err(Error::FeatureDisabled { what: "spreadsheets", feature: "workbooks" })
}
