//! A backbone's linear layer: weights prepared once, with the bias, residual and activation fused into the product.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};
use rten_gemm::{GemmExecutor, PackedBMatrix};
use rten_simd::SimdOp;

use super::integer::{self, IntegerKernel};
use super::library;
use super::panels::{Panels, blocks};
use super::quantize::{ROW_PADDING, ToBytes, ToShorts, weights_to_bytes};
pub use super::tile::Activation;
use super::tile::{Product, RowScale, Scales, float_lanes};

/// The most rows prepared at once: with one block of depth, they stay in the second-level cache.
const BAND: usize = 270;

/// The code that multiplies a layer.
#[derive(Clone, Copy)]
pub enum Engine {
    Float,
    Integer(IntegerKernel),
    /// `rten-gemm`, for processors without a kernel of ours.
    LibraryFloat,
    LibraryBytes,
}

impl Engine {
    /// The engines that this processor has, best first among those with the same [`Self::word_values`].
    pub fn available(own_kernels: bool) -> impl Iterator<Item = Self> {
        let float = integer::kernels().next().map(|_| Self::Float);
        let own = integer::kernels().map(Self::Integer).chain(float).filter(move |_| own_kernels);
        own.chain([Self::LibraryFloat, Self::LibraryBytes])
    }

    /// How many values fit in 32 bits: 1, 2 or 4.
    pub fn word_values(self) -> usize {
        match self {
            Self::Float | Self::LibraryFloat => 1,
            Self::Integer(kernel) => kernel.word_values,
            Self::LibraryBytes => 4,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Float => "f32",
            Self::Integer(kernel) => kernel.name,
            Self::LibraryFloat => "f32 rten-gemm",
            Self::LibraryBytes => "int8 rten-gemm",
        }
    }

    fn saturates(self) -> bool {
        match self {
            Self::Integer(kernel) => kernel.saturates,
            Self::LibraryBytes => GemmExecutor::<u8, i8, i32>::new().may_saturate(),
            Self::Float | Self::LibraryFloat => false,
        }
    }
}

/// The rows of a layer's input.
pub trait Input {
    /// One row, assembled in `scratch` unless it already lies in one piece.
    fn row<'a>(&'a self, index: usize, scratch: &'a mut Vec<f32>) -> &'a [f32];
}

enum Weights {
    Panels(Panels),
    LibraryFloat(PackedBMatrix<f32>),
    LibraryBytes(PackedBMatrix<i8>),
}

/// The weights for one block of inputs.
struct Block {
    inputs: Range<usize>,
    weights: Weights,
    scales: Vec<f32>,
    sums: Vec<f32>,
}

pub struct Linear {
    engine: Engine,
    blocks: Vec<Block>,
    bias: Vec<f32>,
    activation: Activation,
}

#[derive(Default)]
pub struct LinearScratch {
    row: Vec<f32>,
    words: Vec<f32>,
    scales: Vec<RowScale>,
    sums: Vec<i32>,
}

impl Linear {
    /// `weights` has a row for each output.
    pub fn new(weights: ArrayView2<f32>, bias: &[f32], activation: Activation, engine: Engine) -> Self {
        let (per_word, inputs) = (engine.word_values(), weights.ncols());
        let ranges =
            blocks(inputs.div_ceil(per_word)).map(|words| words.start * per_word..inputs.min(words.end * per_word));
        let blocks = ranges.map(|inputs| Block::new(weights.slice(s![.., inputs.clone()]), inputs, engine)).collect();
        let mut bias = bias.to_vec();
        bias.resize(bias.len().next_multiple_of(16), 0.0);
        Self { engine, blocks, bias, activation }
    }

    /// `out = activation(input * weights + bias)`, with what `out` holds added first if there is a `residual`.
    pub fn apply(&self, input: &impl Input, mut out: ArrayViewMut2<f32>, residual: bool, scratch: &mut LinearScratch) {
        let band = out.nrows().div_ceil(out.nrows().div_ceil(BAND)).next_multiple_of(30);
        let stride = padded_words(self.blocks[0].inputs.len(), self.engine);
        scratch.words.resize(self.blocks.len() * band * stride, 0.0);
        scratch.scales.resize(self.blocks.len() * band, RowScale::default());
        for (index, mut out) in out.axis_chunks_iter_mut(Axis(0), band).enumerate() {
            for row in 0..out.nrows() {
                let values = input.row(index * band + row, &mut scratch.row);
                for (number, block) in self.blocks.iter().enumerate() {
                    let (values, at) = (&values[block.inputs.clone()], number * band + row);
                    let words = &mut scratch.words[at * stride..][..stride];
                    match self.engine.word_values() {
                        1 => words[..values.len()].copy_from_slice(values),
                        2 => scratch.scales[at] = ToShorts(values, bytemuck::cast_slice_mut(words)).dispatch(),
                        _ => scratch.scales[at] = ToBytes(values, bytemuck::cast_slice_mut(words)).dispatch(),
                    }
                }
            }
            for (number, block) in self.blocks.iter().enumerate() {
                let words = &scratch.words[number * band * stride..];
                let left = ArrayView2::from_shape((out.nrows(), stride), words).expect("sized above");
                let rows = &scratch.scales[number * band..];
                let last = number + 1 == self.blocks.len();
                let product = Product {
                    left: left.slice_move(s![.., ..block.inputs.len().div_ceil(self.engine.word_values())]),
                    panels: &[],
                    out: out.view_mut(),
                    accumulate: residual || number > 0,
                    scales: (self.engine.word_values() > 1).then_some(Scales {
                        rows,
                        columns: &block.scales,
                        column_sums: &block.sums,
                    }),
                    bias: last.then_some(&self.bias),
                    activation: if last { self.activation } else { Activation::Identity },
                };
                match (&block.weights, self.engine) {
                    (Weights::Panels(panels), Engine::Integer(kernel)) => {
                        kernel.run(Product { panels: panels.block(&(0..panels.depth)), ..product })
                    }
                    (Weights::Panels(panels), _) => {
                        Product { panels: panels.block(&(0..panels.depth)), ..product }.dispatch()
                    }
                    (Weights::LibraryFloat(weights), _) => library::floats(product, words, stride, weights),
                    (Weights::LibraryBytes(weights), _) => {
                        library::bytes(product, words, stride, weights, &mut scratch.sums)
                    }
                }
            }
        }
    }
}

/// Words in a prepared row of `values` values.
fn padded_words(values: usize, engine: Engine) -> usize {
    values.div_ceil(engine.word_values()).next_multiple_of(ROW_PADDING / 4)
}

impl Block {
    fn new(weights: ArrayView2<f32>, inputs: Range<usize>, engine: Engine) -> Self {
        let (outputs, saturates) = (weights.nrows(), engine.saturates());
        let stride = padded_words(inputs.len(), engine);
        let mut words = Array2::<f32>::zeros((outputs, stride));
        let (mut scales, mut sums) = (vec![0.0; outputs.next_multiple_of(16)], vec![0.0; outputs.next_multiple_of(16)]);
        for (output, words) in words.rows_mut().into_iter().enumerate() {
            let (values, words) = (super::rows::row(weights, output), words.into_slice().expect("contiguous rows"));
            match engine.word_values() {
                1 => words[..values.len()].copy_from_slice(values),
                2 => scales[output] = ToShorts(values, bytemuck::cast_slice_mut(words)).dispatch().scale,
                _ => {
                    let bytes = bytemuck::cast_slice_mut(words);
                    scales[output] = weights_to_bytes(values, bytes, saturates);
                    sums[output] = bytes.iter().map(|&byte| i32::from(byte)).sum::<i32>() as f32;
                }
            }
        }
        let depth = inputs.len().div_ceil(engine.word_values());
        let panels = |lanes| {
            let mut panels = Panels::default();
            panels.pack(words.slice(s![.., ..depth]).t(), lanes);
            Weights::Panels(panels)
        };
        let flat = words.as_slice().expect("standard layout");
        let weights = match engine {
            Engine::Float => panels(float_lanes()),
            Engine::Integer(kernel) => panels(kernel.lanes),
            Engine::LibraryFloat => Weights::LibraryFloat(library::pack_floats(flat, [depth, outputs], stride)),
            Engine::LibraryBytes => Weights::LibraryBytes(library::pack_bytes(flat, [depth, outputs], stride)),
        };
        Self { inputs, weights, scales, sums }
    }
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;

    use super::*;
    use crate::{random_matrix, rows};

    impl Input for Array2<f32> {
        fn row<'a>(&'a self, index: usize, _: &'a mut Vec<f32>) -> &'a [f32] {
            rows::row(self, index)
        }
    }

    /// Checks each output against plain arithmetic, to within what rounding both sides can explain.
    fn check(engine: Engine, input: &Array2<f32>, weights: &Array2<f32>, int16_tolerance: f32) {
        let (bias, residual) = (random_matrix(1, weights.nrows(), 3), random_matrix(input.nrows(), weights.nrows(), 4));
        let mut out = residual.clone();
        let layer = Linear::new(weights.view(), rows::row(&bias, 0), Activation::Relu, engine);
        layer.apply(input, out.view_mut(), true, &mut LinearScratch::default());
        let plain = (input.dot(&weights.t()) + bias + residual).mapv(|value| value.max(0.0));
        let tolerance = [1e-5, int16_tolerance, 0.0, 1e-2][engine.word_values() - 1];
        for ((i, j), found) in out.indexed_iter() {
            let length = |row: &[f32]| rows::dot(row, row).sqrt();
            let allowed = 1e-5 + tolerance * length(rows::row(input, i)) * length(rows::row(weights, j));
            assert!((found - plain[[i, j]]).abs() <= allowed, "{} at {i}, {j} of {:?}", engine.name(), weights.dim());
        }
    }

    #[test]
    fn every_engine_equals_plain_arithmetic_around_tile_edges() {
        let sizes = iproduct!([1, 4, 5, 6, 7], [1, 3, 5, 64, 65, 257, 513, 1025], [1, 7, 8, 9, 16, 17, 33, 63, 64, 65]);
        for (engine, (rows, inputs, outputs)) in iproduct!(Engine::available(true), sizes.chain([(BAND + 1, 9, 9)])) {
            check(engine, &random_matrix(rows, inputs, 1), &random_matrix(outputs, inputs, 2), 1e-4);
        }
    }

    #[test]
    fn no_engine_saturates_or_divides_by_zero() {
        let patterns: [fn(usize) -> f32; 7] = [
            |_| 0.0,
            |_| 9.0,
            |_| -9.0,
            |i| f32::from(i > 0),
            |i| f32::from(i == 0),
            |i| [1.0, -1.0][i % 2],
            |i| [63.5, 63.5, -1.0, 127.0][i % 4],
        ];
        let matrix = Array2::from_shape_fn((patterns.len(), 1024), |(row, column)| patterns[row](column));
        // Equal values all round the same way, each side by up to 0.5 in 1000.
        Engine::available(true).for_each(|engine| check(engine, &matrix, &matrix, 1e-3));
    }
}
