//! A network as data: a list of layers, and the parameters that they refer to by index.

use ndarray::Array2;

use super::activation::Activation;
use super::dropout::Dropout;

/// An index into [`Network::layers`].
pub type LayerId = usize;
/// An index into [`Network::parameters`].
pub type ParameterId = usize;

pub struct Network {
    /// Each reads only earlier ones, and the last gives the logits.
    pub layers: Vec<Layer>,
    pub parameters: Vec<Parameter>,
    /// The layer that Figure 2 of the paper plots.
    pub hidden: LayerId,
}

impl Network {
    pub fn last_layer(&self) -> LayerId {
        self.layers.len() - 1
    }

    pub fn parameter(&self, id: ParameterId) -> &Array2<f32> {
        &self.parameters[id].values
    }
}

/// `activation(op + bias)`. A layer without a bias has no activation either.
pub struct Layer {
    pub op: Op,
    /// The columns of its output, which has a row for each item.
    pub width: usize,
    pub bias: Option<ParameterId>,
    pub activation: Activation,
}

/// What a layer computes. S is the normalised graph.
pub enum Op {
    /// `dropout(input) weight`, with each of the `dropouts` applied in turn.
    Linear { input: Source, weight: ParameterId, dropouts: Vec<Dropout> },
    /// `factor S input + skip`.
    Propagate { input: LayerId, factor: f32, skip: Option<Skip> },
    /// Graph attention. `vectors` has a row for an edge's source and one for its target.
    Attend { input: LayerId, heads: usize, vectors: ParameterId, dropout: Dropout },
    /// The mean of the input's groups of columns, each as wide as this layer.
    Mean { input: LayerId },
}

/// What a linear layer reads.
#[derive(Clone, Copy)]
pub enum Source {
    /// The node features, multiplied `hops` times by S. With any hops, the layer must have no dropout.
    Features {
        hops: usize,
    },
    Layer(LayerId),
}

/// A skip connection: a multiple of an earlier layer's output.
#[derive(Clone, Copy)]
pub struct Skip {
    pub layer: LayerId,
    pub factor: f32,
}

/// An earlier layer that a layer reads.
pub struct Input {
    pub layer: LayerId,
    /// 1 if an item reads its neighbours' rows, and 0 if only its own.
    pub hops: usize,
}

impl Layer {
    pub fn inputs(&self) -> Vec<Input> {
        let own_row = |layer| Input { layer, hops: 0 };
        let neighbors = |layer| Input { layer, hops: 1 };
        match self.op {
            Op::Linear { input: Source::Features { .. }, .. } => vec![],
            Op::Linear { input: Source::Layer(input), .. } | Op::Mean { input } => vec![own_row(input)],
            Op::Propagate { input, skip: None, .. } | Op::Attend { input, .. } => vec![neighbors(input)],
            Op::Propagate { input, skip: Some(skip), .. } => vec![neighbors(input), own_row(skip.layer)],
        }
    }

    pub fn reads(&self, layer: LayerId) -> bool {
        self.inputs().iter().any(|input| input.layer == layer)
    }
}

/// A matrix that is trained.
pub struct Parameter {
    pub values: Array2<f32>,
    /// If above 1, the matrix is square and block-diagonal, with this many blocks.
    pub blocks: usize,
}

impl Parameter {
    /// Sets whatever lies outside the blocks to zero.
    pub fn keep_block_diagonal(&mut self) {
        if self.blocks == 1 {
            return;
        }
        let block_size = self.values.nrows() / self.blocks;
        for ((row, column), value) in self.values.indexed_iter_mut() {
            if row / block_size != column / block_size {
                *value = 0.0;
            }
        }
    }
}
