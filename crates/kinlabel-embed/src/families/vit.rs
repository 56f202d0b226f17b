//! ViT, and DINOv2, which adds layer scale and may have SwiGLU or registers. The features are the class token.

use ndarray::{Array2, Axis, aview1, concatenate, s};

use super::bicubic::{self, Filter};
use super::block::{Block, Design, ModuleNames, Nonlinearity, first_token};
use super::tensors::Tensors;
use crate::error::{Error, Result};
use crate::grid::Grid;
use crate::program::{Activation, LayerNorm, Operation, PADDING, Program, Value};

// The defaults of `layer_norm_eps` and `num_register_tokens` in transformers.
const VIT_EPSILON: f32 = 1e-12;
const DINOV2_EPSILON: f32 = 1e-6;
const REGISTERS: usize = 4;

const VIT_NAMES: ModuleNames = ModuleNames {
    attention_norm: "layernorm_before",
    query_key_value: ["attention.attention.query", "attention.attention.key", "attention.attention.value"],
    attention_out: "attention.output.dense",
    mlp_norm: "layernorm_after",
    mlp_in: "intermediate.dense",
    mlp_out: "output.dense",
};
const DINOV2_NAMES: ModuleNames =
    ModuleNames { attention_norm: "norm1", mlp_norm: "norm2", mlp_in: "mlp.fc1", mlp_out: "mlp.fc2", ..VIT_NAMES };
const SWIGLU_NAMES: ModuleNames = ModuleNames { mlp_in: "mlp.weights_in", mlp_out: "mlp.weights_out", ..DINOV2_NAMES };

#[derive(Clone, Copy, PartialEq)]
pub enum Variant {
    Vit,
    Dinov2,
    Dinov2WithRegisters,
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
    num_register_tokens: Option<usize>,
}

/// A checkpoint of one of the variants.
pub struct Vit<'a> {
    pub variant: Variant,
    pub config: Config,
    pub tensors: Tensors<'a>,
}

impl<'a> Vit<'a> {
    /// From a picture to its class token.
    pub fn features(&self, picture: Grid) -> Result<Program<'a>> {
        let layers = self.config.num_hidden_layers;
        let mut program = Program::new(picture.into());
        let mut tokens = self.embed_patches(&mut program, picture)?;
        for index in 0..layers {
            // Nothing reads the last block's patch tokens.
            tokens = self.add_block(&mut program, index, tokens, index + 1 == layers)?;
        }
        program.push(first_token(tokens).normalized(self.final_norm()?), Operation::Copy);
        Ok(program)
    }

    /// From a picture to the token of each of its patches, row by row.
    ///
    /// They are taken after two thirds of the blocks. Later tokens say more of the whole picture, and less of their place.
    pub fn patches(&self, picture: Grid) -> Result<Program<'a>> {
        let mut program = Program::new(picture.into());
        let mut tokens = self.embed_patches(&mut program, picture)?;
        for index in 0..(2 * self.config.num_hidden_layers).div_ceil(3) {
            tokens = self.add_block(&mut program, index, tokens, false)?;
        }
        let patches = picture.disjoint_patches(self.config.patch_size)?.grid.cells();
        let learnt_tokens = program.shape(tokens).rows - patches;
        let rows = Array2::from_shape_fn((patches, 1), |(patch, _)| (learnt_tokens + patch) as u32);
        program.push(tokens.gather(rows).normalized(self.final_norm()?), Operation::Copy);
        Ok(program)
    }

    fn final_norm(&self) -> Result<LayerNorm> {
        self.tensors.layer_norm("layernorm", self.config.hidden_size, self.design().epsilon)
    }

    fn add_block(&self, program: &mut Program<'a>, index: usize, tokens: Value, class_only: bool) -> Result<Value> {
        let tensors = self.tensors.module(format_args!("encoder.layer.{index}"));
        Block { design: &self.design(), tensors, has_outliers: false }.add(program, tokens, class_only)
    }

    fn design(&self) -> Design {
        let config = &self.config;
        let gelu = Nonlinearity::Activation(Activation::Gelu);
        let (names, nonlinearity, usual_epsilon) = match self.variant {
            Variant::Vit => (VIT_NAMES, gelu, VIT_EPSILON),
            _ if config.use_swiglu_ffn => (SWIGLU_NAMES, Nonlinearity::SwiGlu, DINOV2_EPSILON),
            _ => (DINOV2_NAMES, gelu, DINOV2_EPSILON),
        };
        Design {
            width: config.hidden_size,
            heads: config.num_attention_heads,
            epsilon: config.layer_norm_eps.unwrap_or(usual_epsilon),
            names,
            nonlinearity,
            has_layer_scale: self.variant != Variant::Vit,
        }
    }

    /// The class token, any registers, and a token for each patch, with their position embeddings added.
    fn embed_patches(&self, program: &mut Program<'a>, picture: Grid) -> Result<Value> {
        let tensors = self.tensors.module("embeddings");
        let width = self.config.hidden_size;
        let patches = picture.disjoint_patches(self.config.patch_size)?;
        let patch_pixels = patches.indices.ncols();
        let projection = tensors.sized_layer("patch_embeddings.projection", 3 * patch_pixels, width)?;

        let stored = tensors.matrix("position_embeddings", width)?;
        let stored_side = (stored.nrows() - 1).isqrt();
        if stored_side == 0 || stored_side * stored_side + 1 != stored.nrows() {
            return Err(Error::invalid_config("the position embeddings are not a square and a class token"));
        }
        let filter = if self.variant == Variant::Dinov2WithRegisters { Filter::Antialiased } else { Filter::Plain };
        let patch_positions = bicubic::resize(stored.slice(s![1.., ..]), stored_side, patches.grid, filter);

        // A learnt token goes through the projection as a patch of zeros, so its position takes the bias off again.
        let class_token = &stored.row(0) + &aview1(&tensors.vector("cls_token", width)?);
        let registers = self.registers(&tensors)?;
        let learnt = concatenate![Axis(0), class_token.insert_axis(Axis(0)), registers];
        let learnt = learnt - aview1(&projection.read()?.bias);
        let zeros = Array2::from_elem((learnt.nrows(), patch_pixels), PADDING);

        let positions = concatenate![Axis(0), learnt, patch_positions];
        let indices = concatenate![Axis(0), zeros, patches.indices];
        let positions = program.push(Value::INPUT, Operation::Constant(positions));
        Ok(program.add_linear(positions, Value::INPUT.gather(indices), projection))
    }

    fn registers(&self, embeddings: &Tensors<'a>) -> Result<Array2<f32>> {
        let width = self.config.hidden_size;
        match (self.variant, self.config.num_register_tokens.unwrap_or(REGISTERS)) {
            (Variant::Dinov2WithRegisters, 1..) => embeddings.matrix("register_tokens", width),
            _ => Ok(Array2::zeros((0, width))),
        }
    }
}
