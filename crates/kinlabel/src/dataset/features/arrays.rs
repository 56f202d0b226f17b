//! Features in a binary array: `.npy`, `.npz` or safetensors.

use std::ops::Range;

use itertools::Itertools;

use super::file::FeatureFile;
use super::roles::choose_matrix;
use crate::data::Features;
use crate::dataset::names;
use crate::formats::bytes::Bytes;
use crate::formats::npy::{Npy, matrix_shape};
use crate::formats::{npz, safetensors};
use crate::{Result, memory};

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

/// The matrix of an `.npy` file, without a copy if it holds rows of `f32`.
pub(super) fn from_npy(file: Bytes) -> Result<Features<'static>> {
    let array = Npy::parse(&file)?;
    let (items, dimensions) = matrix_shape(&array.shape())?;
    Features::check_size(items, dimensions)?;
    if !array.is_native_f32() {
        memory::require_room("reading the features", size_of::<f32>() * items * dimensions)?;
        return Features::from_array(array.matrix(|value| value as f32)?);
    }
    let start = array.data.as_ptr().addr() - file.as_ptr().addr();
    let values = start..start + array.data.len();
    Features::new(InPlace { file, values }, dimensions)
}

pub(super) fn from_npz(bytes: &[u8]) -> Result<FeatureFile> {
    let mut members = npz::read(bytes)?;
    let ids = npz_ids(&members)?;
    // An only member is taken whatever it is, so that the error says what is wrong with it.
    if members.len() > 1 {
        members.retain(|member| is_matrix_of_numbers(&member.bytes));
    }
    let chosen = choose_matrix(&members.iter().map(|member| member.name.as_str()).collect_vec())?;
    let matrix = members.swap_remove(chosen);
    drop(members);
    Ok(FeatureFile::new(from_npy(Bytes::Read(matrix.bytes))?, ids))
}

/// The first vector that is named as ids are.
fn npz_ids(members: &[npz::Member]) -> Result<Option<Vec<String>>> {
    for member in members {
        if names::IDS.contains(&member.name) || names::ARCHIVE_IDS.contains(&member.name) {
            let array = Npy::parse(&member.bytes)?;
            if array.shape().len() == 1 {
                return array.texts().map(Some);
            }
        }
    }
    Ok(None)
}

fn is_matrix_of_numbers(bytes: &[u8]) -> bool {
    Npy::parse(bytes).is_ok_and(|array| !array.is_text() && matrix_shape(&array.shape()).is_ok())
}

pub(super) fn from_safetensors(bytes: &[u8]) -> Result<FeatureFile> {
    let tensors = safetensors::read(bytes)?;
    let matrices = tensors.iter().filter(|tensor| matrix_shape(tensor.shape()).is_ok()).collect_vec();
    let chosen = choose_matrix(&matrices.iter().map(|tensor| tensor.name.as_str()).collect_vec())?;
    let (items, dimensions) = matrix_shape(matrices[chosen].shape())?;
    Features::check_size(items, dimensions)?;

    let ids = tensors.iter().find(|tensor| names::IDS.contains(&tensor.name) && tensor.shape().len() == 1);
    let ids = ids.map(|tensor| tensor.texts()).transpose()?;
    Ok(FeatureFile::new(Features::new(matrices[chosen].floats()?, dimensions)?, ids))
}
