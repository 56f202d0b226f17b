//! A backbone as data: a list of operations on matrices, with no word on how they are run.
//!
//! A picture is a matrix with a row for each pixel, so a convolution, a patch embedding and a shuffle into windows are
//! all the same thing: rows that are picked and joined before a linear layer.

use ndarray::{Array2, Array3};

use crate::Result;
pub use kinlabel_kernels::linear::Activation;

/// The result of a step. [`Program::PIXELS`] is the input.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Value(pub usize);

/// In a table of picks, a row of zeros.
pub const PADDING: u32 = u32::MAX;

#[derive(Clone)]
pub struct Norm {
    pub scale: Vec<f32>,
    pub shift: Vec<f32>,
    pub epsilon: f32,
}

/// How a step reads a value.
pub struct Read {
    pub value: Value,
    /// Row i joins the rows that `picks[i]` names, side by side.
    pub picks: Option<Array2<u32>>,
    /// Applied after picking. A row made of padding alone stays zero.
    pub norm: Option<Norm>,
}

impl From<Value> for Read {
    fn from(value: Value) -> Self {
        Self { value, picks: None, norm: None }
    }
}

impl Value {
    pub fn pick(self, picks: Array2<u32>) -> Read {
        Read { picks: Some(picks), ..self.into() }
    }

    pub fn normed(self, norm: Norm) -> Read {
        Read::from(self).normed(norm)
    }
}

impl Read {
    pub fn normed(self, norm: Norm) -> Self {
        Self { norm: Some(norm), ..self }
    }
}

/// A row of weights and a bias for each output.
pub type Affine = (Array2<f32>, Vec<f32>);

/// Weights are read when an executor asks, so that they are never all in memory as `f32`.
pub struct Weights<'a> {
    pub outputs: usize,
    pub inputs: usize,
    pub load: Box<dyn Fn() -> Result<Affine> + Send + Sync + 'a>,
}

pub enum Operation<W> {
    Constant(Array2<f32>),
    Copy,
    /// `activation(input * weights + bias + residual)`.
    Linear {
        weights: W,
        residual: Option<Value>,
        activation: Activation,
    },
    /// The input holds query, key and value side by side. See [`kinlabel_kernels::attention::Attention`].
    Attention {
        heads: usize,
        window: usize,
        bias: Option<Array3<f32>>,
        mask: Option<Array3<f32>>,
    },
    /// The largest of the picked rows, column by column.
    MaxPool,
    /// The mean of all rows.
    Mean,
    /// `silu(left half) * right half`.
    Gate,
}

pub struct Step<W> {
    pub input: Read,
    pub operation: Operation<W>,
}

/// Step i makes value i + 1. The last value is one row: the features.
pub struct Program<'a> {
    pub steps: Vec<Step<Weights<'a>>>,
    /// The rows and columns of each value.
    pub shapes: Vec<(usize, usize)>,
}

impl<'a> Program<'a> {
    pub const PIXELS: Value = Value(0);

    pub fn new(picture: Grid) -> Self {
        Self { steps: Vec::new(), shapes: vec![(picture.cells(), 3)] }
    }

    pub fn shape(&self, value: Value) -> (usize, usize) {
        self.shapes[value.0]
    }

    pub fn read_shape(&self, read: &Read) -> (usize, usize) {
        let (rows, width) = self.shape(read.value);
        read.picks.as_ref().map_or((rows, width), |picks| (picks.nrows(), picks.ncols() * width))
    }

    pub fn push(&mut self, input: impl Into<Read>, operation: Operation<Weights<'a>>) -> Value {
        let input = input.into();
        let (rows, width) = self.read_shape(&input);
        self.shapes.push(match &operation {
            Operation::Constant(matrix) => matrix.dim(),
            Operation::Copy => (rows, width),
            Operation::Linear { weights, .. } => {
                assert_eq!(weights.inputs, width, "a family describes layers that fit together");
                (rows, weights.outputs)
            }
            Operation::Attention { .. } => (rows, width / 3),
            Operation::MaxPool => (rows, self.shape(input.value).1),
            Operation::Mean => (1, width),
            Operation::Gate => (rows, width / 2),
        });
        self.steps.push(Step { input, operation });
        Value(self.steps.len())
    }

    pub fn linear(&mut self, input: impl Into<Read>, weights: Weights<'a>, activation: Activation) -> Value {
        self.push(input, Operation::Linear { weights, residual: None, activation })
    }

    pub fn linear_onto(&mut self, residual: Value, input: impl Into<Read>, weights: Weights<'a>) -> Value {
        self.push(input, Operation::Linear { weights, residual: Some(residual), activation: Activation::Identity })
    }

    /// Has the latest step, an attention over one window, answer for its first token only.
    pub fn keep_first_query(&mut self) {
        self.shapes.last_mut().expect("there is an input").0 = 1;
    }
}

/// The cells of a picture, row by row.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct Grid {
    pub height: usize,
    pub width: usize,
}

impl Grid {
    pub fn cells(self) -> usize {
        self.height * self.width
    }

    /// The number of a cell, or [`PADDING`] outside the grid.
    pub fn at(self, y: usize, x: usize) -> u32 {
        if y < self.height && x < self.width { (y * self.width + x) as u32 } else { PADDING }
    }

    /// The picks of a square kernel, and the grid of its results.
    pub fn patches(self, kernel: usize, stride: usize, padding: usize) -> (Array2<u32>, Self) {
        let side = |side: usize| (side + 2 * padding).saturating_sub(kernel) / stride + 1;
        let out = Self { height: side(self.height), width: side(self.width) };
        let pick = |(cell, tap): (usize, usize)| {
            let (y, x) = (cell / out.width * stride + tap / kernel, cell % out.width * stride + tap % kernel);
            self.at(y.wrapping_sub(padding), x.wrapping_sub(padding))
        };
        (Array2::from_shape_fn((out.cells(), kernel * kernel), pick), out)
    }
}
