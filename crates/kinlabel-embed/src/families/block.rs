//! The transformer block that ViT, DINOv2 and both towers of SigLIP are made of.

use ndarray::array;

use super::tensors::Tensors;
use crate::error::Result;
use crate::program::{Activation, Attention, LayerNorm, LazyWeights, Operand, Operation, Program, Value};

/// The names of a block's modules, which differ between families.
#[derive(Clone, Copy)]
pub struct ModuleNames {
    pub attention_norm: &'static str,
    pub query_key_value: [&'static str; 3],
    pub attention_out: &'static str,
    pub mlp_norm: &'static str,
    pub mlp_in: &'static str,
    pub mlp_out: &'static str,
}

/// What lies between the two layers of a block's MLP.
#[derive(Clone, Copy)]
pub enum Nonlinearity {
    Activation(Activation),
    SwiGlu,
}

/// What all the blocks of a network have in common.
pub struct Design {
    pub width: usize,
    pub heads: usize,
    pub epsilon: f32,
    pub names: ModuleNames,
    pub nonlinearity: Nonlinearity,
    /// Whether each residual branch ends in a learnt scale, as in DINOv2.
    pub has_layer_scale: bool,
}

/// One block.
pub struct Block<'a, 'd> {
    pub design: &'d Design,
    pub tensors: Tensors<'a>,
    /// Whether the hidden layer of its MLP has outliers.
    pub has_outliers: bool,
}

pub fn first_token(tokens: Value) -> Operand {
    tokens.gather(array![[0]])
}

impl<'a> Block<'a, '_> {
    /// Adds the whole block. If only the first token is read afterwards, the others need not be computed.
    pub fn add(&self, program: &mut Program<'a>, tokens: Value, first_token_only: bool) -> Result<Value> {
        let attended = self.add_attention(program, tokens, first_token_only)?;
        self.add_mlp(program, attended)
    }

    /// `tokens + attention(norm(tokens))`.
    fn add_attention(&self, program: &mut Program<'a>, tokens: Value, first_token_only: bool) -> Result<Value> {
        let Design { width, heads, names, .. } = *self.design;
        let projection = self.tensors.query_key_value(names.query_key_value, width, heads)?;
        let norm = self.norm(names.attention_norm)?;
        let projected = program.linear(tokens.normalized(norm), projection, Activation::Identity);

        let window = program.shape(tokens).rows;
        let attention = Attention { heads, window, bias: None, mask: None, first_token_only };
        let attended = program.push(projected, Operation::Attention(attention));

        let residual = if first_token_only { program.push(first_token(tokens), Operation::Copy) } else { tokens };
        let output = self.output_layer(names.attention_out, width, "layer_scale1.lambda1")?;
        Ok(program.add_linear(residual, attended, output))
    }

    /// `tokens + mlp(norm(tokens))`.
    pub fn add_mlp(&self, program: &mut Program<'a>, tokens: Value) -> Result<Value> {
        let Design { width, names, nonlinearity, .. } = *self.design;
        let normalized = tokens.normalized(self.norm(names.mlp_norm)?);
        let input_layer = self.tensors.layer(names.mlp_in, width)?;
        let hidden = match nonlinearity {
            Nonlinearity::Activation(activation) => program.linear(normalized, input_layer, activation),
            Nonlinearity::SwiGlu => {
                let halves = program.linear(normalized, input_layer, Activation::Identity);
                program.push(halves, Operation::SwiGlu)
            }
        };
        let output = self.output_layer(names.mlp_out, program.shape(hidden).columns, "layer_scale2.lambda1")?;
        Ok(program.add_linear(tokens, hidden, output.reading_outliers(self.has_outliers)))
    }

    /// The layer that ends a residual branch, with any layer scale folded in.
    fn output_layer(&self, name: &str, inputs: usize, layer_scale: &str) -> Result<LazyWeights<'a>> {
        let width = self.design.width;
        let weights = self.tensors.sized_layer(name, inputs, width)?;
        if !self.design.has_layer_scale {
            return Ok(weights);
        }
        Ok(weights.scaled(self.tensors.vector(layer_scale, width)?))
    }

    fn norm(&self, name: &str) -> Result<LayerNorm> {
        self.tensors.layer_norm(name, self.design.width, self.design.epsilon)
    }
}
