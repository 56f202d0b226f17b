//! Reads a features file of any format, with its ids.

use std::path::Path;

use super::file::FeatureFile;
use super::{arrays, parquet, table};
use crate::dataset::ids;
use crate::error::invalid;
use crate::formats::{bytes, extension};
use crate::{Error, Result, Run};

/// The file's content, with `ids` always filled in: its own, or else those that [`ids::of_rows`] gives.
///
/// # Errors
/// If the file holds no usable features, the ids do not fit them, or it has ids of its own beside `ids_file`.
pub fn read(path: &Path, ids_file: Option<&Path>, run: &Run) -> Result<FeatureFile> {
    let mut file = read_content(path, run).map_err(|error| error.in_file(path))?;
    let rows = file.features.items();
    match &file.ids {
        Some(_) if ids_file.is_some() => {
            return Err(Error::no_effect(&["ids"], "the file has ids of its own").in_file(path));
        }
        Some(own) => ids::check(own, rows).map_err(|error| error.in_file(path))?,
        None => file.ids = Some(ids::of_rows(path, ids_file, rows)?),
    }
    Ok(file)
}

fn read_content(path: &Path, run: &Run) -> Result<FeatureFile> {
    match extension(path).as_str() {
        "npy" => Ok(FeatureFile::new(arrays::from_npy(bytes::read(path)?)?, None)),
        "npz" => arrays::from_npz(&bytes::read(path)?),
        "safetensors" => arrays::from_safetensors(&bytes::read(path)?),
        "parquet" => parquet::read(path, run),
        "csv" | "tsv" | "txt" | "xlsx" | "xlsm" | "xlsb" | "xls" | "ods" => table::read(path, run),
        _ => {
            // A mistyped folder should be reported as missing.
            std::fs::metadata(path).map_err(Error::reading(path))?;
            Err(invalid!(
                "this is neither a folder of images nor features in .npy, .npz, .csv, .tsv, .parquet or .safetensors"
            ))
        }
    }
}
