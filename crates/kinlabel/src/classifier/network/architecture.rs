//! The five networks, each as a list of layers. They follow PyTorch Geometric, initialisation included.
//!
//! In the equations, X is the node features, S the normalised graph, Z the logits, and `drop` a dropout.

use ndarray::Array2;

use super::activation::Activation;
use super::dropout::Dropout;
use super::layer::{Layer, LayerId, Network, Op, Parameter, ParameterId, Skip, Source};
use crate::classifier::kind::Classifier;
use crate::classifier::params::NetworkParams;

/// X itself.
const FEATURES: Source = Source::Features { hops: 0 };

/// An untrained network from features of this many `dimensions` to a logit for each of the `classes`.
///
/// # Panics
/// If `kind` is not a network.
pub fn build(kind: Classifier, params: &NetworkParams, dimensions: usize, classes: usize, seed: u64) -> Network {
    let random = fastrand::Rng::with_seed(seed);
    let builder = Builder { layers: Vec::new(), parameters: Vec::new(), dimensions, random, dropouts: 0 };
    match kind {
        Classifier::Gcn => gcn(builder, params, classes),
        Classifier::Sgc => sgc(builder, params, classes),
        Classifier::Appnp => appnp(builder, params, classes),
        Classifier::Gat => gat(builder, params, classes),
        Classifier::Arma => arma(builder, params, classes),
        other => panic!("{other} is not a network"),
    }
}

/// GCN (Kipf and Welling, 2017): `H = relu(S X W₀ + b₀)`, `Z = S drop(H) W₁ + b₁`.
fn gcn(mut builder: Builder, params: &NetworkParams, classes: usize) -> Network {
    let hidden = builder.glorot_linear(Source::Features { hops: 1 }, params.gcn_hidden, Vec::new());
    builder.add_zero_bias(hidden, Activation::Relu);

    let dropout = builder.dropout(params.dropout);
    let product = builder.glorot_linear(Source::Layer(hidden), classes, vec![dropout]);
    let logits = builder.propagate(product, 1.0, None);
    builder.add_zero_bias(logits, Activation::Identity);
    builder.finish(hidden)
}

/// SGC (Wu et al., 2019): `Z = Sᴷ X W + b`. It has no hidden layer, so the logits stand in.
fn sgc(mut builder: Builder, params: &NetworkParams, classes: usize) -> Network {
    let logits = builder.dense(Source::Features { hops: params.sgc_hops }, classes, Vec::new(), Activation::Identity);
    builder.finish(logits)
}

/// APPNP (Gasteiger et al., 2019): `H = relu(drop(X) W₀ + b₀)`, `Z₀ = drop(H) W₁ + b₁`, and then steps of personalised
/// PageRank, `Z ← (1 - α) S Z + α Z₀`.
fn appnp(mut builder: Builder, params: &NetworkParams, classes: usize) -> Network {
    let dropout = builder.dropout(params.dropout);
    let hidden = builder.dense(FEATURES, params.appnp_hidden, vec![dropout], Activation::Relu);
    let dropout = builder.dropout(params.dropout);
    let first_logits = builder.dense(Source::Layer(hidden), classes, vec![dropout], Activation::Identity);

    let alpha = params.appnp_teleport;
    let teleport = Skip { layer: first_logits, factor: alpha };
    let mut logits = first_logits;
    for _ in 0..params.appnp_steps {
        logits = builder.propagate(logits, 1.0 - alpha, Some(teleport));
    }
    builder.finish(hidden)
}

/// GAT (Veličković et al., 2018): `H = elu(attend(drop(X) W₀) + b₀)` with several heads side by side, and
/// `Z = attend(drop(H) W₁) + b₁` with one.
fn gat(mut builder: Builder, params: &NetworkParams, classes: usize) -> Network {
    let hidden = gat_conv(&mut builder, FEATURES, params.gat_heads, params.gat_hidden, params, Activation::Elu);
    gat_conv(&mut builder, Source::Layer(hidden), 1, classes, params, Activation::Identity);
    builder.finish(hidden)
}

/// A dropout, and then `GATConv`.
fn gat_conv(
    builder: &mut Builder,
    input: Source,
    heads: usize,
    head_size: usize,
    params: &NetworkParams,
    activation: Activation,
) -> LayerId {
    let width = heads * head_size;
    let input_dropout = builder.dropout(params.gat_dropout);
    let product = builder.glorot_linear(input, width, vec![input_dropout]);

    let dropout = builder.dropout(params.gat_dropout);
    let vectors = builder.uniform_parameter(2, width, glorot_bound(heads, head_size));
    let output = builder.push(Op::Attend { input: product, heads, vectors, dropout }, width);
    builder.add_zero_bias(output, activation);
    output
}

/// ARMA (Bianchi et al., 2021): two ARMA convolutions, the first with ReLU and the second without an activation.
fn arma(mut builder: Builder, params: &NetworkParams, classes: usize) -> Network {
    let hidden = arma_conv(&mut builder, FEATURES, params.arma_hidden, params, Activation::Relu);
    arma_conv(&mut builder, Source::Layer(hidden), classes, params, Activation::Identity);
    builder.finish(hidden)
}

/// A dropout, which gives X, and then `ARMAConv` with shared weights: the mean of several stacks.
///
/// A stack starts with `H = act(S X W₀ + drop(X) V + b)` and repeats `H ← act(S H W₁ + drop(X) V + b)`, with a new
/// dropout each time. The stacks lie side by side as one wide layer, so W₁ is block-diagonal.
fn arma_conv(
    builder: &mut Builder,
    input: Source,
    outputs: usize,
    params: &NetworkParams,
    activation: Activation,
) -> LayerId {
    let inputs = builder.width_of(input);
    let width = params.arma_stacks * outputs;
    let first_weight = builder.uniform_parameter(inputs, width, glorot_bound(inputs, outputs));
    let later_weight = builder.block_diagonal_parameter(params.arma_stacks, outputs, glorot_bound(outputs, outputs));
    let skip_weight = builder.uniform_parameter(inputs, width, glorot_bound(inputs, outputs));
    let bias = builder.zero_bias(width);

    let input_dropout = builder.dropout(params.dropout);
    let mut state = builder.linear(input, first_weight, vec![input_dropout]);
    for step in 0..params.arma_layers {
        if step > 0 {
            state = builder.linear(Source::Layer(state), later_weight, Vec::new());
        }
        let skip_dropout = builder.dropout(params.arma_dropout);
        let skip = builder.linear(input, skip_weight, vec![input_dropout, skip_dropout]);
        state = builder.propagate(state, 1.0, Some(Skip { layer: skip, factor: 1.0 }));
        builder.set_bias(state, bias, activation);
    }
    builder.push(Op::Mean { input: state }, outputs)
}

/// The bound of Glorot and Bengio's (2010) uniform initialisation.
fn glorot_bound(inputs: usize, outputs: usize) -> f32 {
    (6.0 / (inputs + outputs) as f32).sqrt()
}

/// A network in the making. Parameters draw from one random stream, so the order in which they are made matters.
struct Builder {
    layers: Vec<Layer>,
    parameters: Vec<Parameter>,
    /// The columns of X.
    dimensions: usize,
    random: fastrand::Rng,
    /// How many dropouts there are so far.
    dropouts: u32,
}

impl Builder {
    fn finish(self, hidden: LayerId) -> Network {
        Network { layers: self.layers, parameters: self.parameters, hidden }
    }

    fn width_of(&self, source: Source) -> usize {
        match source {
            Source::Features { .. } => self.dimensions,
            Source::Layer(layer) => self.layers[layer].width,
        }
    }

    /// A dropout that is independent of all others.
    fn dropout(&mut self, rate: f32) -> Dropout {
        self.dropouts += 1;
        Dropout { id: self.dropouts, rate }
    }

    /// A matrix drawn uniformly between `-bound` and `bound`.
    fn uniform_parameter(&mut self, rows: usize, columns: usize, bound: f32) -> ParameterId {
        let values = Array2::from_shape_simple_fn((rows, columns), || bound * (2.0 * self.random.f32() - 1.0));
        self.parameters.push(Parameter { values, blocks: 1 });
        self.parameters.len() - 1
    }

    fn block_diagonal_parameter(&mut self, blocks: usize, block_size: usize, bound: f32) -> ParameterId {
        let side = blocks * block_size;
        let id = self.uniform_parameter(side, side, bound);
        self.parameters[id].blocks = blocks;
        self.parameters[id].keep_block_diagonal();
        id
    }

    fn zero_bias(&mut self, width: usize) -> ParameterId {
        self.uniform_parameter(1, width, 0.0)
    }

    fn push(&mut self, op: Op, width: usize) -> LayerId {
        self.layers.push(Layer { op, width, bias: None, activation: Activation::Identity });
        self.layers.len() - 1
    }

    fn set_bias(&mut self, layer: LayerId, bias: ParameterId, activation: Activation) {
        self.layers[layer].bias = Some(bias);
        self.layers[layer].activation = activation;
    }

    fn add_zero_bias(&mut self, layer: LayerId, activation: Activation) {
        let bias = self.zero_bias(self.layers[layer].width);
        self.set_bias(layer, bias, activation);
    }

    fn propagate(&mut self, input: LayerId, factor: f32, skip: Option<Skip>) -> LayerId {
        self.push(Op::Propagate { input, factor, skip }, self.layers[input].width)
    }

    fn linear(&mut self, input: Source, weight: ParameterId, dropouts: Vec<Dropout>) -> LayerId {
        let width = self.parameters[weight].values.ncols();
        self.push(Op::Linear { input, weight, dropouts }, width)
    }

    /// A linear layer with a new Glorot-uniform weight, and no bias.
    fn glorot_linear(&mut self, input: Source, outputs: usize, dropouts: Vec<Dropout>) -> LayerId {
        let inputs = self.width_of(input);
        let weight = self.uniform_parameter(inputs, outputs, glorot_bound(inputs, outputs));
        self.linear(input, weight, dropouts)
    }

    /// PyTorch's `Linear`, whose weight and bias are both drawn within `1 / sqrt(inputs)`.
    fn dense(&mut self, input: Source, outputs: usize, dropouts: Vec<Dropout>, activation: Activation) -> LayerId {
        let inputs = self.width_of(input);
        let bound = (inputs as f32).sqrt().recip();
        let weight = self.uniform_parameter(inputs, outputs, bound);
        let bias = self.uniform_parameter(1, outputs, bound);
        let layer = self.linear(input, weight, dropouts);
        self.set_bias(layer, bias, activation);
        layer
    }
}
