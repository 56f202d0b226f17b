//! Features in a binary array: `.npy`, `.npz` or safetensors.

use std::ops::Range;
use std::path::Path;

use itertools::Itertools;

use super::file::FeatureFile;
use super::roles::{ColumnProfile, Content, choose_ids, choose_matrix};
use crate::data::Features;
use crate::dataset::names;
use crate::error::first_few;
use crate::formats::bytes::{self, Bytes};
use crate::formats::npy::{Npy, matrix_shape};
use crate::formats::npz::Archive;
use crate::formats::safetensors;
use crate::formats::sparse::SparseMatrix;
use crate::understood::counted;
use crate::{Error, Result, memory};

/// A smaller file's rows are copied. If another program shortens a mapped file, as `numpy.save` does while it writes,
/// the system ends this process.
const MAPPED_FROM: usize = 256 << 20;
/// The least memory that an id takes.
const BYTES_PER_ID: usize = 64;

/// Rows of `f32` that are used where they lie in a file.
struct InPlace {
    file: Bytes,
    values: Range<usize>,
}

impl AsRef<[f32]> for InPlace {
    fn as_ref(&self) -> &[f32] {
        bytemuck::cast_slice(&self.file[self.values.clone()])
    }
}

/// One of the named arrays of a file.
struct Array<'a> {
    name: &'a str,
    shape: Vec<usize>,
    is_numeric: bool,
    is_text: bool,
}

pub(super) fn read_npy(path: &Path) -> Result<FeatureFile> {
    let features = from_npy(bytes::read(path)?)?;
    let from = counted(features.dimensions(), "column");
    Ok(FeatureFile::new(path, features, from))
}

/// The matrix of an `.npy` file, without a copy if it is large and holds rows of `f32`.
fn from_npy(file: Bytes) -> Result<Features<'static>> {
    let array = Npy::parse(&file)?;
    let (items, dimensions) = matrix_shape(&array.shape())?;
    if !array.is_native_f32() || (matches!(file, Bytes::Mapped(_)) && file.len() < MAPPED_FROM) {
        require_room(items, dimensions)?;
        return Features::from_array(array.matrix(|value| value as f32)?);
    }
    let start = array.data.as_ptr().addr() - file.as_ptr().addr();
    let values = start..start + array.data.len();
    Features::new(InPlace { file, values }, dimensions)
}

/// Refuses from a file's header alone.
fn require_room(items: usize, dimensions: usize) -> Result<()> {
    Features::check_size(items, dimensions)?;
    memory::require_room("reading the features", items * (size_of::<f32>() * dimensions + BYTES_PER_ID))
}

pub(super) fn read_npz(path: &Path) -> Result<FeatureFile> {
    let bytes = bytes::read(path)?;
    let archive = Archive::open(&bytes)?;
    if let Some(matrix) = SparseMatrix::find(&archive)? {
        let from = format!("a sparse matrix of {}", counted(matrix.columns, "column"));
        return Ok(FeatureFile::new(path, densified(&matrix)?, from));
    }
    let arrays = archive.members.iter().map(|member| Array {
        name: &member.name,
        shape: member.header.shape(),
        is_numeric: member.header.is_numeric(),
        is_text: member.header.is_text(),
    });
    let unpack = |array: usize| archive.unpack(&archive.members[array]);
    let features = |array| from_npy(Bytes::Read(unpack(array)?));
    from_arrays(path, &arrays.collect_vec(), features, |array| Npy::parse(&unpack(array)?)?.texts())
}

fn densified(matrix: &SparseMatrix) -> Result<Features<'static>> {
    require_room(matrix.rows, matrix.columns)?;
    let mut values = vec![0.0; matrix.rows * matrix.columns];
    for (row, column, value) in matrix.entries()? {
        values[row as usize * matrix.columns + column as usize] = value;
    }
    Features::new(values, matrix.columns)
}

pub(super) fn read_safetensors(path: &Path) -> Result<FeatureFile> {
    let bytes = bytes::read(path)?;
    let tensors = safetensors::read(&bytes)?;
    let arrays = tensors.iter().map(|tensor| Array {
        name: &tensor.name,
        shape: tensor.shape().into(),
        is_numeric: true,
        is_text: false,
    });
    let features = |array: usize| Features::new(tensors[array].floats()?, matrix_shape(tensors[array].shape())?.1);
    from_arrays(path, &arrays.collect_vec(), features, |array| tensors[array].texts())
}

/// Finds the features and the ids among the `arrays`, which the two functions read by their position.
fn from_arrays(
    path: &Path,
    arrays: &[Array],
    read_features: impl Fn(usize) -> Result<Features<'static>>,
    read_texts: impl Fn(usize) -> Result<Vec<String>>,
) -> Result<FeatureFile> {
    let chosen = find_features(arrays)?;
    let (items, dimensions) = matrix_shape(&arrays[chosen].shape)?;
    require_room(items, dimensions)?;
    let from = format!("array {:?}, {}", arrays[chosen].name, counted(dimensions, "column"));
    let mut file = FeatureFile::new(path, read_features(chosen)?, from);

    let ids = find_ids(arrays, chosen, &read_texts)?;
    if let Some(ids) = ids {
        file.set_ids(read_texts(ids)?, format!("array {:?}", arrays[ids].name));
    }
    let unused = (0..arrays.len()).filter(|&at| at != chosen && Some(at) != ids).collect_vec();
    if !unused.is_empty() {
        let names = first_few(unused.iter().map(|&at| format!("{:?}", arrays[at].name)));
        file.understood.passed_over.push(format!("{}, {names}", counted(unused.len(), "other array")));
    }
    Ok(file)
}

fn find_features(arrays: &[Array]) -> Result<usize> {
    // An only array is taken whatever it is, and so is one named as features, so that an error says what is wrong.
    let is_named = |array: &Array| names::FEATURES.contains(array.name) && array.shape.len() > 1;
    let is_matrix = |array: &Array| array.is_numeric && matrix_shape(&array.shape).is_ok();
    let candidates = arrays.iter().positions(|array| arrays.len() == 1 || is_named(array) || is_matrix(array));
    let candidates = candidates.collect_vec();
    let width = |array: &Array| array.shape.iter().skip(1).copied().max().unwrap_or(1);
    let matrices = candidates.iter().map(|&at| (arrays[at].name, width(&arrays[at]))).collect_vec();
    Ok(candidates[choose_matrix(&matrices)?])
}

/// The vectors beside the `features` are judged as the columns of a table are.
fn find_ids(
    arrays: &[Array],
    features: usize,
    read_texts: impl Fn(usize) -> Result<Vec<String>>,
) -> Result<Option<usize>> {
    let items = arrays[features].shape[0];
    let mut vectors = Vec::new();
    let mut profiles = Vec::new();
    for (at, array) in arrays.iter().enumerate() {
        let Some((&rows, further_axes)) = array.shape.split_first() else { continue };
        if at == features || further_axes.iter().any(|&length| length != 1) {
            continue;
        }
        let is_named = names::is_of_ids(array.name);
        if is_named && rows != items {
            return Err(Error::RowCount { what: "the list of ids", rows, items });
        }
        // Ids that cannot be read, as pickled ones cannot, are an error. Row numbers would take their place unseen.
        if is_named || (rows == items && (array.is_text || array.is_numeric)) {
            let content = if array.is_text { Content::Text } else { Content::Number };
            let cells = read_texts(at)?;
            let profile = ColumnProfile::new(array.name, content).with_cells(cells.iter().map(String::as_str));
            if is_named || profile.is_distinct {
                vectors.push(at);
                profiles.push(profile);
            }
        }
    }
    Ok(choose_ids(&profiles).map(|chosen| vectors[chosen]))
}
