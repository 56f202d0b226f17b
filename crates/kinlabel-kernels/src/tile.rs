//! The loop behind every dense product, in `f32`, `i16` or `i8`.
//!
//! A tile of sums lives in registers. Each step broadcasts one word from each of its rows and multiplies it with a
//! row of a panel. Only that step differs between number formats; it is a [`Dot`].
#![allow(unsafe_code)]

use ndarray::{ArrayView2, ArrayViewMut2};
use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, Simd, SimdOp, SimdUnaryOp};

use super::panels::tile_vectors;

/// A function applied to each output of a layer.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Activation {
    #[default]
    Identity,
    Relu,
    Gelu,
}

impl Activation {
    #[inline(always)]
    pub(super) fn apply<I: Isa>(self, isa: I, x: I::F32) -> I::F32 {
        match self {
            Self::Identity => x,
            Self::Relu => isa.f32().max(x, isa.f32().zero()),
            Self::Gelu => rten_vecmath::Gelu {}.eval(isa, x),
        }
    }
}

/// Multiplies vectors of words.
pub(super) trait Dot<I: Isa>: Copy {
    fn step(self, isa: I, sum: I::I32, left: I::I32, right: I::I32) -> I::I32;
    fn to_float(self, isa: I, sum: I::I32) -> I::F32;
}

#[derive(Clone, Copy)]
struct Float;

impl<I: Isa> Dot<I> for Float {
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

/// What turns integer sums back into real numbers. The column slices are padded to whole vectors.
#[derive(Clone, Copy)]
pub(super) struct Scales<'a> {
    pub rows: &'a [RowScale],
    pub columns: &'a [f32],
    /// The sum of each column's quantised weights.
    pub column_sums: &'a [f32],
}

/// `out = activation(left * panels + bias + out)` for one block of depth.
pub(super) struct Product<'a> {
    /// Words, whatever they hold.
    pub left: ArrayView2<'a, f32>,
    pub panels: &'a [u32],
    pub out: ArrayViewMut2<'a, f32>,
    /// Whether `out` holds something to add to.
    pub accumulate: bool,
    pub scales: Option<Scales<'a>>,
    /// Padded to whole vectors.
    pub bias: Option<&'a [f32]>,
    pub activation: Activation,
}

impl SimdOp for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        self.run::<I, Float, 6>(isa, Float);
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
    #[inline(always)]
    pub(super) fn run<I: Isa, D: Dot<I>, const ROWS: usize>(mut self, isa: I, dot: D) {
        let (lanes, (rows, depth), columns) = (isa.f32().len(), self.left.dim(), self.out.ncols());
        assert!(rows == self.out.nrows() && self.panels.len() == depth * columns.next_multiple_of(lanes));
        assert!(columns <= 1 || self.out.strides()[1] == 1 || rows == 0);
        let mut unread = self.panels;
        for column in (0..columns).step_by(lanes * tile_vectors(lanes)) {
            let vectors = (columns - column).div_ceil(lanes).min(tile_vectors(lanes));
            let panel = unread.split_off(..depth * vectors * lanes).expect("sized above");
            // Weights come from main memory, so each tile fetches its share of the next panel ahead of time.
            let share = panel.len().div_ceil(rows.div_ceil(ROWS).max(1));
            for (tile, row) in (0..rows).step_by(ROWS).enumerate() {
                for ahead in (tile * share..unread.len().min((tile + 1) * share)).step_by(16) {
                    isa.i32().prefetch(unread[ahead..].as_ptr().cast());
                }
                match vectors {
                    1 => self.tile::<I, D, ROWS, 1>(isa, dot, panel, row, column),
                    2 => self.tile::<I, D, ROWS, 2>(isa, dot, panel, row, column),
                    3 => self.tile::<I, D, ROWS, 3>(isa, dot, panel, row, column),
                    _ => self.tile::<I, D, ROWS, 4>(isa, dot, panel, row, column),
                }
            }
        }
    }

    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
    fn tile<I: Isa, D: Dot<I>, const ROWS: usize, const VECTORS: usize>(
        &mut self,
        isa: I,
        dot: D,
        panel: &[u32],
        row: usize,
        column: usize,
    ) {
        let (words, floats) = (isa.i32(), isa.f32());
        let (lanes, rows) = (words.len(), self.left.nrows());
        let (row_stride, depth_stride) = (self.left.strides()[0], self.left.strides()[1]);
        let (out, out_stride) = (self.out.as_mut_ptr(), self.out.strides()[0]);
        // Rows past the end repeat the last one, and are not stored.
        let (mut lefts, mut outs) = ([self.left.as_ptr(); ROWS], [out; ROWS]);
        for r in 0..ROWS {
            let clamped = (row + r).min(rows - 1) as isize;
            lefts[r] = lefts[r].wrapping_offset(clamped * row_stride);
            outs[r] = out.wrapping_offset(clamped * out_stride).wrapping_add(column);
            for v in 0..VECTORS {
                floats.prefetch(outs[r].wrapping_add(v * lanes));
            }
        }

        let mut sums = [[words.zero(); VECTORS]; ROWS];
        for (step, panel_row) in panel.chunks_exact(VECTORS * lanes).enumerate() {
            let right = words.load_many::<VECTORS>(bytemuck::cast_slice(panel_row));
            for r in 0..ROWS {
                // SAFETY: `lefts[r]` starts a row of `left`, and `run` gave the panel as many rows as `left` has columns.
                let word = unsafe { *lefts[r].offset(step as isize * depth_stride) };
                let left = words.splat(word.to_bits() as i32);
                for v in 0..VECTORS {
                    sums[r][v] = dot.step(isa, sums[r][v], left, right[v]);
                }
            }
        }
        let mut totals = [[floats.zero(); VECTORS]; ROWS];
        for r in 0..ROWS {
            for v in 0..VECTORS {
                totals[r][v] = dot.to_float(isa, sums[r][v]);
            }
        }

        let width = (self.out.ncols() - column).min(VECTORS * lanes);
        for r in 0..ROWS.min(rows - row) {
            // SAFETY: `run` checked that `out` has the rows of `left`, each contiguous; `width` ends within the row.
            let out = unsafe { std::slice::from_raw_parts_mut(outs[r], width) };
            self.finish(isa, totals[r], row + r, column, out);
        }
    }

    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant indices keep the values in registers")]
    fn finish<I: Isa, const VECTORS: usize>(
        &self,
        isa: I,
        mut values: [I::F32; VECTORS],
        row: usize,
        column: usize,
        out: &mut [f32],
    ) {
        let (floats, lanes) = (isa.f32(), isa.f32().len());
        if let Some(scales) = self.scales {
            let (scale, offset) = (floats.splat(scales.rows[row].scale), floats.splat(scales.rows[row].offset));
            let sums = floats.load_many::<VECTORS>(&scales.column_sums[column..]);
            let columns = floats.load_many::<VECTORS>(&scales.columns[column..]);
            for v in 0..VECTORS {
                values[v] = floats.mul(floats.mul_add(values[v], scale, floats.mul(offset, sums[v])), columns[v]);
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
