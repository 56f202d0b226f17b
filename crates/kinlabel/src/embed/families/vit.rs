//! ViT and DINOv2, which adds layer scale and resizes its position embeddings. The features are the class token.

use ndarray::{Array2, ArrayView2, Axis, array, aview1, s};

use super::Family;
use crate::Result;
use crate::embed::program::{Activation, Grid, Operation, PADDING, Program, Value};
use crate::embed::tensors::Tensors;
use crate::error::require;

#[derive(serde::Deserialize)]
pub struct Config {
    hidden_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    patch_size: usize,
    layer_norm_eps: Option<f32>,
    #[serde(default)]
    use_swiglu_ffn: bool,
}

pub fn describe<'a>(family: Family, config: &Config, tensors: &Tensors<'a>, picture: Grid) -> Result<Program<'a>> {
    let (width, heads, dino) = (config.hidden_size, config.num_attention_heads, family == Family::Dinov2);
    let epsilon = config.layer_norm_eps.unwrap_or(if dino { 1e-6 } else { 1e-12 });
    let [first_norm, second_norm, expand, contract] = match (dino, config.use_swiglu_ffn) {
        (true, false) => ["norm1", "norm2", "mlp.fc1", "mlp.fc2"],
        (true, true) => ["norm1", "norm2", "mlp.weights_in", "mlp.weights_out"],
        (false, _) => ["layernorm_before", "layernorm_after", "intermediate.dense", "output.dense"],
    };
    let mut program = Program::new(picture);
    let mut tokens = embed_patches(&mut program, config, &tensors.within("embeddings"), picture)?;
    let window = program.shape(tokens).0;
    for index in 0..config.num_hidden_layers {
        let layer = tensors.within(format_args!("encoder.layer.{index}"));
        let branch_end = |name: &str, inputs: usize, scale: &str| -> Result<_> {
            let weights = layer.layer_to(name, inputs, width)?;
            Ok(if dino { weights.then(layer.vector(scale, width)?, vec![0.0; width]) } else { weights })
        };
        let inputs = layer.within("attention.attention").attention_inputs(width, heads)?;
        let inputs =
            program.linear(tokens.normed(layer.norm(first_norm, width, epsilon)?), inputs, Activation::Identity);
        let attended = program.push(inputs, Operation::Attention { heads, window, bias: None, mask: None });
        if index + 1 == config.num_hidden_layers {
            program.keep_first_query();
            tokens = program.push(tokens.pick(array![[0]]), Operation::Copy);
        }
        tokens =
            program.linear_onto(tokens, attended, branch_end("attention.output.dense", width, "layer_scale1.lambda1")?);

        let (normed, expand) = (tokens.normed(layer.norm(second_norm, width, epsilon)?), layer.layer(expand, width)?);
        let hidden = if config.use_swiglu_ffn {
            let halves = program.linear(normed, expand, Activation::Identity);
            program.push(halves, Operation::Gate)
        } else {
            program.linear(normed, expand, Activation::Gelu)
        };
        tokens =
            program.linear_onto(tokens, hidden, branch_end(contract, program.shape(hidden).1, "layer_scale2.lambda1")?);
    }
    program.push(tokens.pick(array![[0]]).normed(tensors.norm("layernorm", width, epsilon)?), Operation::Copy);
    Ok(program)
}

fn embed_patches<'a>(
    program: &mut Program<'a>,
    config: &Config,
    tensors: &Tensors<'a>,
    picture: Grid,
) -> Result<Value> {
    let (width, patch) = (config.hidden_size, config.patch_size);
    super::check_patch(patch, picture)?;
    let projection = tensors.layer_to("patch_embeddings.projection", 3 * patch * patch, width)?;
    let (patches, grid) = picture.patches(patch, patch, 0);
    let stored = tensors.matrix("position_embeddings", width)?;
    let side = (stored.nrows() - 1).isqrt();
    require!(
        side > 0 && side * side + 1 == stored.nrows(),
        "the position embeddings are not a square and a class token"
    );

    // The class token rides along as a patch of zeros, so its position takes the layer's bias off again.
    let class_token = &stored.row(0) + &aview1(&tensors.vector("cls_token", width)?) - aview1(&(projection.load)()?.1);
    let mut positions = class_token.insert_axis(Axis(0));
    positions.append(Axis(0), resized(stored.slice(s![1.., ..]), side, grid).view()).expect("equal widths");
    let mut picks = Array2::from_elem((1, patch * patch), PADDING);
    picks.append(Axis(0), patches.view()).expect("equal widths");
    let positions = program.push(Program::PIXELS, Operation::Constant(positions));
    Ok(program.linear_onto(positions, Program::PIXELS.pick(picks), projection))
}

/// PyTorch's bicubic resize: a = -0.75, no antialiasing, corners not aligned, borders clamped.
fn resized(square: ArrayView2<f32>, side: usize, grid: Grid) -> Array2<f32> {
    let taps = |index: usize, size: usize| {
        let centre = (index as f32 + 0.5) * side as f32 / size as f32 - 0.5;
        [-1.0, 0.0, 1.0, 2.0].map(|offset| {
            let tap = centre.floor() + offset;
            let x = (tap - centre).abs();
            let weight =
                if x <= 1.0 { (1.25 * x - 2.25) * x * x + 1.0 } else { -0.75 * (((x - 5.0) * x + 8.0) * x - 4.0) };
            ((tap as usize).min(side - 1), weight)
        })
    };
    let mut out = Array2::zeros((grid.cells(), square.ncols()));
    for (cell, mut row) in out.rows_mut().into_iter().enumerate() {
        let (down, across) = (taps(cell / grid.width, grid.height), taps(cell % grid.width, grid.width));
        for ((y, vertical), (x, horizontal)) in itertools::iproduct!(down, across) {
            row.scaled_add(vertical * horizontal, &square.row(y * side + x));
        }
    }
    out
}
