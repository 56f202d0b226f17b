//! Reads arrays of numbers as binary formats store them, with the library's errors.

use kinlabel_kernels::numbers;
use safetensors::Dtype;
use safetensors::tensor::TensorView;

use crate::Result;
use crate::error::invalid;

/// Widens each number in `bytes` to `f64` and passes it to `to`.
///
/// # Errors
/// `Invalid` if numbers of type `dtype` cannot be read.
pub fn convert<T: Send>(bytes: &[u8], dtype: Dtype, big_endian: bool, to: impl Fn(f64) -> T + Sync) -> Result<Vec<T>> {
    numbers::convert(bytes, dtype, big_endian, to).map_err(|error| invalid!("{error}"))
}

/// Reads a stored tensor as `f32`.
///
/// # Errors
/// As [`convert`].
pub fn floats(tensor: &TensorView) -> Result<Vec<f32>> {
    numbers::floats(tensor).map_err(|error| invalid!("{error}"))
}
