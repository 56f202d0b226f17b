//! Converts arrays of numbers from the types that binary formats store.

use std::fmt;

use half::{bf16, f16};
use rayon::prelude::*;
use safetensors::Dtype;
use safetensors::tensor::TensorView;

/// Fewer numbers than this are not worth handing to another thread.
const MIN_PER_THREAD: usize = 1 << 16;

/// A stored type that cannot be converted, such as a complex number or an 8-bit float.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UnsupportedType(pub Dtype);

impl fmt::Display for UnsupportedType {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "numbers of type {:?} cannot be read; save them as 32-bit floats", self.0)
    }
}

impl std::error::Error for UnsupportedType {}

/// Widens each number in `bytes` to `f64` and passes it to `to`. Safetensors' list of types covers NumPy's too.
///
/// # Errors
/// If `dtype` is not a boolean, an integer, or a float of at least 16 bits.
pub fn convert<T: Send>(
    bytes: &[u8],
    dtype: Dtype,
    big_endian: bool,
    to: impl Fn(f64) -> T + Sync,
) -> Result<Vec<T>, UnsupportedType> {
    macro_rules! convert_from {
        ($stored:ty, $widen:expr) => {{
            let (numbers, _) = bytes.as_chunks::<{ size_of::<$stored>() }>();
            let numbers = numbers.par_iter().with_min_len(MIN_PER_THREAD);
            if big_endian {
                numbers.map(|number| to($widen(<$stored>::from_be_bytes(*number)))).collect()
            } else {
                numbers.map(|number| to($widen(<$stored>::from_le_bytes(*number)))).collect()
            }
        }};
    }
    Ok(match dtype {
        Dtype::F16 => convert_from!(f16, |value: f16| f64::from(value.to_f32_const())),
        Dtype::BF16 => convert_from!(bf16, bf16::to_f64_const),
        Dtype::F32 => convert_from!(f32, f64::from),
        Dtype::F64 => convert_from!(f64, f64::from),
        Dtype::BOOL | Dtype::U8 => convert_from!(u8, f64::from),
        Dtype::I8 => convert_from!(i8, f64::from),
        Dtype::U16 => convert_from!(u16, f64::from),
        Dtype::I16 => convert_from!(i16, f64::from),
        Dtype::U32 => convert_from!(u32, f64::from),
        Dtype::I32 => convert_from!(i32, f64::from),
        Dtype::U64 => convert_from!(u64, |value| value as f64),
        Dtype::I64 => convert_from!(i64, |value| value as f64),
        other => return Err(UnsupportedType(other)),
    })
}

/// Reads a stored tensor as `f32`.
///
/// # Errors
/// As [`convert`].
pub fn floats(tensor: &TensorView) -> Result<Vec<f32>, UnsupportedType> {
    convert(tensor.data(), tensor.dtype(), false, |value| value as f32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn minus_two_is_read_from_each_signed_type_in_either_byte_order() {
        let big_endian: [(Dtype, &[u8]); 8] = [
            (Dtype::F16, &[0xc0, 0]),
            (Dtype::BF16, &[0xc0, 0]),
            (Dtype::F32, &[0xc0, 0, 0, 0]),
            (Dtype::F64, &[0xc0, 0, 0, 0, 0, 0, 0, 0]),
            (Dtype::I8, &[0xfe]),
            (Dtype::I16, &[0xff, 0xfe]),
            (Dtype::I32, &[0xff, 0xff, 0xff, 0xfe]),
            (Dtype::I64, &[0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xfe]),
        ];
        for (dtype, bytes) in big_endian {
            let reversed: Vec<u8> = bytes.iter().rev().copied().collect();
            assert_eq!(convert(bytes, dtype, true, |value| value), Ok(vec![-2.0]), "{dtype:?}");
            assert_eq!(convert(&reversed, dtype, false, |value| value), Ok(vec![-2.0]), "{dtype:?}");
        }
    }

    #[test]
    fn an_eight_bit_float_is_refused() {
        assert_eq!(convert(&[0], Dtype::F8_E4M3, false, |value| value), Err(UnsupportedType(Dtype::F8_E4M3)));
    }
}
