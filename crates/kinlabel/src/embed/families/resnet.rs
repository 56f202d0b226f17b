//! ResNet, with batch normalisation folded into the convolutions. The features are the mean over the last grid.

use crate::Result;
use crate::embed::program::{Activation, Grid, Operation, Program, Read, Value};
use crate::embed::tensors::Tensors;
use crate::error::require;

#[derive(serde::Deserialize)]
pub struct Config {
    depths: Vec<usize>,
    layer_type: Option<Block>,
    #[serde(default)]
    downsample_in_first_stage: bool,
    #[serde(default)]
    downsample_in_bottleneck: bool,
}

#[derive(serde::Deserialize)]
#[serde(rename_all = "lowercase")]
enum Block {
    Basic,
    Bottleneck,
}

type Map = (Value, Grid);

pub fn describe<'a>(config: &Config, tensors: &Tensors<'a>, picture: Grid) -> Result<Program<'a>> {
    let mut program = Program::new(picture);
    let stem = Convolution { kernel: 7, stride: 2, residual: None, activation: Activation::Relu };
    let (stem, grid) = stem.apply(&mut program, (Program::PIXELS, picture), &tensors.within("embedder.embedder"))?;
    // Padding with zeros is harmless here: nothing is negative after a ReLU.
    let (patches, grid) = grid.patches(3, 2, 1);
    let mut map = (program.push(stem.pick(patches), Operation::MaxPool), grid);

    for (stage, &depth) in config.depths.iter().enumerate() {
        for index in 0..depth {
            let block = tensors.within(format_args!("encoder.stages.{stage}.layers.{index}"));
            let stride = if index == 0 && (stage > 0 || config.downsample_in_first_stage) { 2 } else { 1 };
            let mut shortcut = map;
            if stride > 1 || block.has("shortcut.convolution.weight") {
                let projection = Convolution { kernel: 1, stride, residual: None, activation: Activation::Identity };
                shortcut = projection.apply(&mut program, map, &block.within("shortcut"))?;
            }
            let layers: &[_] = match (&config.layer_type, config.downsample_in_bottleneck) {
                (Some(Block::Basic), _) => &[(3, stride), (3, 1)],
                (_, false) => &[(1, 1), (3, stride), (1, 1)],
                (_, true) => &[(1, stride), (3, 1), (1, 1)],
            };
            for (number, &(kernel, stride)) in layers.iter().enumerate() {
                let residual = (number + 1 == layers.len()).then_some(shortcut.0);
                let layer = Convolution { kernel, stride, residual, activation: Activation::Relu };
                map = layer.apply(&mut program, map, &block.within(format_args!("layer.{number}")))?;
            }
        }
    }
    program.push(map.0, Operation::Mean);
    Ok(program)
}

struct Convolution {
    kernel: usize,
    stride: usize,
    residual: Option<Value>,
    activation: Activation,
}

impl Convolution {
    fn apply<'a>(self, program: &mut Program<'a>, (input, grid): Map, tensors: &Tensors<'a>) -> Result<Map> {
        let Self { kernel, stride, residual, activation } = self;
        let weights = tensors.layer("convolution", kernel * kernel * program.shape(input).1)?;
        let fits = residual.is_none_or(|residual| program.shape(residual).1 == weights.outputs);
        require!(fits, "a block's shortcut does not match its last layer");
        let statistic = |name| tensors.within("normalization").vector(name, weights.outputs);
        let [mean, variance, gain, bias] = ["running_mean", "running_var", "weight", "bias"].map(statistic);
        let scale: Vec<f32> =
            gain?.iter().zip(variance?).map(|(gain, variance)| gain / (variance + 1e-5).sqrt()).collect();
        let shift = itertools::izip!(bias?, mean?, &scale).map(|(bias, mean, scale)| bias - mean * scale).collect();
        let (patches, grid) = grid.patches(kernel, stride, kernel / 2);
        let input = if kernel == 1 && stride == 1 { Read::from(input) } else { input.pick(patches) };
        Ok((program.push(input, Operation::Linear { weights: weights.then(scale, shift), residual, activation }), grid))
    }
}
