//! Arrays of numbers as binary formats store them.

use half::{bf16, f16};
use rayon::prelude::*;
use safetensors::Dtype;

use crate::Result;
use crate::error::invalid;

/// Converts each number in `bytes`. Safetensors' list of types covers NumPy's too.
pub fn convert<T: Send>(bytes: &[u8], dtype: Dtype, big_endian: bool, to: impl Fn(f64) -> T + Sync) -> Result<Vec<T>> {
    macro_rules! each {
        ($type:ty, $widen:expr) => {{
            let words = bytes.as_chunks::<{ size_of::<$type>() }>().0.par_iter().with_min_len(1 << 16);
            match big_endian {
                true => words.map(|word| to($widen(<$type>::from_be_bytes(*word)))).collect(),
                false => words.map(|word| to($widen(<$type>::from_le_bytes(*word)))).collect(),
            }
        }};
    }
    Ok(match dtype {
        Dtype::F16 => each!(f16, |value: f16| f64::from(value.to_f32_const())),
        Dtype::BF16 => each!(bf16, bf16::to_f64_const),
        Dtype::F32 => each!(f32, f64::from),
        Dtype::F64 => each!(f64, f64::from),
        Dtype::BOOL | Dtype::U8 => each!(u8, f64::from),
        Dtype::I8 => each!(i8, f64::from),
        Dtype::U16 => each!(u16, f64::from),
        Dtype::I16 => each!(i16, f64::from),
        Dtype::U32 => each!(u32, f64::from),
        Dtype::I32 => each!(i32, f64::from),
        Dtype::U64 => each!(u64, |value| value as f64),
        Dtype::I64 => each!(i64, |value| value as f64),
        other => return Err(invalid!("numbers of type {other:?} cannot be read; save them as 32-bit floats")),
    })
}

/// Reads a stored tensor as `f32`.
pub fn floats(tensor: &safetensors::tensor::TensorView) -> Result<Vec<f32>> {
    convert(tensor.data(), tensor.dtype(), false, |value| value as f32)
}
