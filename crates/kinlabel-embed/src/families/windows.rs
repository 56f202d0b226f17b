//! The geometry of Swin's shifted windows.

use ndarray::{Array2, Array3};

use crate::grid::Grid;
use crate::program::PADDING;

/// Added to the score of two tokens that must not attend to each other, as in transformers.
const MASKED_SCORE: f32 = -100.0;

/// A grid that is padded to whole windows, then rolled up and to the left by `shift`.
///
/// A *token* here is a place in window order: window by window, and row by row within each.
#[derive(Clone, Copy)]
pub struct Windows {
    pub grid: Grid,
    /// The side of a window.
    pub size: usize,
    pub shift: usize,
}

impl Windows {
    /// The tokens in one window.
    pub fn area(self) -> usize {
        self.size * self.size
    }

    /// The gather from grid order to window order.
    pub fn partition(self) -> Array2<u32> {
        Array2::from_shape_fn((self.padded().cells(), 1), |(token, _)| self.cell_of(token))
    }

    /// The gather back to grid order, which drops the padding.
    pub fn reverse(self) -> Array2<u32> {
        let mut indices = Array2::zeros((self.grid.cells(), 1));
        for token in 0..self.padded().cells() {
            let cell = self.cell_of(token);
            if cell != PADDING {
                indices[[cell as usize, 0]] = token as u32;
            }
        }
        indices
    }

    /// Keeps tokens that the roll wrapped around apart from those that it did not: windows x queries x keys.
    pub fn mask(self) -> Option<Array3<f32>> {
        if self.shift == 0 {
            return None;
        }
        let area = self.area();
        let windows = self.padded().cells() / area;
        Some(Array3::from_shape_fn((windows, area, area), |(window, query, key)| {
            let first = window * area;
            if self.wrapped_axes(first + query) == self.wrapped_axes(first + key) { 0.0 } else { MASKED_SCORE }
        }))
    }

    /// The offsets that one token of a window can have from another. The bias table has a row for each.
    pub fn offsets(self) -> Grid {
        let span = 2 * self.size - 1;
        Grid { height: span, width: span }
    }

    /// Spreads a table of offsets x heads out to heads x queries x keys.
    pub fn relative_position_bias(self, table: &[f32], heads: usize) -> Array3<f32> {
        Array3::from_shape_fn((heads, self.area(), self.area()), |(head, query, key)| {
            let (query_y, query_x) = self.window().position(query);
            let (key_y, key_x) = self.window().position(key);
            let offset = self.offsets().cell(query_y + self.size - 1 - key_y, query_x + self.size - 1 - key_x);
            table[offset as usize * heads + head]
        })
    }

    fn window(self) -> Grid {
        Grid { height: self.size, width: self.size }
    }

    fn padded(self) -> Grid {
        Grid {
            height: self.grid.height.next_multiple_of(self.size),
            width: self.grid.width.next_multiple_of(self.size),
        }
    }

    /// The `(y, x)` that a token comes from, before wrapping around.
    fn origin(self, token: usize) -> (usize, usize) {
        let padded = self.padded();
        let windows = Grid { height: padded.height / self.size, width: padded.width / self.size };
        let (window_y, window_x) = windows.position(token / self.area());
        let (y, x) = self.window().position(token % self.area());
        (window_y * self.size + y + self.shift, window_x * self.size + x + self.shift)
    }

    /// The cell that a token comes from, or [`PADDING`].
    fn cell_of(self, token: usize) -> u32 {
        let padded = self.padded();
        let (y, x) = self.origin(token);
        self.grid.cell(y % padded.height, x % padded.width)
    }

    /// Whether a token wrapped around vertically, and whether horizontally.
    fn wrapped_axes(self, token: usize) -> [bool; 2] {
        let padded = self.padded();
        let (y, x) = self.origin(token);
        [y >= padded.height, x >= padded.width]
    }
}
