//! What a program is run on.
//!
//! Each kind of input is a variant of both [`Input`] and [`InputShape`].

use std::borrow::Cow;
use std::fmt;

use ndarray::Array2;

/// One item, ready for a backend.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Input {
    /// A picture: height x width of normalised red, green and blue. A program sees a row for each pixel.
    Pixels(Array2<[f32; 3]>),
    /// A row for each token of a text, already looked up in the vocabulary.
    Vectors(Array2<f32>),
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
    /// A matrix of exactly this size.
    Vectors {
        /// The number of vectors.
        rows: usize,
        /// The length of each.
        columns: usize,
    },
}

impl Input {
    /// Its kind and size.
    pub fn shape(&self) -> InputShape {
        match self {
            Self::Pixels(pixels) => InputShape::Pixels { height: pixels.nrows(), width: pixels.ncols() },
            Self::Vectors(matrix) => InputShape::Vectors { rows: matrix.nrows(), columns: matrix.ncols() },
        }
    }

    /// The rows that a program sees, one after another.
    pub fn values(&self) -> Cow<'_, [f32]> {
        match self {
            Self::Pixels(pixels) => match pixels.as_slice() {
                Some(in_order) => in_order.as_flattened().into(),
                None => pixels.iter().flatten().copied().collect(),
            },
            Self::Vectors(matrix) => matrix.as_slice().map_or_else(|| matrix.iter().copied().collect(), Cow::Borrowed),
        }
    }
}

impl fmt::Display for InputShape {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pixels { height, width } => write!(out, "a picture of {width} x {height} pixels"),
            Self::Vectors { rows, columns } => write!(out, "{rows} vectors of length {columns}"),
        }
    }
}
