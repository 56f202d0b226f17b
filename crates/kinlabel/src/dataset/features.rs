//! Reads a features file of any format.

use std::io::{Cursor, Read};
use std::ops::Range;
use std::path::Path;

use itertools::Itertools;
use safetensors::SafeTensors;

use crate::data::Features;
use crate::dataset::features_table;
use crate::dataset::ids;
use crate::dataset::labels::columns::{names_ids, plain_name};
use crate::error::first_few;
use crate::error::{invalid, require};
use crate::formats::bytes::{self, Bytes};
use crate::formats::extension;
use crate::formats::npy::{Npy, matrix_shape};
use crate::formats::numbers;
use crate::formats::parquet;
use crate::{Result, Run, memory};

const FEATURE_NAMES: &[&str] = &["features", "feature", "feats", "embeddings", "embedding", "vectors", "vector", "x"];

pub struct FeatureFile {
    pub features: Features<'static>,
    /// The file's own ids, if it has any.
    pub ids: Option<Vec<String>>,
    /// The distinct values of a Parquet file's `provenance` column.
    pub provenances: Vec<String>,
    /// For each row, a Parquet file's reason why it has no features. Such a row is all zeros.
    pub notes: Option<Vec<String>>,
}

impl FeatureFile {
    pub fn new(features: Features<'static>, ids: Option<Vec<String>>) -> Self {
        Self { features, ids, provenances: Vec::new(), notes: None }
    }
}

/// The file's content, with `ids` always filled in.
pub fn read(path: &Path, ids_file: Option<&Path>, run: &Run) -> Result<FeatureFile> {
    let file = match extension(path).as_str() {
        "npy" => from_npy(bytes::read(path)?).map(|features| FeatureFile::new(features, None)),
        "npz" => from_npz(&bytes::read(path)?),
        "safetensors" => from_safetensors(&bytes::read(path)?),
        "parquet" => parquet::read_features(path, run),
        "csv" | "tsv" | "txt" | "xlsx" | "xls" | "ods" => features_table::read(path, run),
        _ => {
            std::fs::metadata(path).map_err(crate::Error::reading(path))?;
            Err(invalid!(
                "this is neither a folder of images nor features in .npy, .npz, .csv, .tsv, .parquet or .safetensors"
            ))
        }
    };
    let mut file = file.map_err(|error| error.in_file(path))?;
    match &file.ids {
        Some(own) => {
            require!(
                ids_file.is_none(),
                "{} has ids of its own, so --ids would have no effect; leave it out",
                path.display()
            );
            ids::check(own, file.features.items()).map_err(|error| error.in_file(path))?;
        }
        None => file.ids = Some(ids::of_rows(path, ids_file, file.features.items())?),
    }
    Ok(file)
}

/// Rows of `f32` that are used where they lie in a file.
struct InPlace(Bytes, Range<usize>);

impl AsRef<[f32]> for InPlace {
    fn as_ref(&self) -> &[f32] {
        bytemuck::cast_slice(&self.0[self.1.clone()])
    }
}

fn from_npy(bytes: Bytes) -> Result<Features<'static>> {
    let array = Npy::parse(&bytes)?;
    let (items, dimensions) = matrix_shape(&array.shape())?;
    Features::check_size(items, dimensions)?;
    if !array.is_native() {
        memory::require_room("reading the features", 4 * items * dimensions)?;
        return Features::from_array(array.matrix(|value| value as f32)?);
    }
    let start = array.data.as_ptr().addr() - bytes.as_ptr().addr();
    let range = start..start + array.data.len();
    Features::new(InPlace(bytes, range), dimensions)
}

/// The one matrix among several named arrays that holds the features.
pub fn choose<'a>(matrices: &[&'a str]) -> Result<&'a str> {
    require!(!matrices.is_empty(), "there is no matrix of numbers; save one with a row for each item");
    let named = matrices.iter().filter(|name| FEATURE_NAMES.contains(&plain_name(name).as_str())).exactly_one().ok();
    let chosen = matrices.iter().exactly_one().ok().or(named).copied();
    chosen.ok_or_else(|| {
        invalid!("cannot tell which of {} holds the features; name it `features`", first_few(matrices.iter().sorted()))
    })
}

fn from_npz(bytes: &[u8]) -> Result<FeatureFile> {
    let damaged =
        |error: &dyn std::fmt::Display| invalid!("not a whole .npz archive ({error}); save it with numpy.savez");
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(|error| damaged(&error))?;
    let mut arrays = Vec::new();
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index).map_err(|error| damaged(&error))?;
        memory::require_room("unpacking the archive", entry.size() as usize)?;
        let (size, mut content) = (entry.size(), Vec::with_capacity(entry.size() as usize));
        entry.by_ref().take(size).read_to_end(&mut content).map_err(|error| damaged(&error))?;
        let name = String::from_utf8_lossy(entry.name_raw()).trim_end_matches(".npy").to_string();
        arrays.push((name, content));
    }
    let ids = match arrays
        .iter()
        .filter(|(name, _)| names_ids(name) || ["names", "paths", "filenames"].contains(&&**name))
        .collect_vec()[..]
    {
        [] => None,
        ref named => {
            let is_vector = |content: &[u8]| Npy::parse(content).map_or(true, |array| array.shape().len() == 1);
            named
                .iter()
                .find(|(_, content)| is_vector(content))
                .map(|(_, content)| Npy::parse(content)?.texts())
                .transpose()?
        }
    };
    let is_matrix = |content: &[u8]| {
        Npy::parse(content).is_ok_and(|array| !array.is_text() && matrix_shape(&array.shape()).is_ok())
    };
    let matrices =
        arrays.iter().filter(|(_, content)| arrays.len() == 1 || is_matrix(content)).map(|(name, _)| name.as_str());
    let chosen = choose(&matrices.collect_vec())?.to_string();
    let (_, content) = arrays.into_iter().find(|(name, _)| *name == chosen).expect("chosen among these");
    Ok(FeatureFile::new(from_npy(Bytes::Read(content))?, ids))
}

fn from_safetensors(bytes: &[u8]) -> Result<FeatureFile> {
    let file = SafeTensors::deserialize(bytes)
        .map_err(|error| invalid!("not a whole safetensors file ({error}); save it again"))?;
    let matrices =
        file.iter().filter(|(_, tensor)| matrix_shape(tensor.shape()).is_ok()).map(|(name, _)| name).collect_vec();
    let tensor = file.tensor(choose(&matrices)?).expect("chosen among these");
    let (items, dimensions) = matrix_shape(tensor.shape())?;
    Features::check_size(items, dimensions)?;
    let ids = file.iter().find(|(name, tensor)| names_ids(name) && tensor.shape().len() == 1);
    let ids = ids.map(|(_, ids)| numbers::convert(ids.data(), ids.dtype(), false, |id| id.to_string())).transpose()?;
    Ok(FeatureFile::new(Features::new(numbers::floats(&tensor)?, dimensions)?, ids))
}
