//! A backbone as data: a list of operations on matrices, with no word on how they are run.
//!
//! A picture is a matrix with a row for each pixel, so a convolution, a patch embedding and a shuffle into windows are
//! all the same thing: rows that are gathered and joined before a linear layer.

pub use kinlabel_kernels::linear::Activation;
use ndarray::{Array2, Array3};

use crate::error::{Error, Result};
use crate::input::InputShape;

/// Among the indices of a gather, a row of zeros.
pub const PADDING: u32 = u32::MAX;

/// A matrix in a program: its input, or the result of a step. Step i makes value i + 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value(pub usize);

impl Value {
    /// The program's input.
    pub const INPUT: Self = Self(0);

    /// Reads this value through a gather. See [`Operand::gather`].
    pub fn gather(self, indices: Array2<u32>) -> Operand {
        Operand { value: self, gather: Some(indices), norm: None }
    }

    /// Reads this value through a layer normalisation.
    pub fn normalized(self, norm: LayerNorm) -> Operand {
        Operand::from(self).normalized(norm)
    }
}

/// The size of a matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// One for each pixel, cell or token.
    pub rows: usize,
    /// One for each channel.
    pub columns: usize,
}

/// `(x - mean) / sqrt(variance + epsilon) * scale + shift`, with the mean and variance of each row.
#[derive(Clone)]
pub struct LayerNorm {
    /// One for each column.
    pub scale: Vec<f32>,
    /// One for each column.
    pub shift: Vec<f32>,
    /// Added to the variance.
    pub epsilon: f32,
}

/// How a step reads a value. A backend can do this as it goes, without storing the result.
pub struct Operand {
    /// The value that is read.
    pub value: Value,
    /// Row i of the operand joins, side by side, the rows of the value that `gather[i]` lists.
    pub gather: Option<Array2<u32>>,
    /// Applied after the gather. A row made of [`PADDING`] alone stays zero.
    pub norm: Option<LayerNorm>,
}

impl Operand {
    /// Adds a layer normalisation.
    pub fn normalized(self, norm: LayerNorm) -> Self {
        Self { norm: Some(norm), ..self }
    }
}

impl From<Value> for Operand {
    fn from(value: Value) -> Self {
        Self { value, gather: None, norm: None }
    }
}

/// The parameters of a linear layer.
pub struct Weights {
    /// Outputs x inputs.
    pub matrix: Array2<f32>,
    /// One for each output.
    pub bias: Vec<f32>,
}

/// Weights that are read when a backend asks, so that they are never all in memory as `f32`.
pub struct LazyWeights<'a> {
    outputs: usize,
    inputs: usize,
    reads_outliers: bool,
    read: Box<dyn Fn() -> Result<Weights> + Send + Sync + 'a>,
}

impl<'a> LazyWeights<'a> {
    /// `read` must give a matrix of `outputs` x `inputs`.
    pub fn new(outputs: usize, inputs: usize, read: impl Fn() -> Result<Weights> + Send + Sync + 'a) -> Self {
        Self { outputs, inputs, reads_outliers: false, read: Box::new(read) }
    }

    /// The number of outputs.
    pub fn outputs(&self) -> usize {
        self.outputs
    }

    /// Marks a layer whose input has a few values far larger than the rest, which eight bits would serve badly.
    /// Do this last, since a scaled layer is a new one.
    pub fn reading_outliers(self, reads_outliers: bool) -> Self {
        Self { reads_outliers, ..self }
    }

    /// Whether it is [so marked](Self::reading_outliers).
    pub fn reads_outliers(&self) -> bool {
        self.reads_outliers
    }

    /// Reads the weights.
    ///
    /// # Errors
    /// `UnsupportedType` if they are stored in a type that cannot be read.
    pub fn read(&self) -> Result<Weights> {
        (self.read)()
    }

    /// The layer that gives `output * scale + shift`, with a scale and a shift for each output.
    pub fn scaled_and_shifted(self, scale: Vec<f32>, shift: Vec<f32>) -> Self {
        Self::new(self.outputs, self.inputs, move || {
            let mut weights = self.read()?;
            for (output, mut row) in weights.matrix.rows_mut().into_iter().enumerate() {
                row *= scale[output];
                weights.bias[output] = weights.bias[output] * scale[output] + shift[output];
            }
            Ok(weights)
        })
    }

    /// The layer that gives `output * scale`.
    pub fn scaled(self, scale: Vec<f32>) -> Self {
        let shift = vec![0.0; self.outputs];
        self.scaled_and_shifted(scale, shift)
    }
}

/// Multi-head self-attention: `softmax(Q Kᵀ + bias + mask) V` for each head and window.
pub struct Attention {
    /// The number of heads.
    pub heads: usize,
    /// Each run of this many tokens attends to itself.
    pub window: usize,
    /// Heads x queries x keys.
    pub bias: Option<Array3<f32>>,
    /// Windows x queries x keys.
    pub mask: Option<Array3<f32>>,
    /// Whether the result is only the first token's row. There must then be a single window.
    pub first_token_only: bool,
}

/// What a step does to its operand. `W` is the form of a linear layer's weights.
///
/// `Attention` and `Mean` take a whole value, with no gather or normalisation.
pub enum Operation<W> {
    /// This matrix, whatever the operand.
    Constant(Array2<f32>),
    /// The operand itself.
    Copy,
    /// `activation(operand * weights + bias + residual)`.
    Linear {
        /// The weights and the bias.
        weights: W,
        /// A value of the result's shape.
        residual: Option<Value>,
        /// Applied last.
        activation: Activation,
    },
    /// The operand holds queries, already scaled, then keys, then values, side by side.
    Attention(Attention),
    /// The largest of the gathered rows, column by column.
    MaxPool,
    /// The mean of all rows.
    Mean,
    /// `silu(left half) * right half`, where `silu(x) = x / (1 + exp(-x))`.
    SwiGlu,
}

/// An operation with its operand.
pub struct Step<W> {
    /// What the step reads.
    pub operand: Operand,
    /// What the step does.
    pub operation: Operation<W>,
}

impl<W> Step<W> {
    /// The value that a linear step adds to its product.
    pub fn residual(&self) -> Option<Value> {
        match self.operation {
            Operation::Linear { residual, .. } => residual,
            _ => None,
        }
    }

    /// The same step with its weights, if it has any, in a backend's own form.
    ///
    /// # Errors
    /// Those of `convert`.
    pub fn convert_weights<V>(self, convert: impl FnOnce(W, Activation) -> Result<V>) -> Result<Step<V>> {
        let operation = match self.operation {
            Operation::Linear { weights, residual, activation } => {
                Operation::Linear { weights: convert(weights, activation)?, residual, activation }
            }
            Operation::Constant(matrix) => Operation::Constant(matrix),
            Operation::Copy => Operation::Copy,
            Operation::Attention(attention) => Operation::Attention(attention),
            Operation::MaxPool => Operation::MaxPool,
            Operation::Mean => Operation::Mean,
            Operation::SwiGlu => Operation::SwiGlu,
        };
        Ok(Step { operand: self.operand, operation })
    }
}

/// The steps from one input to one output, which is the last value. It borrows the weights file.
pub struct Program<'a> {
    input: InputShape,
    steps: Vec<Step<LazyWeights<'a>>>,
    shapes: Vec<Shape>,
}

impl<'a> Program<'a> {
    /// A program with no steps yet, which takes inputs of this kind and size.
    pub fn new(input: InputShape) -> Self {
        let shape = match input {
            InputShape::Pixels { height, width } => Shape { rows: height * width, columns: 3 },
            InputShape::Vectors { rows, columns } => Shape { rows, columns },
        };
        Self { input, steps: Vec::new(), shapes: vec![shape] }
    }

    /// The kind and size of input that it takes.
    pub fn input(&self) -> InputShape {
        self.input
    }

    /// The steps, in order.
    pub fn steps(&self) -> &[Step<LazyWeights<'a>>] {
        &self.steps
    }

    /// The steps, for a backend to keep.
    pub fn into_steps(self) -> Vec<Step<LazyWeights<'a>>> {
        self.steps
    }

    /// The shape of each value.
    pub fn shapes(&self) -> &[Shape] {
        &self.shapes
    }

    /// The shape of one value.
    pub fn shape(&self, value: Value) -> Shape {
        self.shapes[value.0]
    }

    /// The shape of the last value.
    pub fn output_shape(&self) -> Shape {
        self.shapes[self.steps.len()]
    }

    /// The program itself, unless a configuration has given one of its values no rows or no columns.
    pub(crate) fn without_empty_layers(self) -> Result<Self> {
        if self.shapes.iter().any(|shape| shape.rows == 0 || shape.columns == 0) {
            return Err(Error::invalid_config("it describes an empty layer"));
        }
        Ok(self)
    }

    /// Adds a step, and returns the value that it makes.
    ///
    /// # Panics
    /// If a linear layer's inputs are not the operand's columns.
    pub fn push(&mut self, operand: impl Into<Operand>, operation: Operation<LazyWeights<'a>>) -> Value {
        let step = Step { operand: operand.into(), operation };
        self.shapes.push(self.result_shape(&step));
        self.steps.push(step);
        Value(self.steps.len())
    }

    /// Adds `activation(operand * weights + bias)`.
    pub fn linear(&mut self, operand: impl Into<Operand>, weights: LazyWeights<'a>, activation: Activation) -> Value {
        self.push(operand, Operation::Linear { weights, residual: None, activation })
    }

    /// Adds `residual + operand * weights + bias`.
    pub fn add_linear(&mut self, residual: Value, operand: impl Into<Operand>, weights: LazyWeights<'a>) -> Value {
        self.push(operand, Operation::Linear { weights, residual: Some(residual), activation: Activation::Identity })
    }

    fn result_shape(&self, step: &Step<LazyWeights>) -> Shape {
        let source = self.shape(step.operand.value);
        let Shape { rows, columns } = match &step.operand.gather {
            Some(indices) => Shape { rows: indices.nrows(), columns: indices.ncols() * source.columns },
            None => source,
        };
        match &step.operation {
            Operation::Constant(matrix) => Shape { rows: matrix.nrows(), columns: matrix.ncols() },
            Operation::Copy => Shape { rows, columns },
            Operation::Linear { weights, .. } => {
                assert_eq!(weights.inputs, columns, "a layer's inputs are its operand's columns");
                Shape { rows, columns: weights.outputs }
            }
            Operation::Attention(attention) => {
                let rows = if attention.first_token_only { 1 } else { rows };
                Shape { rows, columns: columns / 3 }
            }
            Operation::MaxPool => Shape { rows, columns: source.columns },
            Operation::Mean => Shape { rows: 1, columns },
            Operation::SwiGlu => Shape { rows, columns: columns / 2 },
        }
    }
}
