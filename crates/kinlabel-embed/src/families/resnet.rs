//! ResNet, with batch normalisation folded into the convolutions. The features are the mean over the last grid.

use itertools::izip;

use super::tensors::Tensors;
use crate::error::{Error, Result};
use crate::grid::{FeatureMap, Grid};
use crate::program::{Activation, LazyWeights, Operand, Operation, Program, Value};

/// PyTorch's default, which transformers keeps.
const BATCH_NORM_EPSILON: f32 = 1e-5;
/// The first layer of every ResNet.
const STEM: Kernel = Kernel { size: 7, stride: 2 };
/// The max pooling after it.
const STEM_POOLING: Kernel = Kernel { size: 3, stride: 2 };

/// The keys of `config.json` that are used.
#[derive(serde::Deserialize)]
pub struct Config {
    depths: Vec<usize>,
    layer_type: Option<BlockType>,
    #[serde(default)]
    downsample_in_first_stage: bool,
    #[serde(default)]
    downsample_in_bottleneck: bool,
}

#[derive(Clone, Copy, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
enum BlockType {
    Basic,
    Bottleneck,
}

/// The geometry of a convolution or a pooling. The grid is always padded by half the size.
#[derive(Clone, Copy)]
struct Kernel {
    size: usize,
    stride: usize,
}

pub fn describe<'a>(config: &Config, tensors: &Tensors<'a>, picture: Grid) -> Result<Program<'a>> {
    let mut program = Program::new(picture.into());
    let mut map = FeatureMap { value: Value::INPUT, grid: picture };
    let stem = Convolution { kernel: STEM, residual: None, activation: Activation::Relu };
    map = stem.add(&mut program, map, &tensors.module("embedder.embedder"))?;

    // Padding with zeros is harmless here: nothing is negative after a ReLU.
    let (patches, grid) = STEM_POOLING.patches_of(map);
    map = FeatureMap { value: program.push(patches, Operation::MaxPool), grid };

    for (stage, &depth) in config.depths.iter().enumerate() {
        let stage_downsamples = stage > 0 || config.downsample_in_first_stage;
        for index in 0..depth {
            let stride = if index == 0 && stage_downsamples { 2 } else { 1 };
            let block = tensors.module(format_args!("encoder.stages.{stage}.layers.{index}"));
            map = add_block(&mut program, config, map, stride, &block)?;
        }
    }
    program.push(map.value, Operation::Mean);
    Ok(program)
}

/// `relu(shortcut(input) + convolutions(input))`.
fn add_block<'a>(
    program: &mut Program<'a>,
    config: &Config,
    input: FeatureMap,
    stride: usize,
    tensors: &Tensors<'a>,
) -> Result<FeatureMap> {
    let mut shortcut = input;
    if stride > 1 || tensors.has("shortcut.convolution.weight") {
        let kernel = Kernel { size: 1, stride };
        let projection = Convolution { kernel, residual: None, activation: Activation::Identity };
        shortcut = projection.add(program, input, &tensors.module("shortcut"))?;
    }

    let kernels = block_kernels(config, stride);
    let mut map = input;
    for (index, &kernel) in kernels.iter().enumerate() {
        let residual = if index + 1 == kernels.len() { Some(shortcut.value) } else { None };
        let convolution = Convolution { kernel, residual, activation: Activation::Relu };
        map = convolution.add(program, map, &tensors.module(format_args!("layer.{index}")))?;
    }
    Ok(map)
}

/// The convolutions of a block, one of which has the block's `stride`.
fn block_kernels(config: &Config, stride: usize) -> Vec<Kernel> {
    let strided = |size| Kernel { size, stride };
    let plain = |size| Kernel { size, stride: 1 };
    match config.layer_type.unwrap_or(BlockType::Bottleneck) {
        BlockType::Basic => vec![strided(3), plain(3)],
        BlockType::Bottleneck if config.downsample_in_bottleneck => vec![strided(1), plain(3), plain(1)],
        BlockType::Bottleneck => vec![plain(1), strided(3), plain(1)],
    }
}

impl Kernel {
    /// The operand with a row for each place of the kernel on `map`, and the grid of those places.
    fn patches_of(self, map: FeatureMap) -> (Operand, Grid) {
        if self.size == 1 && self.stride == 1 {
            return (map.value.into(), map.grid);
        }
        let patches = map.grid.patches(self.size, self.stride, self.size / 2);
        (map.value.gather(patches.indices), patches.grid)
    }
}

/// `activation(batch_norm(convolution(input)) + residual)`.
struct Convolution {
    kernel: Kernel,
    residual: Option<Value>,
    activation: Activation,
}

impl Convolution {
    fn add<'a>(self, program: &mut Program<'a>, input: FeatureMap, tensors: &Tensors<'a>) -> Result<FeatureMap> {
        let Self { kernel, residual, activation } = self;
        let channels = program.shape(input.value).columns;
        let weights = tensors.layer("convolution", kernel.size * kernel.size * channels)?;
        if let Some(residual) = residual
            && program.shape(residual).columns != weights.outputs()
        {
            return Err(Error::invalid_config("a block's shortcut does not match its last layer"));
        }
        let weights = fold_batch_norm(weights, &tensors.module("normalization"))?;
        let (patches, grid) = kernel.patches_of(input);
        let value = program.push(patches, Operation::Linear { weights, residual, activation });
        Ok(FeatureMap { value, grid })
    }
}

/// Batch normalisation is `(x - mean) / sqrt(variance + epsilon) * gamma + beta`: a scale and a shift of each output.
fn fold_batch_norm<'a>(weights: LazyWeights<'a>, norm: &Tensors) -> Result<LazyWeights<'a>> {
    let outputs = weights.outputs();
    let gamma = norm.vector("weight", outputs)?;
    let beta = norm.vector("bias", outputs)?;
    let mean = norm.vector("running_mean", outputs)?;
    let variance = norm.vector("running_var", outputs)?;

    let scale: Vec<f32> =
        izip!(gamma, variance).map(|(gamma, variance)| gamma / (variance + BATCH_NORM_EPSILON).sqrt()).collect();
    let shift = izip!(beta, mean, &scale).map(|(beta, mean, scale)| beta - mean * scale).collect();
    Ok(weights.scaled_and_shifted(scale, shift))
}
