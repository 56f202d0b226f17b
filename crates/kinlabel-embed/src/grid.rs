//! The geometry of a picture or a feature map whose cells are the rows of a matrix.

use ndarray::Array2;

use crate::error::{Error, Result};
use crate::input::InputShape;
use crate::program::{PADDING, Value};

/// Cells numbered row by row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    pub height: usize,
    pub width: usize,
}

/// A value that has a row for each cell of a grid.
#[derive(Clone, Copy)]
pub struct FeatureMap {
    pub value: Value,
    pub grid: Grid,
}

/// Where a square kernel is applied on a grid.
pub struct Patches {
    /// For each place, the cells under the kernel, row by row.
    pub indices: Array2<u32>,
    /// The places, as a grid.
    pub grid: Grid,
}

impl Grid {
    pub fn cells(self) -> usize {
        self.height * self.width
    }

    pub fn short_side(self) -> usize {
        self.height.min(self.width)
    }

    /// The number of the cell at `(y, x)`, or [`PADDING`] outside the grid.
    pub fn cell(self, y: usize, x: usize) -> u32 {
        if y < self.height && x < self.width { (y * self.width + x) as u32 } else { PADDING }
    }

    /// The `(y, x)` of a cell.
    pub fn position(self, cell: usize) -> (usize, usize) {
        (cell / self.width, cell % self.width)
    }

    /// The patches of a convolution or a pooling, with `padding` cells of zeros around the grid.
    pub fn patches(self, kernel: usize, stride: usize, padding: usize) -> Patches {
        let places = |side: usize| (side + 2 * padding).saturating_sub(kernel) / stride + 1;
        let grid = Self { height: places(self.height), width: places(self.width) };
        let taps = Self { height: kernel, width: kernel };
        let indices = Array2::from_shape_fn((grid.cells(), taps.cells()), |(place, tap)| {
            let (place_y, place_x) = grid.position(place);
            let (tap_y, tap_x) = taps.position(tap);
            // Above or left of the grid, the difference wraps around to a number that is outside it too.
            let y = (place_y * stride + tap_y).wrapping_sub(padding);
            let x = (place_x * stride + tap_x).wrapping_sub(padding);
            self.cell(y, x)
        });
        Patches { indices, grid }
    }

    /// The patches of a patch embedding, which do not overlap.
    ///
    /// # Errors
    /// `InvalidConfig` if not even one patch fits.
    pub fn disjoint_patches(self, size: usize) -> Result<Patches> {
        if !(1..=self.short_side()).contains(&size) {
            return Err(Error::invalid_config(format!("patches of {size} pixels do not fit the image")));
        }
        Ok(self.patches(size, size, 0))
    }
}

impl From<Grid> for InputShape {
    fn from(picture: Grid) -> Self {
        Self::Pixels { height: picture.height, width: picture.width }
    }
}
