//! Resizes a grid of position embeddings as PyTorch's bicubic `interpolate` does, with corners not aligned.

use ndarray::{Array2, ArrayView2};

use crate::grid::Grid;

// PyTorch's parameters of the cubic convolution kernel.
const PLAIN_A: f32 = -0.75;
const ANTIALIASED_A: f32 = -0.5;
/// The kernel is 0 from this distance on.
const SUPPORT: f32 = 2.0;

/// The two values of `antialias`.
#[derive(Clone, Copy)]
pub enum Filter {
    Plain,
    Antialiased,
}

/// One source cell's part in a result, along one axis.
#[derive(Clone, Copy)]
struct Tap {
    index: usize,
    weight: f32,
}

/// `square` has a row for each cell of a grid of `side` x `side`. The result has one for each cell of `target`.
pub fn resize(square: ArrayView2<f32>, side: usize, target: Grid, filter: Filter) -> Array2<f32> {
    let taps = match filter {
        Filter::Plain => plain_taps,
        Filter::Antialiased => antialiased_taps,
    };
    let mut out = Array2::zeros((target.cells(), square.ncols()));
    for (cell, mut row) in out.rows_mut().into_iter().enumerate() {
        let (y, x) = target.position(cell);
        for vertical in taps(y, side, target.height) {
            for horizontal in taps(x, side, target.width) {
                let source = square.row(vertical.index * side + horizontal.index);
                row.scaled_add(vertical.weight * horizontal.weight, &source);
            }
        }
    }
    out
}

/// Where cell `index` of the target lies among the source's cells.
fn centre(index: usize, source_size: usize, target_size: usize) -> f32 {
    (index as f32 + 0.5) * source_size as f32 / target_size as f32 - 0.5
}

/// The four source cells around a cell of the target. Beyond the border, the last cell repeats.
fn plain_taps(index: usize, source_size: usize, target_size: usize) -> Vec<Tap> {
    let centre = centre(index, source_size, target_size);
    let tap = |offset: f32| {
        let position = centre.floor() + offset;
        // The cast clamps a negative position to 0.
        Tap { index: (position as usize).min(source_size - 1), weight: kernel((position - centre).abs(), PLAIN_A) }
    };
    [-1.0, 0.0, 1.0, 2.0].map(tap).into()
}

/// The kernel is widened by as much as the grid shrinks, and its weights within the border are scaled to sum to 1.
fn antialiased_taps(index: usize, source_size: usize, target_size: usize) -> Vec<Tap> {
    let centre = centre(index, source_size, target_size);
    let widening = (source_size as f32 / target_size as f32).max(1.0);
    let distance = |index: usize| (index as f32 - centre).abs() / widening;
    let reached = (0..source_size).filter(|&index| distance(index) < SUPPORT);
    let weight = |index: usize| kernel(distance(index), ANTIALIASED_A);
    let total: f32 = reached.clone().map(weight).sum();
    reached.map(|index| Tap { index, weight: weight(index) / total }).collect()
}

/// The weight at a distance `x` from 0 to 2.
fn kernel(x: f32, a: f32) -> f32 {
    if x <= 1.0 { ((a + 2.0) * x - (a + 3.0)) * x * x + 1.0 } else { a * (((x - 5.0) * x + 8.0) * x - 4.0) }
}
