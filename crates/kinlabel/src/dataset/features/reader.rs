//! Reads a features file of any format, with its ids.

use std::path::Path;

use super::file::FeatureFile;
use super::{arrays, parquet, table};
use crate::dataset::{about, ids};
use crate::error::invalid;
use crate::formats::extension;
use crate::formats::table::is_workbook;
use crate::{Error, Result, Run};

/// The file's content, with `ids` always filled in: its own, or else those that [`ids::of_rows`] gives.
///
/// # Errors
/// If the file holds no usable features or changes while it is read, the ids do not fit the features, or it has ids of
/// its own beside `ids_file`.
pub fn read(path: &Path, ids_file: Option<&Path>, run: &Run) -> Result<FeatureFile> {
    run.watch(path);
    let file = read_content(path).and_then(|file| with_ids(file, path, ids_file));
    // A file that is being written looks damaged, which would be the wrong cause to name.
    run.check_unchanged()?;
    file.map_err(|error| error.in_file(path))
}

fn with_ids(mut file: FeatureFile, path: &Path, ids_file: Option<&Path>) -> Result<FeatureFile> {
    let rows = file.features.items();
    if let Some(own) = &file.ids {
        if ids_file.is_some() {
            return Err(Error::no_effect(&["ids"], "the file has ids of its own"));
        }
        ids::check(own, rows)?;
        return Ok(file);
    }
    let ids = ids::of_rows(path, ids_file, rows)?;
    let found_in = ids::locate(path, ids_file);
    if ids_file.is_none() && found_in.is_some() {
        about::check_ids(path, &ids, &file.features)?;
    }
    file.set_ids(ids, found_in.map_or("the row numbers, from 0".into(), |file| file.display().to_string()));
    Ok(file)
}

fn read_content(path: &Path) -> Result<FeatureFile> {
    match extension(path).as_str() {
        "npy" => arrays::read_npy(path),
        "npz" => arrays::read_npz(path),
        "safetensors" => arrays::read_safetensors(path),
        "parquet" => parquet::read(path),
        "csv" | "tsv" | "txt" => table::read(path),
        _ if is_workbook(path) => table::read(path),
        _ => {
            // A mistyped folder should be reported as missing.
            std::fs::metadata(path).map_err(Error::reading(path))?;
            Err(invalid!(
                "this is neither a folder of images nor features in .npy, .npz, .csv, .tsv, .parquet or .safetensors"
            ))
        }
    }
}
