//! What a program is run on.
//!
//! Each kind of input is a variant of both [`Input`] and [`InputShape`].

use std::fmt;

use ndarray::Array2;

/// One item, ready for a backend.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Input {
    /// A picture: height x width of normalised red, green and blue. A program sees a row for each pixel.
    Pixels(Array2<[f32; 3]>),
}

/// The kind and size of an [`Input`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InputShape {
    /// A picture of exactly this size.
    Pixels {
        /// Pixels in a column.
        height: usize,
        /// Pixels in a row.
        width: usize,
    },
}

impl Input {
    /// Its kind and size.
    pub fn shape(&self) -> InputShape {
        match self {
            Self::Pixels(pixels) => InputShape::Pixels { height: pixels.nrows(), width: pixels.ncols() },
        }
    }
}

impl fmt::Display for InputShape {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pixels { height, width } => write!(out, "a picture of {width} x {height} pixels"),
        }
    }
}
