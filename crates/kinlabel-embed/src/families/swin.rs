//! Swin: attention within shifted windows, on a grid that halves from stage to stage. The features are the mean token.

use ndarray::Array2;

use super::tensors::Tensors;
use super::windows::Windows;
use crate::error::{Error, Result};
use crate::grid::{FeatureMap, Grid};
use crate::program::{Activation, Attention, Operation, Program, Value};

/// PyTorch's default, which the norms of the patch embedding and of patch merging use whatever the config says.
const DEFAULT_EPSILON: f32 = 1e-5;

/// The keys of `config.json` that are used.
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

pub fn describe<'a>(config: &Config, tensors: &Tensors<'a>, picture: Grid) -> Result<Program<'a>> {
    if config.use_absolute_embeddings {
        return Err(Error::UnsupportedVariant { variant: "Swin with absolute position embeddings".into() });
    }
    if config.depths.len() != config.num_heads.len() {
        return Err(Error::invalid_config("depths and num_heads differ in length"));
    }
    let epsilon = config.layer_norm_eps.unwrap_or(DEFAULT_EPSILON);
    let size = config.window_size;

    let mut program = Program::new(picture.into());
    let mut map = embed_patches(&mut program, config, &tensors.module("embeddings"), picture)?;
    for (stage, (&depth, &heads)) in config.depths.iter().zip(&config.num_heads).enumerate() {
        if !(1..=map.grid.short_side()).contains(&size) {
            return Err(Error::invalid_config(format!("windows of {size} do not fit stage {stage}")));
        }
        let tensors = tensors.module(format_args!("encoder.layers.{stage}"));
        for index in 0..depth {
            // Every other block shifts its windows, unless one window spans the grid.
            let is_shifted = index % 2 == 1 && map.grid.short_side() > size;
            let windows = Windows { grid: map.grid, size, shift: if is_shifted { size / 2 } else { 0 } };
            let block = Block { windows, heads, epsilon, tensors: tensors.module(format_args!("blocks.{index}")) };
            map.value = block.add_attention(&mut program, map.value)?;
            map.value = block.add_mlp(&mut program, map.value)?;
        }
        if stage + 1 < config.depths.len() {
            map = merge_patches(&mut program, map, &tensors.module("downsample"))?;
        }
    }
    let final_norm = tensors.layer_norm("layernorm", program.shape(map.value).columns, epsilon)?;
    let normalized = program.push(map.value.normalized(final_norm), Operation::Copy);
    program.push(normalized, Operation::Mean);
    Ok(program)
}

fn embed_patches<'a>(
    program: &mut Program<'a>,
    config: &Config,
    tensors: &Tensors<'a>,
    picture: Grid,
) -> Result<FeatureMap> {
    let patches = picture.disjoint_patches(config.patch_size)?;
    if !picture.height.is_multiple_of(config.patch_size) || !picture.width.is_multiple_of(config.patch_size) {
        return Err(Error::invalid_config("patches do not fill the image"));
    }
    let width = config.embed_dim;
    let projection = tensors.sized_layer("patch_embeddings.projection", 3 * patches.indices.ncols(), width)?;
    let projected = program.linear(Value::INPUT.gather(patches.indices), projection, Activation::Identity);
    let norm = tensors.layer_norm("norm", width, DEFAULT_EPSILON)?;
    let value = program.push(projected.normalized(norm), Operation::Copy);
    Ok(FeatureMap { value, grid: patches.grid })
}

/// Makes one token, twice as wide, of each square of four.
fn merge_patches<'a>(program: &mut Program<'a>, map: FeatureMap, tensors: &Tensors<'a>) -> Result<FeatureMap> {
    /// The `(y, x)` of a square's tokens, in the order in which the weights expect them.
    const CORNERS: [(usize, usize); 4] = [(0, 0), (1, 0), (0, 1), (1, 1)];

    let grid = Grid { height: map.grid.height.div_ceil(2), width: map.grid.width.div_ceil(2) };
    let squares = Array2::from_shape_fn((grid.cells(), CORNERS.len()), |(cell, corner)| {
        let (y, x) = grid.position(cell);
        let (down, right) = CORNERS[corner];
        map.grid.cell(2 * y + down, 2 * x + right)
    });
    let width = program.shape(map.value).columns;
    let norm = tensors.layer_norm("norm", 4 * width, DEFAULT_EPSILON)?;
    let reduction = tensors.sized_layer("reduction", 4 * width, 2 * width)?;
    let value = program.linear(map.value.gather(squares).normalized(norm), reduction, Activation::Identity);
    Ok(FeatureMap { value, grid })
}

/// One transformer block.
struct Block<'a> {
    windows: Windows,
    heads: usize,
    epsilon: f32,
    tensors: Tensors<'a>,
}

impl<'a> Block<'a> {
    /// `tokens + attention(norm(tokens))`, with the attention in window order.
    fn add_attention(&self, program: &mut Program<'a>, tokens: Value) -> Result<Value> {
        let Self { windows, heads, epsilon, .. } = *self;
        let width = program.shape(tokens).columns;
        let module = self.tensors.module("attention.self");

        let norm = self.tensors.layer_norm("layernorm_before", width, epsilon)?;
        let partitioned = tokens.gather(windows.partition()).normalized(norm);
        let projection = module.query_key_value(["query", "key", "value"], width, heads)?;
        let projected = program.linear(partitioned, projection, Activation::Identity);

        let table = module.vector("relative_position_bias_table", windows.offsets().cells() * heads)?;
        let attention = Attention {
            heads,
            window: windows.area(),
            bias: Some(windows.relative_position_bias(&table, heads)),
            mask: windows.mask(),
            first_token_only: false,
        };
        let attended = program.push(projected, Operation::Attention(attention));

        let output = self.tensors.sized_layer("attention.output.dense", width, width)?;
        Ok(program.add_linear(tokens, attended.gather(windows.reverse()), output))
    }

    /// `tokens + mlp(norm(tokens))`.
    fn add_mlp(&self, program: &mut Program<'a>, tokens: Value) -> Result<Value> {
        let width = program.shape(tokens).columns;
        let norm = self.tensors.layer_norm("layernorm_after", width, self.epsilon)?;
        let input_layer = self.tensors.layer("intermediate.dense", width)?;
        let hidden = program.linear(tokens.normalized(norm), input_layer, Activation::Gelu);
        let output = self.tensors.sized_layer("output.dense", program.shape(hidden).columns, width)?;
        Ok(program.add_linear(tokens, hidden, output))
    }
}
