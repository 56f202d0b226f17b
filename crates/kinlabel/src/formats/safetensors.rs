//! The safetensors format: a JSON header, and then the values of named tensors.

use std::io::{self, Write};

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use super::numbers;
use crate::Result;
use crate::error::invalid;

/// The header is padded with spaces to this length, so that the values after it are aligned.
const HEADER_BYTES: usize = 128;

/// A tensor whose values still lie in the bytes of its file.
pub struct Tensor<'a> {
    pub name: String,
    view: TensorView<'a>,
}

impl Tensor<'_> {
    pub fn shape(&self) -> &[usize] {
        self.view.shape()
    }

    /// The values as `f32`.
    ///
    /// # Errors
    /// If they are of a type that cannot be read.
    pub fn floats(&self) -> Result<Vec<f32>> {
        numbers::floats(&self.view)
    }

    /// The values as text.
    ///
    /// # Errors
    /// If they are of a type that cannot be read.
    pub fn texts(&self) -> Result<Vec<String>> {
        let (longs, _) = self.view.data().as_chunks();
        match self.view.dtype() {
            // These may have more digits than a float holds.
            Dtype::I64 => Ok(longs.iter().map(|&bytes| i64::from_le_bytes(bytes).to_string()).collect()),
            Dtype::U64 => Ok(longs.iter().map(|&bytes| u64::from_le_bytes(bytes).to_string()).collect()),
            dtype => numbers::convert(self.view.data(), dtype, false, |value| value.to_string()),
        }
    }
}

/// The tensors of a file, in the order of their names.
///
/// # Errors
/// If the file is damaged.
pub fn read(bytes: &[u8]) -> Result<Vec<Tensor<'_>>> {
    let file = SafeTensors::deserialize(bytes)
        .map_err(|error| invalid!("not a whole safetensors file ({error}); save it again"))?;
    let mut tensors: Vec<Tensor> = file.tensors().into_iter().map(|(name, view)| Tensor { name, view }).collect();
    tensors.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(tensors)
}

/// Writes the header of a file that holds one tensor of `f32`, for the values to follow.
///
/// # Errors
/// If `out` fails.
pub fn write_header(out: &mut impl Write, name: &str, shape: &[usize]) -> io::Result<()> {
    let size = size_of::<f32>() * shape.iter().product::<usize>();
    let json = serde_json::json!({name: {"dtype": "F32", "shape": shape, "data_offsets": [0, size]}}).to_string();
    let header = format!("{json:<HEADER_BYTES$}");
    out.write_all(&(header.len() as u64).to_le_bytes())?;
    out.write_all(header.as_bytes())
}
