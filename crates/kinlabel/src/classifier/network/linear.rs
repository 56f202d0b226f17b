//! A linear layer with dropout on its input, forwards and backwards.

use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};
use rayon::prelude::*;

use super::architecture::Dropout;
use kinlabel_kernels::dense::Packed;
use kinlabel_kernels::pool::Pool;
use kinlabel_kernels::{rows, scramble, vectorized};

/// Rows that one thread takes at a time.
const BAND: usize = 48;
/// Rows of the gradient that are packed at a time.
const PIECE: usize = 2048;

/// One epoch's draw of a dropout. It is a hash of the place, so nothing is stored for the backward pass.
#[derive(Clone, Copy)]
pub struct Mask {
    seed: u32,
    threshold: u32,
    scale: f32,
}

impl Mask {
    /// Nothing when predicting, which has no `seed`.
    pub fn draw(dropout: &Dropout, seed: Option<u32>) -> Option<Self> {
        let (threshold, scale) = ((f64::from(dropout.rate) * f64::from(u32::MAX)) as u32, 1.0 / (1.0 - dropout.rate));
        seed.filter(|_| dropout.rate > 0.0).map(|seed| Self {
            seed: scramble(seed ^ scramble(dropout.site)),
            threshold,
            scale,
        })
    }

    /// Applies the mask to the values of `row` that start at `column`.
    #[inline(always)]
    pub fn apply(self, row: usize, column: usize, values: &mut [f32]) {
        let start = scramble(self.seed ^ row as u32).wrapping_add(column as u32);
        for (at, value) in values.iter_mut().enumerate() {
            *value *= if scramble(start.wrapping_add(at as u32)) >= self.threshold { self.scale } else { 0.0 };
        }
    }
}

/// `block`, which starts at `corner` of its matrix, after dropout.
fn dropped<'a>(
    block: ArrayView2<'a, f32>,
    corner: (usize, usize),
    masks: &[Mask],
    scratch: &'a mut Vec<f32>,
) -> ArrayView2<'a, f32> {
    if masks.is_empty() {
        return block;
    }
    scratch.resize(scratch.len().max(block.len()), 0.0);
    vectorized(
        #[inline(always)]
        || {
            for (row, out) in scratch[..block.len()].chunks_mut(block.ncols()).enumerate() {
                out.copy_from_slice(rows::row(block, row));
                for mask in masks {
                    mask.apply(corner.0 + row, corner.1, out);
                }
            }
        },
    );
    ArrayView2::from_shape(block.dim(), scratch).expect("sized above")
}

#[derive(Default)]
pub struct Workspace {
    packed: Packed,
    scratch: Pool<Vec<f32>>,
}

impl Workspace {
    /// `out = dropout(input) * weight`, and then `finish` on each band while it is still in the cache.
    pub fn forward(
        &mut self,
        input: ArrayView2<f32>,
        masks: &[Mask],
        weight: &Array2<f32>,
        out: &mut Array2<f32>,
        finish: impl Fn(ArrayViewMut2<f32>) + Sync,
    ) {
        self.packed.replace(weight.view());
        let bands = out.axis_chunks_iter_mut(Axis(0), BAND).into_par_iter().enumerate();
        bands.with_min_len(least_bands(weight.len())).for_each(|(band, mut out)| {
            let input = input.slice(s![BAND * band..BAND * band + out.nrows(), ..]);
            self.scratch.with(|scratch| {
                self.packed.multiply(dropped(input, (BAND * band, 0), masks, scratch), out.view_mut(), false)
            });
            finish(out);
        });
    }

    /// Adds to the gradient of the weight.
    pub fn weight_gradient(
        &mut self,
        input: ArrayView2<f32>,
        masks: &[Mask],
        gradient: ArrayView2<f32>,
        out: &mut Array2<f32>,
    ) {
        for (piece, gradient) in gradient.axis_chunks_iter(Axis(0), PIECE).enumerate() {
            self.packed.replace(gradient);
            let (first, rows) = (PIECE * piece, gradient.nrows());
            let bands = out.axis_chunks_iter_mut(Axis(0), BAND).into_par_iter().enumerate();
            bands.with_min_len(least_bands(gradient.len())).for_each(|(band, out)| {
                let input = input.slice(s![first..first + rows, BAND * band..BAND * band + out.nrows()]);
                self.scratch.with(|scratch| {
                    self.packed.multiply(dropped(input, (first, BAND * band), masks, scratch).t(), out, true)
                });
            });
        }
    }

    /// Adds to the gradient of the input.
    pub fn input_gradient(
        &mut self,
        weight: &Array2<f32>,
        masks: &[Mask],
        gradient: ArrayView2<f32>,
        out: &mut Array2<f32>,
    ) {
        self.packed.replace(weight.t());
        let bands = out
            .axis_chunks_iter_mut(Axis(0), BAND)
            .into_par_iter()
            .zip(gradient.axis_chunks_iter(Axis(0), BAND))
            .enumerate();
        bands.with_min_len(least_bands(weight.len())).for_each(|(band, (out, gradient))| {
            self.scratch.with(|scratch| {
                scratch.resize(scratch.len().max(out.len()), 0.0);
                let (shape, out) = ((gradient.nrows(), weight.nrows()), out.into_slice().expect("standard layout"));
                self.packed.multiply(gradient, ArrayViewMut2::from_shape(shape, scratch).expect("sized above"), false);
                vectorized(
                    #[inline(always)]
                    || {
                        for (row, (values, out)) in
                            scratch.chunks_mut(shape.1).zip(out.chunks_mut(shape.1)).take(shape.0).enumerate()
                        {
                            for mask in masks {
                                mask.apply(BAND * band + row, 0, values);
                            }
                            out.iter_mut().zip(values).for_each(|(out, value)| *out += *value);
                        }
                    },
                );
            });
        });
    }
}

/// The fewest bands that are worth handing to another thread, when each multiplies a matrix of this size.
fn least_bands(size: usize) -> usize {
    (1 << 19) / (BAND * size).max(1) + 1
}
