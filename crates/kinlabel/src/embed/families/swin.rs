//! Swin: attention within shifted windows, on a grid that halves from stage to stage. The features are the mean token.

use ndarray::{Array2, Array3};

use crate::Result;
use crate::embed::program::{Activation, Grid, Operation, PADDING, Program, Value};
use crate::embed::tensors::Tensors;
use crate::error::require;

#[derive(serde::Deserialize)]
pub struct Config {
    embed_dim: usize,
    depths: Vec<usize>,
    num_heads: Vec<usize>,
    window_size: usize,
    patch_size: usize,
    layer_norm_eps: Option<f32>,
    #[serde(default)]
    use_absolute_embeddings: bool,
}

/// PyTorch's default, which the norms outside the blocks use whatever the config says.
const EPSILON: f32 = 1e-5;

pub fn describe<'a>(config: &Config, tensors: &Tensors<'a>, picture: Grid) -> Result<Program<'a>> {
    let (patch, mut width, epsilon) = (config.patch_size, config.embed_dim, config.layer_norm_eps.unwrap_or(EPSILON));
    super::check_patch(patch, picture)?;
    require!(
        picture.height.is_multiple_of(patch) && picture.width.is_multiple_of(patch),
        "patches do not fill the image"
    );
    require!(config.depths.len() == config.num_heads.len(), "config.json has unequal depths and num_heads");
    let mut program = Program::new(picture);
    let (patches, mut grid) = picture.patches(patch, patch, 0);
    let projection = tensors.layer_to("embeddings.patch_embeddings.projection", 3 * patch * patch, width)?;
    let mut tokens = program.linear(Program::PIXELS.pick(patches), projection, Activation::Identity);
    tokens = program.push(tokens.normed(tensors.norm("embeddings.norm", width, EPSILON)?), Operation::Copy);
    require!(!config.use_absolute_embeddings, "Swin with absolute position embeddings is not supported");

    for (index, (&depth, &heads)) in config.depths.iter().zip(&config.num_heads).enumerate() {
        let (stage, side) = (tensors.within(format_args!("encoder.layers.{index}")), grid.height.min(grid.width));
        require!(
            (1..=side).contains(&config.window_size),
            "windows of {} do not fit stage {index}",
            config.window_size
        );
        for number in 0..depth {
            let shift = if number % 2 == 1 && side > config.window_size { config.window_size / 2 } else { 0 };
            let windows = Windows { grid, size: config.window_size, shift };
            tokens =
                block(&mut program, tokens, &stage.within(format_args!("blocks.{number}")), windows, heads, epsilon)?;
        }
        if index + 1 < config.depths.len() {
            let half = Grid { height: grid.height.div_ceil(2), width: grid.width.div_ceil(2) };
            let corner =
                |(cell, corner)| grid.at(cell / half.width * 2 + corner % 2, cell % half.width * 2 + corner / 2);
            let merged = tokens.pick(Array2::from_shape_fn((half.cells(), 4), corner));
            let merged = merged.normed(stage.norm("downsample.norm", 4 * width, EPSILON)?);
            let reduction = stage.layer_to("downsample.reduction", 4 * width, 2 * width)?;
            (tokens, grid, width) = (program.linear(merged, reduction, Activation::Identity), half, 2 * width);
        }
    }
    let normed = program.push(tokens.normed(tensors.norm("layernorm", width, epsilon)?), Operation::Copy);
    program.push(normed, Operation::Mean);
    Ok(program)
}

fn block<'a>(
    program: &mut Program<'a>,
    tokens: Value,
    block: &Tensors<'a>,
    windows: Windows,
    heads: usize,
    epsilon: f32,
) -> Result<Value> {
    let (width, size, attention) = (program.shape(tokens).1, windows.size, block.within("attention.self"));
    let (window, span) = (size * size, 2 * size - 1);
    let (into_windows, back) = windows.order();
    let normed = tokens.pick(into_windows).normed(block.norm("layernorm_before", width, epsilon)?);
    let inputs = program.linear(normed, attention.attention_inputs(width, heads)?, Activation::Identity);
    let table = attention.vector("relative_position_bias_table", span * span * heads)?;
    let offset = |a: usize, b: usize| (a / size + size - 1 - b / size) * span + a % size + size - 1 - b % size;
    let bias = Some(Array3::from_shape_fn((heads, window, window), |(head, a, b)| table[offset(a, b) * heads + head]));
    let attended = program.push(inputs, Operation::Attention { heads, window, bias, mask: windows.mask() });
    let tokens =
        program.linear_onto(tokens, attended.pick(back), block.layer_to("attention.output.dense", width, width)?);

    let normed = tokens.normed(block.norm("layernorm_after", width, epsilon)?);
    let hidden = program.linear(normed, block.layer("intermediate.dense", width)?, Activation::Gelu);
    Ok(program.linear_onto(tokens, hidden, block.layer_to("output.dense", program.shape(hidden).1, width)?))
}

/// A grid padded to whole windows, then rolled up and to the left by `shift`.
#[derive(Clone, Copy)]
struct Windows {
    grid: Grid,
    size: usize,
    shift: usize,
}

impl Windows {
    fn padded(self) -> Grid {
        Grid {
            height: self.grid.height.next_multiple_of(self.size),
            width: self.grid.width.next_multiple_of(self.size),
        }
    }

    /// Where a token comes from, before wrapping around.
    fn source(self, token: usize) -> (usize, usize) {
        let (window, cell) = (token / self.size.pow(2), token % self.size.pow(2));
        let across = self.padded().width / self.size;
        (
            window / across * self.size + cell / self.size + self.shift,
            window % across * self.size + cell % self.size + self.shift,
        )
    }

    /// The picks that put the tokens window by window, and those that put them back.
    fn order(self) -> (Array2<u32>, Array2<u32>) {
        let padded = self.padded();
        let forward = Array2::from_shape_fn((padded.cells(), 1), |(token, _)| {
            let (y, x) = self.source(token);
            self.grid.at(y % padded.height, x % padded.width)
        });
        let mut back = Array2::zeros((self.grid.cells(), 1));
        (0u32..)
            .zip(&forward)
            .filter(|(_, cell)| **cell != PADDING)
            .for_each(|(token, &cell)| back[[cell as usize, 0]] = token);
        (forward, back)
    }

    /// Keeps tokens that wrapped around apart from those that did not.
    fn mask(self) -> Option<Array3<f32>> {
        let (padded, window) = (self.padded(), self.size.pow(2));
        let wrapped = |token| (self.source(token).0 >= padded.height, self.source(token).1 >= padded.width);
        let penalty = |(w, a, b)| if wrapped(w * window + a) == wrapped(w * window + b) { 0.0 } else { -100.0 };
        (self.shift > 0).then(|| Array3::from_shape_fn((padded.cells() / window, window, window), penalty))
    }
}
