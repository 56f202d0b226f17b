//! ViT, and DINOv2, which adds layer scale and may use SwiGLU. The features are the class token.

use ndarray::{Array2, Axis, array, aview1, s};

use super::bicubic;
use super::tensors::Tensors;
use crate::error::{Error, Result};
use crate::grid::Grid;
use crate::program::{Activation, Attention, LayerNorm, LazyWeights, Operand, Operation, PADDING, Program, Value};

// The defaults of `layer_norm_eps` in transformers.
const VIT_EPSILON: f32 = 1e-12;
const DINOV2_EPSILON: f32 = 1e-6;

#[derive(Clone, Copy, PartialEq)]
pub enum Variant {
    Vit,
    Dinov2,
}

/// The keys of `config.json` that are used.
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

pub fn describe<'a>(variant: Variant, config: &Config, tensors: &Tensors<'a>, picture: Grid) -> Result<Program<'a>> {
    let default_epsilon = if variant == Variant::Dinov2 { DINOV2_EPSILON } else { VIT_EPSILON };
    let epsilon = config.layer_norm_eps.unwrap_or(default_epsilon);

    let mut program = Program::new(picture.into());
    let mut tokens = embed_patches(&mut program, config, &tensors.module("embeddings"), picture)?;
    for index in 0..config.num_hidden_layers {
        let block = Block { variant, config, epsilon, tensors: tensors.module(format_args!("encoder.layer.{index}")) };
        // Nothing reads the last block's patch tokens, so they are not computed.
        let class_token_only = index + 1 == config.num_hidden_layers;
        tokens = block.add_attention(&mut program, tokens, class_token_only)?;
        tokens = block.add_mlp(&mut program, tokens)?;
    }
    let final_norm = tensors.layer_norm("layernorm", config.hidden_size, epsilon)?;
    program.push(class_token(tokens).normalized(final_norm), Operation::Copy);
    Ok(program)
}

fn class_token(tokens: Value) -> Operand {
    tokens.gather(array![[0]])
}

/// The class token and a token for each patch, with their position embeddings added.
fn embed_patches<'a>(
    program: &mut Program<'a>,
    config: &Config,
    tensors: &Tensors<'a>,
    picture: Grid,
) -> Result<Value> {
    let width = config.hidden_size;
    let patches = picture.disjoint_patches(config.patch_size)?;
    let patch_pixels = patches.indices.ncols();
    let projection = tensors.sized_layer("patch_embeddings.projection", 3 * patch_pixels, width)?;

    let stored = tensors.matrix("position_embeddings", width)?;
    let stored_side = (stored.nrows() - 1).isqrt();
    if stored_side == 0 || stored_side * stored_side + 1 != stored.nrows() {
        return Err(Error::invalid_config("the position embeddings are not a square and a class token"));
    }
    let patch_positions = bicubic::resize(stored.slice(s![1.., ..]), stored_side, patches.grid);

    // The class token goes through the projection as a patch of zeros, so its position takes the bias off again.
    let learnt_token = tensors.vector("cls_token", width)?;
    let bias = projection.read()?.bias;
    let class_position = &stored.row(0) + &aview1(&learnt_token) - aview1(&bias);

    let mut positions = class_position.insert_axis(Axis(0));
    positions.append(Axis(0), patch_positions.view()).expect("equal widths");
    let mut indices = Array2::from_elem((1, patch_pixels), PADDING);
    indices.append(Axis(0), patches.indices.view()).expect("equal widths");

    let positions = program.push(Value::INPUT, Operation::Constant(positions));
    Ok(program.add_linear(positions, Value::INPUT.gather(indices), projection))
}

/// One transformer block.
struct Block<'a, 'c> {
    variant: Variant,
    config: &'c Config,
    epsilon: f32,
    tensors: Tensors<'a>,
}

/// The names of a block's modules, where they differ between checkpoints.
struct ModuleNames {
    attention_norm: &'static str,
    mlp_norm: &'static str,
    mlp_in: &'static str,
    mlp_out: &'static str,
}

impl<'a> Block<'a, '_> {
    /// `tokens + attention(norm(tokens))`.
    fn add_attention(&self, program: &mut Program<'a>, tokens: Value, class_token_only: bool) -> Result<Value> {
        let width = self.config.hidden_size;
        let heads = self.config.num_attention_heads;
        let projection = self.tensors.module("attention.attention").query_key_value(width, heads)?;
        let norm = self.norm(self.names().attention_norm)?;
        let projected = program.linear(tokens.normalized(norm), projection, Activation::Identity);

        let window = program.shape(tokens).rows;
        let attention = Attention { heads, window, bias: None, mask: None, first_token_only: class_token_only };
        let attended = program.push(projected, Operation::Attention(attention));

        let residual = if class_token_only { program.push(class_token(tokens), Operation::Copy) } else { tokens };
        let output = self.output_layer("attention.output.dense", width, "layer_scale1.lambda1")?;
        Ok(program.add_linear(residual, attended, output))
    }

    /// `tokens + mlp(norm(tokens))`.
    fn add_mlp(&self, program: &mut Program<'a>, tokens: Value) -> Result<Value> {
        let names = self.names();
        let normalized = tokens.normalized(self.norm(names.mlp_norm)?);
        let input_layer = self.tensors.layer(names.mlp_in, self.config.hidden_size)?;
        let hidden = if self.uses_swiglu() {
            let halves = program.linear(normalized, input_layer, Activation::Identity);
            program.push(halves, Operation::SwiGlu)
        } else {
            program.linear(normalized, input_layer, Activation::Gelu)
        };
        let output = self.output_layer(names.mlp_out, program.shape(hidden).columns, "layer_scale2.lambda1")?;
        Ok(program.add_linear(tokens, hidden, output))
    }

    /// The layer that ends a residual branch, with DINOv2's layer scale folded in.
    fn output_layer(&self, name: &str, inputs: usize, layer_scale: &str) -> Result<LazyWeights<'a>> {
        let width = self.config.hidden_size;
        let weights = self.tensors.sized_layer(name, inputs, width)?;
        match self.variant {
            Variant::Vit => Ok(weights),
            Variant::Dinov2 => Ok(weights.scaled(self.tensors.vector(layer_scale, width)?)),
        }
    }

    fn norm(&self, name: &str) -> Result<LayerNorm> {
        self.tensors.layer_norm(name, self.config.hidden_size, self.epsilon)
    }

    fn uses_swiglu(&self) -> bool {
        self.variant == Variant::Dinov2 && self.config.use_swiglu_ffn
    }

    fn names(&self) -> ModuleNames {
        match self.variant {
            Variant::Vit => ModuleNames {
                attention_norm: "layernorm_before",
                mlp_norm: "layernorm_after",
                mlp_in: "intermediate.dense",
                mlp_out: "output.dense",
            },
            Variant::Dinov2 => ModuleNames {
                attention_norm: "norm1",
                mlp_norm: "norm2",
                mlp_in: if self.uses_swiglu() { "mlp.weights_in" } else { "mlp.fc1" },
                mlp_out: if self.uses_swiglu() { "mlp.weights_out" } else { "mlp.fc2" },
            },
        }
    }
}
