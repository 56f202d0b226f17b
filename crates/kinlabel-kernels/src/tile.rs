//! The loop behind every dense product, in `f32`, `i16` or `i8`.
//!
//! A tile of sums lives in registers. Each step broadcasts one word from each of its rows and multiplies it with a
//! row of a panel. Only that step differs between number formats; it is a [`MultiplyAdd`].
//! See [`panels`](super::panels) for words, depth and panels.
#![allow(unsafe_code)]

use ndarray::{ArrayView2, ArrayViewMut2};
use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, Simd, SimdOp, SimdUnaryOp};

use super::panels::{LINE_WORDS, tile_vectors};

/// The rows in a tile of `f32` sums.
const FLOAT_TILE_ROWS: usize = 6;

/// A function applied to each output of a layer.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Activation {
    /// `x`.
    #[default]
    Identity,
    /// `max(x, 0)`.
    Relu,
    /// `x Φ(x)`, where Φ is the normal distribution function.
    Gelu,
    /// The usual approximation of [`Self::Gelu`] by a hyperbolic tangent.
    TanhGelu,
}

impl Activation {
    #[inline(always)]
    pub(super) fn apply<I: Isa>(self, isa: I, x: I::F32) -> I::F32 {
        match self {
            Self::Identity => x,
            Self::Relu => isa.f32().max(x, isa.f32().zero()),
            Self::Gelu => rten_vecmath::Gelu {}.eval(isa, x),
            Self::TanhGelu => rten_vecmath::ApproxGelu {}.eval(isa, x),
        }
    }
}

/// The arithmetic of one number format. Vectors travel as words, whatever they hold.
pub(super) trait MultiplyAdd<I: Isa>: Copy {
    /// Adds to each word of `sum` the dot product of the values in that word of `left` and of `right`.
    fn step(self, isa: I, sum: I::I32, left: I::I32, right: I::I32) -> I::I32;
    /// The finished sums as floats.
    fn to_float(self, isa: I, sum: I::I32) -> I::F32;
}

#[derive(Clone, Copy)]
struct Float;

impl<I: Isa> MultiplyAdd<I> for Float {
    #[inline(always)]
    fn step(self, isa: I, sum: I::I32, left: I::I32, right: I::I32) -> I::I32 {
        isa.f32().mul_add(left.reinterpret_cast(), right.reinterpret_cast(), sum.reinterpret_cast()).reinterpret_cast()
    }

    #[inline(always)]
    fn to_float(self, _: I, sum: I::I32) -> I::F32 {
        sum.reinterpret_cast()
    }
}

/// A quantised value `q` of a row stands for `offset + scale * q`.
#[derive(Clone, Copy, Debug, Default)]
pub struct RowScale {
    pub scale: f32,
    pub offset: f32,
}

/// What turns an integer sum back into a real number:
/// `(sum * row.scale + row.offset * column_sum) * column_scale`. The column slices are padded to whole vectors.
#[derive(Clone, Copy)]
pub(super) struct Scales<'a> {
    pub rows: &'a [RowScale],
    /// The scale of each column's quantised weights.
    pub columns: &'a [f32],
    /// The sum of each column's quantised weights.
    pub column_sums: &'a [f32],
}

/// `out = activation(left * panels + bias + out)` for one block of depth.
pub(super) struct Product<'a> {
    /// Rows x depth. These are words, whatever they hold.
    pub left: ArrayView2<'a, f32>,
    /// One block of [`Panels`](super::panels::Panels).
    pub panels: &'a [u32],
    pub out: ArrayViewMut2<'a, f32>,
    /// Whether `out` holds something to add to.
    pub accumulate: bool,
    /// Only for integer formats.
    pub scales: Option<Scales<'a>>,
    /// Padded to whole vectors.
    pub bias: Option<&'a [f32]>,
    pub activation: Activation,
}

impl SimdOp for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        self.run::<I, Float, FLOAT_TILE_ROWS>(isa, Float);
    }
}

/// The number of `f32` in a vector of this processor.
pub(super) fn float_lanes() -> usize {
    struct Lanes;
    impl SimdOp for Lanes {
        type Output = usize;
        fn eval<I: Isa>(self, isa: I) -> usize {
            isa.f32().len()
        }
    }
    Lanes.dispatch()
}

impl Product<'_> {
    /// Carries out the product panel by panel, in tiles of `ROWS` rows.
    #[inline(always)]
    pub(super) fn run<I: Isa, M: MultiplyAdd<I>, const ROWS: usize>(mut self, isa: I, arithmetic: M) {
        let lanes = isa.f32().len();
        let (rows, depth) = self.left.dim();
        let columns = self.out.ncols();

        // The unsafe code in `tile` relies on these three.
        assert!(self.out.nrows() == rows);
        assert!(self.panels.len() == depth * columns.next_multiple_of(lanes));
        let out_rows_are_contiguous = columns <= 1 || self.out.strides()[1] == 1;
        assert!(out_rows_are_contiguous || rows == 0);

        let tiles_per_panel = rows.div_ceil(ROWS).max(1);
        let mut unread = self.panels;
        for column in (0..columns).step_by(lanes * tile_vectors(lanes)) {
            let vectors = (columns - column).div_ceil(lanes).min(tile_vectors(lanes));
            let panel = unread.split_off(..depth * vectors * lanes).expect("checked above");
            // Weights come from main memory, so each tile fetches a part of the next panel ahead of time.
            let prefetch_words = panel.len().div_ceil(tiles_per_panel);
            for (tile, row) in (0..rows).step_by(ROWS).enumerate() {
                let prefetch_end = unread.len().min((tile + 1) * prefetch_words);
                for word in (tile * prefetch_words..prefetch_end).step_by(LINE_WORDS) {
                    isa.i32().prefetch(unread[word..].as_ptr().cast());
                }
                match vectors {
                    1 => self.tile::<I, M, ROWS, 1>(isa, arithmetic, panel, row, column),
                    2 => self.tile::<I, M, ROWS, 2>(isa, arithmetic, panel, row, column),
                    3 => self.tile::<I, M, ROWS, 3>(isa, arithmetic, panel, row, column),
                    _ => self.tile::<I, M, ROWS, 4>(isa, arithmetic, panel, row, column),
                }
            }
        }
    }

    /// Computes the `ROWS` x `VECTORS` tile of `out` whose corner is at `row` and `column`.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
    fn tile<I: Isa, M: MultiplyAdd<I>, const ROWS: usize, const VECTORS: usize>(
        &mut self,
        isa: I,
        arithmetic: M,
        panel: &[u32],
        row: usize,
        column: usize,
    ) {
        let words = isa.i32();
        let floats = isa.f32();
        let lanes = words.len();
        let rows = self.left.nrows();
        let left_stride = self.left.strides()[0];
        let depth_stride = self.left.strides()[1];
        let out_stride = self.out.strides()[0];
        let out = self.out.as_mut_ptr();

        // Where each row of the tile starts. Rows past the end repeat the last one, and are not stored.
        let mut left_rows = [self.left.as_ptr(); ROWS];
        let mut out_rows = [out; ROWS];
        for r in 0..ROWS {
            let clamped = (row + r).min(rows - 1) as isize;
            left_rows[r] = left_rows[r].wrapping_offset(clamped * left_stride);
            out_rows[r] = out.wrapping_offset(clamped * out_stride).wrapping_add(column);
            for v in 0..VECTORS {
                floats.prefetch(out_rows[r].wrapping_add(v * lanes));
            }
        }

        let mut sums = [[words.zero(); VECTORS]; ROWS];
        for (step, panel_row) in panel.chunks_exact(VECTORS * lanes).enumerate() {
            let right = words.load_many::<VECTORS>(bytemuck::cast_slice(panel_row));
            for r in 0..ROWS {
                // SAFETY: `left_rows[r]` starts a row of `left`, and `run` gave the panel as many rows as `left` has
                // columns.
                let word = unsafe { *left_rows[r].offset(step as isize * depth_stride) };
                let left = words.splat(word.to_bits() as i32);
                for v in 0..VECTORS {
                    sums[r][v] = arithmetic.step(isa, sums[r][v], left, right[v]);
                }
            }
        }

        let mut float_sums = [[floats.zero(); VECTORS]; ROWS];
        for r in 0..ROWS {
            for v in 0..VECTORS {
                float_sums[r][v] = arithmetic.to_float(isa, sums[r][v]);
            }
        }

        let width = (self.out.ncols() - column).min(VECTORS * lanes);
        for r in 0..ROWS.min(rows - row) {
            // SAFETY: `run` checked that `out` has the rows of `left`, each contiguous; `width` ends within the row.
            let out = unsafe { std::slice::from_raw_parts_mut(out_rows[r], width) };
            self.store_row(isa, float_sums[r], row + r, column, out);
        }
    }

    /// Stores one row of a tile's sums, after scaling them, adding the bias and `out`, and applying the activation.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant indices keep the values in registers")]
    fn store_row<I: Isa, const VECTORS: usize>(
        &self,
        isa: I,
        mut values: [I::F32; VECTORS],
        row: usize,
        column: usize,
        out: &mut [f32],
    ) {
        let floats = isa.f32();
        let lanes = floats.len();
        if let Some(scales) = self.scales {
            let row_scale = floats.splat(scales.rows[row].scale);
            let row_offset = floats.splat(scales.rows[row].offset);
            let column_sums = floats.load_many::<VECTORS>(&scales.column_sums[column..]);
            let column_scales = floats.load_many::<VECTORS>(&scales.columns[column..]);
            for v in 0..VECTORS {
                let offset_term = floats.mul(row_offset, column_sums[v]);
                values[v] = floats.mul(floats.mul_add(values[v], row_scale, offset_term), column_scales[v]);
            }
        }
        if let Some(bias) = self.bias {
            let bias = floats.load_many::<VECTORS>(&bias[column..]);
            for v in 0..VECTORS {
                values[v] = floats.add(values[v], bias[v]);
            }
        }
        if self.accumulate {
            for v in 0..VECTORS {
                values[v] = floats.add(values[v], load_up_to(isa, &out[v * lanes..]));
            }
        }
        if self.activation != Activation::Identity {
            for v in 0..VECTORS {
                values[v] = self.activation.apply(isa, values[v]);
            }
        }
        for v in 0..VECTORS {
            store_up_to(isa, values[v], &mut out[v * lanes..]);
        }
    }
}

/// Loads a vector, with zeros for whatever lies past the end of `values`.
#[inline(always)]
pub(super) fn load_up_to<I: Isa>(isa: I, values: &[f32]) -> I::F32 {
    let floats = isa.f32();
    if values.len() >= floats.len() { floats.load(values) } else { floats.load_pad(values).0 }
}

/// Stores as much of a vector as fits.
#[inline(always)]
pub(super) fn store_up_to<I: Isa>(isa: I, vector: I::F32, out: &mut [f32]) {
    let floats = isa.f32();
    if out.len() >= floats.len() {
        floats.store(vector, out);
    } else {
        // SAFETY: the mask admits only the first `out.len()` lanes.
        unsafe { floats.store_ptr_mask(vector, out.as_mut_ptr(), floats.first_n_mask(out.len())) }
    }
}
