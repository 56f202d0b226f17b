//! SigLIP and SigLIP 2: one tower for pictures and one for texts, whose features can be compared by their cosine.

use ndarray::{Array2, aview1, s};

use super::block::{Block, Design, ModuleNames, Nonlinearity, first_token};
use super::tensors::{Tensors, query_scale};
use crate::error::{Error, Result};
use crate::grid::Grid;
use crate::input::{Input, InputShape};
use crate::program::{Activation, Attention, LazyWeights, Operation, Program, Value, Weights};

const NAMES: ModuleNames = ModuleNames {
    attention_norm: "layer_norm1",
    query_key_value: ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
    attention_out: "self_attn.out_proj",
    mlp_norm: "layer_norm2",
    mlp_in: "mlp.fc1",
    mlp_out: "mlp.fc2",
};

/// The keys of `config.json` that are used.
#[derive(serde::Deserialize)]
pub struct Config {
    #[serde(default)]
    vision_config: TowerConfig,
    #[serde(default)]
    text_config: TowerConfig,
}

#[derive(serde::Deserialize)]
#[serde(default)]
struct TowerConfig {
    hidden_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    layer_norm_eps: f32,
    hidden_act: String,
    /// Of the tower for pictures.
    patch_size: usize,
    /// Of the tower for texts.
    max_position_embeddings: usize,
}

/// The published files leave out all that has its default in transformers.
impl Default for TowerConfig {
    fn default() -> Self {
        Self {
            hidden_size: 768,
            num_hidden_layers: 12,
            num_attention_heads: 12,
            layer_norm_eps: 1e-6,
            hidden_act: "gelu_pytorch_tanh".into(),
            patch_size: 16,
            max_position_embeddings: 64,
        }
    }
}

impl TowerConfig {
    /// In `siglip2-base`, nearly all the error of eight bits comes from the MLPs of the last third of the blocks.
    fn block<'a, 'd>(&self, design: &'d Design, tower: &Tensors<'a>, index: usize) -> Block<'a, 'd> {
        let has_outliers = 3 * index >= 2 * self.num_hidden_layers;
        Block { design, tensors: tower.module(format_args!("encoder.layers.{index}")), has_outliers }
    }

    fn design(&self) -> Result<Design> {
        let activation = match self.hidden_act.as_str() {
            "gelu_pytorch_tanh" => Activation::TanhGelu,
            "gelu" => Activation::Gelu,
            other => {
                return Err(Error::UnsupportedVariant { variant: format!("siglip with the activation {other:?}") });
            }
        };
        Ok(Design {
            width: self.hidden_size,
            heads: self.num_attention_heads,
            epsilon: self.layer_norm_eps,
            names: NAMES,
            nonlinearity: Nonlinearity::Activation(activation),
            has_layer_scale: false,
        })
    }
}

/// A checkpoint with both towers.
pub struct Siglip<'a> {
    pub config: Config,
    pub tensors: Tensors<'a>,
}

impl<'a> Siglip<'a> {
    /// From a picture to its features.
    pub fn picture_tower(&self, picture: Grid) -> Result<Program<'a>> {
        let config = &self.config.vision_config;
        let design = config.design()?;
        let tensors = self.tensors.module("vision_model");
        let patches = picture.disjoint_patches(config.patch_size)?;
        let projection =
            tensors.sized_layer("embeddings.patch_embedding", 3 * patches.indices.ncols(), design.width)?;
        let positions = tensors.matrix("embeddings.position_embedding.weight", design.width)?;
        if positions.nrows() != patches.grid.cells() {
            return Err(Error::invalid_config("the picture's size does not give a patch for each position embedding"));
        }

        let mut program = Program::new(picture.into());
        let positions = program.push(Value::INPUT, Operation::Constant(positions));
        let mut tokens = program.add_linear(positions, Value::INPUT.gather(patches.indices), projection);
        for index in 0..config.num_hidden_layers {
            tokens = config.block(&design, &tensors, index).add(&mut program, tokens, false)?;
        }
        pool_by_attention(&mut program, tokens, design, &tensors)?;
        Ok(program)
    }

    /// From a [`text_input`](Self::text_input) to the text's features.
    pub fn text_tower(&self) -> Result<Program<'a>> {
        let config = &self.config.text_config;
        let design = config.design()?;
        let tensors = self.tensors.module("text_model");
        let mut program = Program::new(InputShape::Vectors { rows: self.text_length(), columns: design.width });
        let mut tokens = Value::INPUT;
        for index in 0..config.num_hidden_layers {
            let is_last = index + 1 == config.num_hidden_layers;
            tokens = config.block(&design, &tensors, index).add(&mut program, tokens, is_last)?;
        }
        let final_norm = tensors.layer_norm("final_layer_norm", design.width, design.epsilon)?;
        let head = tensors.sized_layer("head", design.width, self.config.vision_config.hidden_size)?;
        program.linear(first_token(tokens).normalized(final_norm), head, Activation::Identity);
        Ok(program)
    }

    /// The number of tokens that every text is cut or padded to.
    pub fn text_length(&self) -> usize {
        self.config.text_config.max_position_embeddings
    }

    /// The embeddings of a text's tokens and of their positions. Only these rows of the vocabulary are read.
    ///
    /// The features are those of the last token. Attention takes no notice of order, so that one is put first.
    pub fn text_input(&self, token_ids: &[u32]) -> Result<Input> {
        let width = self.config.text_config.hidden_size;
        let tensors = self.tensors.module("text_model.embeddings");
        let mut tokens = Array2::zeros((token_ids.len(), width));
        for (mut out, (position, &id)) in tokens.rows_mut().into_iter().zip(token_ids.iter().enumerate().rev()) {
            out += &aview1(&tensors.row("token_embedding.weight", id as usize, width)?);
            out += &aview1(&tensors.row("position_embedding.weight", position, width)?);
        }
        Ok(Input::Vectors(tokens))
    }
}

/// A learnt query, the probe, attends to the tokens. An MLP follows.
fn pool_by_attention<'a>(program: &mut Program<'a>, tokens: Value, design: Design, tower: &Tensors<'a>) -> Result<()> {
    let Design { width, heads, epsilon, .. } = design;
    let head = tower.module("head");
    let final_norm = tower.layer_norm("post_layernorm", width, epsilon)?;
    let projection = probe_key_value(&head, width, heads)?;
    let projected = program.linear(tokens.normalized(final_norm), projection, Activation::Identity);

    let window = program.shape(tokens).rows;
    let attention = Attention { heads, window, bias: None, mask: None, first_token_only: true };
    let attended = program.push(projected, Operation::Attention(attention));
    let pooled = program.linear(attended, head.sized_layer("attention.out_proj", width, width)?, Activation::Identity);

    let design = Design { names: ModuleNames { mlp_norm: "layernorm", ..NAMES }, ..design };
    Block { design: &design, tensors: head, has_outliers: false }.add_mlp(program, pooled)?;
    Ok(())
}

/// The layer that gives each token its key and value, and the probe's query: that has no weights, and is all bias.
fn probe_key_value<'a>(head: &Tensors<'a>, width: usize, heads: usize) -> Result<LazyWeights<'a>> {
    let probe = head.vector("probe", width)?;
    let mut bias = head.vector("attention.in_proj_bias", 3 * width)?;
    let matrix = head.vector("attention.in_proj_weight", 3 * width * width)?;
    let mut matrix = Array2::from_shape_vec((3 * width, width), matrix).expect("read at this size");

    let scale = query_scale(width, heads)?;
    let mut for_queries = matrix.slice_mut(s![..width, ..]);
    for (bias, product) in bias.iter_mut().zip(for_queries.dot(&aview1(&probe))) {
        *bias = (*bias + product) * scale;
    }
    for_queries.fill(0.0);
    Ok(LazyWeights::new(3 * width, width, move || Ok(Weights { matrix: matrix.clone(), bias: bias.clone() })))
}
