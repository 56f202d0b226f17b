//! Resizes a grid of position embeddings as PyTorch's bicubic `interpolate` does: no antialiasing, corners not
//! aligned, borders clamped.

use ndarray::{Array2, ArrayView2};

use crate::grid::Grid;

/// PyTorch's parameter of the cubic convolution kernel.
const A: f32 = -0.75;

/// One source cell's part in a result, along one axis.
#[derive(Clone, Copy)]
struct Tap {
    index: usize,
    weight: f32,
}

/// `square` has a row for each cell of a grid of `side` x `side`. The result has one for each cell of `target`.
pub fn resize(square: ArrayView2<f32>, side: usize, target: Grid) -> Array2<f32> {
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

/// The four source cells around cell `index` of the target.
fn taps(index: usize, source_size: usize, target_size: usize) -> [Tap; 4] {
    let centre = (index as f32 + 0.5) * source_size as f32 / target_size as f32 - 0.5;
    [-1.0, 0.0, 1.0, 2.0].map(|offset| {
        let position = centre.floor() + offset;
        // The cast clamps a negative position to 0.
        Tap { index: (position as usize).min(source_size - 1), weight: kernel((position - centre).abs()) }
    })
}

/// The weight at a distance `x` from 0 to 2.
fn kernel(x: f32) -> f32 {
    if x <= 1.0 { ((A + 2.0) * x - (A + 3.0)) * x * x + 1.0 } else { A * (((x - 5.0) * x + 8.0) * x - 4.0) }
}
