//! Rounding to integers. Every row of a block has its own scale: one scale for a whole tensor ruins the features.

use rten_simd::ops::{BitOps, FloatOps, NarrowSaturate, NumOps};
use rten_simd::{Isa, SimdOp};
use rten_vecmath::{MinMax, SumSquare};

use super::tile::{RowScale, load_up_to};

/// Both sides of an `i16` product have at most this length, so that their dot product fits an `i32`.
const INT16_LENGTH: f32 = 32_000.0;
/// Keeps the reciprocal of a scale finite for a row of zeros.
const LEAST_SCALE: f32 = 1e-30;
/// An output row must be padded to this many bytes, the widest vector.
pub const ROW_PADDING: usize = 64;

/// Rounds activations to `u8` over their own range.
pub struct ToBytes<'a>(pub &'a [f32], pub &'a mut [u8]);

impl SimdOp for ToBytes<'_> {
    type Output = RowScale;

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> RowScale {
        let (low, high) = MinMax::new(self.0).eval(isa);
        let row = RowScale { scale: ((high - low) / 255.0).max(LEAST_SCALE), offset: low };
        let (lanes, rounding) = (isa.f32().len(), Rounding::new(isa, row));
        for (values, out) in self.0.chunks(4 * lanes).zip(self.1.chunks_exact_mut(4 * lanes)) {
            let halves = (rounding.two_vectors(values, 0), rounding.two_vectors(values, 2 * lanes));
            isa.u8().store(isa.i16().narrow_saturate(halves.0, halves.1), out);
        }
        row
    }
}

/// Rounds activations or weights to `i16`.
pub struct ToShorts<'a>(pub &'a [f32], pub &'a mut [i16]);

impl SimdOp for ToShorts<'_> {
    type Output = RowScale;

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> RowScale {
        let length = SumSquare::new(self.0).eval(isa).sqrt();
        let row = RowScale { scale: (length / INT16_LENGTH).max(LEAST_SCALE), offset: 0.0 };
        let (lanes, rounding) = (isa.f32().len(), Rounding::new(isa, row));
        for (values, out) in self.0.chunks(2 * lanes).zip(self.1.chunks_exact_mut(2 * lanes)) {
            isa.i16().store(rounding.two_vectors(values, 0), out);
        }
        row
    }
}

struct Rounding<I: Isa> {
    isa: I,
    offset: I::F32,
    factor: I::F32,
}

impl<I: Isa> Rounding<I> {
    #[inline(always)]
    fn new(isa: I, row: RowScale) -> Self {
        Self { isa, offset: isa.f32().splat(row.offset), factor: isa.f32().splat(1.0 / row.scale) }
    }

    #[inline(always)]
    fn vector(&self, values: &[f32], start: usize) -> I::I32 {
        let (floats, vector) = (self.isa.f32(), load_up_to(self.isa, &values[start.min(values.len())..]));
        floats.to_int_round(floats.mul(floats.sub(vector, self.offset), self.factor))
    }

    #[inline(always)]
    fn two_vectors(&self, values: &[f32], start: usize) -> I::I16 {
        self.isa.i32().narrow_saturate(self.vector(values, start), self.vector(values, start + self.isa.f32().len()))
    }
}

/// Rounds one output's weights to `i8` and returns their scale.
///
/// Where the instruction `saturates`, it adds two neighbouring products in an `i16`. With activations up to 255, their
/// weights may then sum to 128 in size; each is rounded by up to a half, hence 127.
pub fn weights_to_bytes(weights: &[f32], out: &mut [i8], saturates: bool) -> f32 {
    let (low, high) = MinMax::new(weights).dispatch();
    let mut largest = high.max(-low);
    if saturates {
        largest = weights.chunks(2).map(|pair| pair.iter().sum::<f32>().abs()).fold(largest, f32::max);
    }
    let scale = (largest / 127.0).max(LEAST_SCALE);
    // Adding 1.5 * 2^23 leaves the rounded value in the low bits, which needs no instruction beyond SSE2.
    let round = |weight: f32| (weight / scale + 12_582_912.0).to_bits() as i8;
    out.iter_mut().zip(weights).for_each(|(out, &weight)| *out = round(weight));
    scale
}
