//! Rounding to integers. Every row of a block has its own scale: one scale for a whole tensor ruins the features.

use rten_simd::ops::{BitOps, FloatOps, NarrowSaturate, NumOps};
use rten_simd::{Isa, SimdOp};
use rten_vecmath::{MinMax, SumSquare};

use super::tile::{RowScale, load_up_to};

/// Both sides of an `i16` product have at most this length, so that their dot product fits an `i32`.
const INT16_LENGTH: f32 = 32_000.0;
/// Keeps the reciprocal of a scale finite for a row of zeros.
const MIN_SCALE: f32 = 1e-30;
/// Adding 1.5 * 2^23 leaves the rounded value in the low bits, which needs no instruction beyond SSE2.
const ROUNDING_SHIFT: f32 = 12_582_912.0;

/// The number format of both sides of a product.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    F32,
    Int16,
    /// `u8` activations and `i8` weights.
    Int8,
}

impl Format {
    /// How many values fit in a word of 32 bits.
    pub(super) fn values_per_word(self) -> usize {
        match self {
            Self::F32 => 1,
            Self::Int16 => 2,
            Self::Int8 => 4,
        }
    }
}

/// Rounds activations to `u8` over their own range. `out` must be padded to whole vectors.
pub fn activations_to_uint8(values: &[f32], out: &mut [u8]) -> RowScale {
    ToUint8 { values, out }.dispatch()
}

/// Rounds activations or weights to `i16`, scaled to [`INT16_LENGTH`]. `out` must be padded to whole vectors.
pub fn to_int16(values: &[f32], out: &mut [i16]) -> RowScale {
    ToInt16 { values, out }.dispatch()
}

/// Rounds one output's weights to `i8` and returns their scale.
///
/// Where the instruction `saturates`, it adds two neighbouring products in an `i16`. With activations up to 255, their
/// weights may then sum to 128 in size; each is rounded by up to a half, hence 127.
pub fn weights_to_int8(weights: &[f32], out: &mut [i8], saturates: bool) -> f32 {
    let (low, high) = MinMax::new(weights).dispatch();
    let mut largest = high.max(-low);
    if saturates {
        for pair in weights.chunks(2) {
            largest = largest.max(pair.iter().sum::<f32>().abs());
        }
    }
    let scale = (largest / f32::from(i8::MAX)).max(MIN_SCALE);
    for (out, weight) in out.iter_mut().zip(weights) {
        *out = (weight / scale + ROUNDING_SHIFT).to_bits() as i8;
    }
    scale
}

struct ToUint8<'a> {
    values: &'a [f32],
    out: &'a mut [u8],
}

impl SimdOp for ToUint8<'_> {
    type Output = RowScale;

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> RowScale {
        let (low, high) = MinMax::new(self.values).eval(isa);
        let scale = ((high - low) / f32::from(u8::MAX)).max(MIN_SCALE);
        let row = RowScale { scale, offset: low };
        let rounding = Rounding::new(isa, row);
        // Four vectors of floats narrow to one of bytes.
        let lanes = isa.f32().len();
        for (values, out) in self.values.chunks(4 * lanes).zip(self.out.chunks_exact_mut(4 * lanes)) {
            let first_half = rounding.two_vectors(values, 0);
            let second_half = rounding.two_vectors(values, 2 * lanes);
            isa.u8().store(isa.i16().narrow_saturate(first_half, second_half), out);
        }
        row
    }
}

struct ToInt16<'a> {
    values: &'a [f32],
    out: &'a mut [i16],
}

impl SimdOp for ToInt16<'_> {
    type Output = RowScale;

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> RowScale {
        let length = SumSquare::new(self.values).eval(isa).sqrt();
        let scale = (length / INT16_LENGTH).max(MIN_SCALE);
        let row = RowScale { scale, offset: 0.0 };
        let rounding = Rounding::new(isa, row);
        let lanes = isa.f32().len();
        for (values, out) in self.values.chunks(2 * lanes).zip(self.out.chunks_exact_mut(2 * lanes)) {
            isa.i16().store(rounding.two_vectors(values, 0), out);
        }
        row
    }
}

/// `round((x - offset) / scale)` on vectors.
struct Rounding<I: Isa> {
    isa: I,
    offset: I::F32,
    inverse_scale: I::F32,
}

impl<I: Isa> Rounding<I> {
    #[inline(always)]
    fn new(isa: I, row: RowScale) -> Self {
        Self { isa, offset: isa.f32().splat(row.offset), inverse_scale: isa.f32().splat(1.0 / row.scale) }
    }

    /// Rounds the vector at `start`, reading zeros past the end of `values`.
    #[inline(always)]
    fn vector(&self, values: &[f32], start: usize) -> I::I32 {
        let floats = self.isa.f32();
        let vector = load_up_to(self.isa, &values[start.min(values.len())..]);
        floats.to_int_round(floats.mul(floats.sub(vector, self.offset), self.inverse_scale))
    }

    /// Rounds the two vectors from `start` on, and narrows them to one.
    #[inline(always)]
    fn two_vectors(&self, values: &[f32], start: usize) -> I::I16 {
        let first = self.vector(values, start);
        let second = self.vector(values, start + self.isa.f32().len());
        self.isa.i32().narrow_saturate(first, second)
    }
}
