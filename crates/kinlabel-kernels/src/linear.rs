//! A backbone's linear layer: weights prepared once, with the bias, residual and activation fused into the product.
//!
//! The inputs are cut into *blocks*, which are quantised and multiplied one after another. The rows are cut into
//! *bands*, so that the quantised copy stays in the cache.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};
use rten_gemm::PackedBMatrix;
use rten_simd::SimdOp;

use super::integer::{self, IntegerKernel};
use super::library::{self, WordRows};
use super::panels::{MAX_LANES, Panels, blocks};
pub use super::quantize::Format;
use super::quantize::{activations_to_uint8, to_int16, weights_to_int8};
use super::rows;
pub use super::tile::Activation;
use super::tile::{Product, RowScale, Scales, float_lanes};

/// The most rows prepared at once: with one block of depth, they stay in the second-level cache.
const MAX_BAND: usize = 270;
/// A band is a multiple of this many rows: whole tiles, whether they have five rows or six.
const BAND_MULTIPLE: usize = 30;

/// The code that multiplies a layer.
#[derive(Clone, Copy)]
pub enum Engine {
    /// Our tile loop, in `f32`.
    Float,
    /// Our tile loop, in `i16` or `i8`.
    Integer(IntegerKernel),
    /// `rten-gemm` in `f32`, for processors without a kernel of ours.
    GemmFloat,
    /// `rten-gemm` in `i8`.
    GemmInt8,
}

impl Engine {
    /// The engines that this processor has, fastest first within each format. There is always one for `f32`.
    pub fn available(own_kernels: bool) -> Vec<Self> {
        let mut engines = Vec::new();
        if own_kernels {
            engines.extend(integer::kernels().map(Self::Integer));
        }
        // Our `f32` loop serves the processors that our integer loops do: x86-64 with AVX2.
        if !engines.is_empty() {
            engines.push(Self::Float);
        }
        engines.extend([Self::GemmFloat, Self::GemmInt8]);
        engines
    }

    /// The number format in which it multiplies.
    pub fn format(self) -> Format {
        match self {
            Self::Float | Self::GemmFloat => Format::F32,
            Self::Integer(kernel) => kernel.format,
            Self::GemmInt8 => Format::Int8,
        }
    }

    /// A name that no other engine has. Cache keys hold it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Float => "f32",
            Self::Integer(kernel) => kernel.name,
            Self::GemmFloat => "f32 rten-gemm",
            Self::GemmInt8 => "int8 rten-gemm",
        }
    }

    fn saturates(self) -> bool {
        match self {
            Self::Integer(kernel) => kernel.saturates,
            Self::GemmInt8 => library::int8_saturates(),
            Self::Float | Self::GemmFloat => false,
        }
    }
}

/// The rows of a layer's input.
pub trait InputRows {
    /// One row, assembled in `scratch` unless it already lies in one piece.
    fn row<'a>(&'a self, index: usize, scratch: &'a mut Vec<f32>) -> &'a [f32];
}

/// A layer whose weights are quantised and packed for one engine.
pub struct Linear {
    format: Format,
    blocks: Vec<Block>,
    /// Padded to whole vectors.
    bias: Vec<f32>,
    activation: Activation,
}

/// Working memory that is kept from one call to the next.
#[derive(Default)]
pub struct LinearScratch {
    /// One input row, while it is assembled.
    row: Vec<f32>,
    /// A band of the input in the layer's format: blocks x rows x words.
    words: Vec<f32>,
    /// Its scales: blocks x rows.
    scales: Vec<RowScale>,
    /// The integer sums of `rten-gemm`.
    sums: Vec<i32>,
}

/// How a band lies in [`LinearScratch`].
#[derive(Clone, Copy)]
struct BandLayout {
    /// The rows set aside for each block.
    rows: usize,
    /// The words set aside for each row.
    stride: usize,
}

impl Linear {
    /// `weights` has a row for each output.
    pub fn new(weights: ArrayView2<f32>, bias: &[f32], activation: Activation, engine: Engine) -> Self {
        let format = engine.format();
        let per_word = format.values_per_word();
        let inputs = weights.ncols();
        let blocks = blocks(inputs.div_ceil(per_word))
            .map(|words| words.start * per_word..inputs.min(words.end * per_word))
            .map(|inputs| Block::new(weights, inputs, engine))
            .collect();
        let mut bias = bias.to_vec();
        bias.resize(bias.len().next_multiple_of(MAX_LANES), 0.0);
        Self { format, blocks, bias, activation }
    }

    /// `out = activation(input * weights + bias)`, with what `out` holds added first if there is a `residual`.
    pub fn apply(
        &self,
        input: &impl InputRows,
        mut out: ArrayViewMut2<f32>,
        residual: bool,
        scratch: &mut LinearScratch,
    ) {
        let bands = out.nrows().div_ceil(MAX_BAND);
        let layout = BandLayout {
            rows: out.nrows().div_ceil(bands).next_multiple_of(BAND_MULTIPLE),
            // No block is deeper than the first.
            stride: self.blocks[0].depth.next_multiple_of(MAX_LANES),
        };
        scratch.words.resize(self.blocks.len() * layout.rows * layout.stride, 0.0);
        scratch.scales.resize(self.blocks.len() * layout.rows, RowScale::default());

        for (band, out) in out.axis_chunks_iter_mut(Axis(0), layout.rows).enumerate() {
            let first = band * layout.rows;
            self.quantize_band(input, first..first + out.nrows(), layout, scratch);
            self.multiply_band(out, residual, layout, scratch);
        }
    }

    /// Copies some rows of the input into `scratch`, in the layer's format.
    fn quantize_band(
        &self,
        input: &impl InputRows,
        rows: Range<usize>,
        layout: BandLayout,
        scratch: &mut LinearScratch,
    ) {
        for (band_row, input_row) in rows.enumerate() {
            let row = input.row(input_row, &mut scratch.row);
            for (index, block) in self.blocks.iter().enumerate() {
                let values = &row[block.inputs.clone()];
                let at = index * layout.rows + band_row;
                let words = &mut scratch.words[at * layout.stride..][..layout.stride];
                match self.format {
                    Format::F32 => words[..values.len()].copy_from_slice(values),
                    Format::Int16 => scratch.scales[at] = to_int16(values, bytemuck::cast_slice_mut(words)),
                    Format::Int8 => scratch.scales[at] = activations_to_uint8(values, bytemuck::cast_slice_mut(words)),
                }
            }
        }
    }

    /// Sums the products of the band's blocks. The last one adds the bias and applies the activation.
    fn multiply_band(
        &self,
        mut out: ArrayViewMut2<f32>,
        residual: bool,
        layout: BandLayout,
        scratch: &mut LinearScratch,
    ) {
        let rows = out.nrows();
        for (index, block) in self.blocks.iter().enumerate() {
            let words = &scratch.words[index * layout.rows * layout.stride..];
            let padded = ArrayView2::from_shape((rows, layout.stride), words).expect("sized by `apply`");
            let scales = Scales {
                rows: &scratch.scales[index * layout.rows..],
                columns: &block.scales,
                column_sums: &block.sums,
            };
            let is_last = index + 1 == self.blocks.len();
            let product = Product {
                left: padded.slice_move(s![.., ..block.depth]),
                panels: block.panels(),
                out: out.view_mut(),
                accumulate: residual || index > 0,
                scales: if self.format == Format::F32 { None } else { Some(scales) },
                bias: if is_last { Some(&self.bias) } else { None },
                activation: if is_last { self.activation } else { Activation::Identity },
            };
            let left = WordRows { words, rows, depth: block.depth, stride: layout.stride };
            match &block.weights {
                PackedWeights::Float(_) => product.dispatch(),
                PackedWeights::Integer(_, kernel) => kernel.run(product),
                PackedWeights::GemmFloat(weights) => library::multiply_f32(product, left, weights),
                PackedWeights::GemmInt8(weights) => library::multiply_int8(product, left, weights, &mut scratch.sums),
            }
        }
    }
}

/// The weights for one block of inputs.
struct Block {
    inputs: Range<usize>,
    /// The words that those inputs fill.
    depth: usize,
    weights: PackedWeights,
    /// For each output, the scale of its quantised weights. Padded to whole vectors.
    scales: Vec<f32>,
    /// For each output, the sum of its `i8` weights. Padded to whole vectors.
    sums: Vec<f32>,
}

/// Weights in the layout that each [`Engine`] reads.
enum PackedWeights {
    Float(Panels),
    Integer(Panels, IntegerKernel),
    GemmFloat(PackedBMatrix<f32>),
    GemmInt8(PackedBMatrix<i8>),
}

impl Block {
    /// Quantises and packs the columns `inputs` of a layer's weights.
    fn new(weights: ArrayView2<f32>, inputs: Range<usize>, engine: Engine) -> Self {
        let outputs = weights.nrows();
        let depth = inputs.len().div_ceil(engine.format().values_per_word());
        let saturates = engine.saturates();
        let mut words = Array2::<f32>::zeros((outputs, depth.next_multiple_of(MAX_LANES)));
        let mut scales = vec![0.0; outputs.next_multiple_of(MAX_LANES)];
        let mut sums = vec![0.0; outputs.next_multiple_of(MAX_LANES)];

        for (output, words) in words.rows_mut().into_iter().enumerate() {
            let values = &rows::row(weights, output)[inputs.clone()];
            let words = words.into_slice().expect("contiguous rows");
            match engine.format() {
                Format::F32 => words[..values.len()].copy_from_slice(values),
                Format::Int16 => scales[output] = to_int16(values, bytemuck::cast_slice_mut(words)).scale,
                Format::Int8 => {
                    let bytes = bytemuck::cast_slice_mut(words);
                    scales[output] = weights_to_int8(values, bytes, saturates);
                    sums[output] = bytes.iter().map(|&byte| i32::from(byte)).sum::<i32>() as f32;
                }
            }
        }
        Self { inputs, depth, weights: PackedWeights::new(&words, depth, engine), scales, sums }
    }

    /// The right-hand side for our tile loop. It is empty for `rten-gemm`, which is given its own.
    fn panels(&self) -> &[u32] {
        match &self.weights {
            PackedWeights::Float(panels) | PackedWeights::Integer(panels, _) => panels.block(&(0..self.depth)),
            PackedWeights::GemmFloat(_) | PackedWeights::GemmInt8(_) => &[],
        }
    }
}

impl PackedWeights {
    /// `words` has a row for each output: `depth` words, then padding.
    fn new(words: &Array2<f32>, depth: usize, engine: Engine) -> Self {
        let panels = |lanes| {
            let mut panels = Panels::default();
            panels.pack(words.slice(s![.., ..depth]).t(), lanes);
            panels
        };
        let flat = words.as_slice().expect("standard layout");
        let rows = WordRows { words: flat, rows: words.nrows(), depth, stride: words.ncols() };
        match engine {
            Engine::Float => Self::Float(panels(float_lanes())),
            Engine::Integer(kernel) => Self::Integer(panels(kernel.lanes), kernel),
            Engine::GemmFloat => Self::GemmFloat(library::pack_f32(rows)),
            Engine::GemmInt8 => Self::GemmInt8(library::pack_int8(rows)),
        }
    }
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;

    use super::*;
    use crate::random_matrix;

    impl InputRows for Array2<f32> {
        fn row<'a>(&'a self, index: usize, _: &'a mut Vec<f32>) -> &'a [f32] {
            rows::row(self, index)
        }
    }

    fn row_length(matrix: &Array2<f32>, index: usize) -> f32 {
        let row = rows::row(matrix, index);
        rows::dot(row, row).sqrt()
    }

    /// Checks each output against plain arithmetic, to within what rounding both sides can explain.
    fn check(engine: Engine, input: &Array2<f32>, weights: &Array2<f32>, int16_tolerance: f32) {
        let bias = random_matrix(1, weights.nrows(), 3);
        let residual = random_matrix(input.nrows(), weights.nrows(), 4);
        let mut out = residual.clone();
        let layer = Linear::new(weights.view(), rows::row(&bias, 0), Activation::Relu, engine);
        layer.apply(input, out.view_mut(), true, &mut LinearScratch::default());

        let plain = (input.dot(&weights.t()) + bias + residual).mapv(|value| value.max(0.0));
        let tolerance = match engine.format() {
            Format::F32 => 1e-5,
            Format::Int16 => int16_tolerance,
            Format::Int8 => 1e-2,
        };
        for ((i, j), found) in out.indexed_iter() {
            let allowed = 1e-5 + tolerance * row_length(input, i) * row_length(weights, j);
            assert!((found - plain[[i, j]]).abs() <= allowed, "{} at {i}, {j} of {:?}", engine.name(), weights.dim());
        }
    }

    #[test]
    fn every_engine_equals_plain_arithmetic_around_tile_edges() {
        let sizes = iproduct!([1, 4, 5, 6, 7], [1, 3, 5, 64, 65, 257, 513, 1025], [1, 7, 8, 9, 16, 17, 33, 63, 64, 65]);
        let two_bands = (MAX_BAND + 1, 9, 9);
        for (rows, inputs, outputs) in sizes.chain([two_bands]) {
            for engine in Engine::available(true) {
                check(engine, &random_matrix(rows, inputs, 1), &random_matrix(outputs, inputs, 2), 1e-4);
            }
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
        for engine in Engine::available(true) {
            // Equal values all round the same way, each side by up to 0.5 in 1000.
            check(engine, &matrix, &matrix, 1e-3);
        }
    }
}
