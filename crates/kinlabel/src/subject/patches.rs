//! A frame as a grid of patch tokens, kept small enough to hold those of every frame.

use itertools::iproduct;
use kinlabel_kernels::{hash32, rows};
use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

/// The values that are kept of each token.
pub const DIMENSIONS: usize = 64;
/// A token of length 1 is stored at this length.
const STORED_LENGTH: f32 = i8::MAX as f32;
/// The side, in patches, of the cells that a frame's layout is made of.
const CELL: usize = 6;

/// A unit vector for each patch of a frame, row by row, in a byte for each value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Patches(Vec<i8>);

impl Patches {
    pub const COLUMNS: usize = 24;
    pub const ROWS: usize = 18;
    pub const COUNT: usize = Self::COLUMNS * Self::ROWS;
    /// The memory that one frame's take.
    pub const BYTES: usize = Self::COUNT * DIMENSIONS;
    /// The length of a [`layout`](Self::layout).
    pub(super) const LAYOUT_LENGTH: usize = Self::COUNT / (CELL * CELL) * DIMENSIONS;

    /// Shortens each token by a count sketch: its channels are added, with fixed random signs, into fewer. That keeps
    /// cosines roughly, and depends on no other frame, so the result can be cached.
    pub fn new(tokens: ArrayView2<f32>) -> Self {
        let signs: Vec<f32> =
            (0..tokens.ncols() as u32).map(|channel| [1.0, -1.0][hash32(channel) as usize % 2]).collect();
        let mut values = Vec::with_capacity(Self::BYTES);
        for token in tokens.rows() {
            let mut short = [0.0; DIMENSIONS];
            for (channel, (value, sign)) in token.iter().zip(&signs).enumerate() {
                short[channel % DIMENSIONS] += sign * value;
            }
            rows::normalize(&mut short);
            values.extend(short.map(|value| (value * STORED_LENGTH).round() as i8));
        }
        Self(values)
    }

    fn stored(&self) -> &[[i8; DIMENSIONS]] {
        self.0.as_chunks().0
    }

    pub(super) fn token(&self, patch: usize) -> [f32; DIMENSIONS] {
        self.stored()[patch].map(|value| f32::from(value) / STORED_LENGTH)
    }

    /// The cosine between the same patch of two frames.
    pub(super) fn cosine(&self, other: &Self, patch: usize) -> f32 {
        let pairs = self.stored()[patch].iter().zip(&other.stored()[patch]);
        let product: i32 = pairs.map(|(&own, &other)| i32::from(own) * i32::from(other)).sum();
        product as f32 / (STORED_LENGTH * STORED_LENGTH)
    }

    /// The sum of the tokens in each cell of a coarse grid. A subject changes it little, and another camera much.
    pub(super) fn layout(&self) -> Vec<f32> {
        let mut cells = vec![[0.0; DIMENSIONS]; Self::LAYOUT_LENGTH / DIMENSIONS];
        for (patch, (row, column)) in iproduct!(0..Self::ROWS, 0..Self::COLUMNS).enumerate() {
            let cell = &mut cells[row / CELL * (Self::COLUMNS / CELL) + column / CELL];
            for (sum, value) in cell.iter_mut().zip(self.token(patch)) {
                *sum += value;
            }
        }
        cells.into_flattened()
    }
}
