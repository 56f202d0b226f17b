//! The five networks, each described as a list of layers. They follow PyTorch Geometric, initialisation included.

use ndarray::Array2;

use crate::classifier::{Classifier, NetworkParams};

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    /// The node features, multiplied this many times by S.
    Features {
        hops: usize,
    },
    Layer(usize),
}

/// Layers that name the same site drop the same values.
#[derive(Clone, Copy)]
pub struct Dropout {
    pub site: u32,
    pub rate: f32,
}

pub enum Op {
    Linear {
        input: Source,
        weight: usize,
        dropouts: Vec<Dropout>,
    },
    /// `factor * S * input`, plus a multiple of another layer.
    Propagate {
        input: usize,
        factor: f32,
        plus: Option<(usize, f32)>,
    },
    /// `vectors` has a row for an edge's source and one for its target.
    Attend {
        input: usize,
        heads: usize,
        vectors: usize,
        dropout: Dropout,
    },
    /// The mean of equal groups of columns.
    Mean {
        input: usize,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Activation {
    Identity,
    Relu,
    Elu,
}

/// `activation(op + bias)`.
pub struct Layer {
    pub op: Op,
    pub width: usize,
    pub bias: Option<usize>,
    pub activation: Activation,
}

pub struct Parameter {
    pub values: Array2<f32>,
    /// Only this many blocks on the diagonal are trained; the rest stays zero.
    pub blocks: usize,
}

pub struct Network {
    pub layers: Vec<Layer>,
    pub parameters: Vec<Parameter>,
    /// The layer that Figure 2 of the paper plots.
    pub hidden: usize,
    random: fastrand::Rng,
    sites: u32,
}

impl Layer {
    /// The layers that this one reads, and whether it reads their neighbours' rows.
    pub fn inputs(&self) -> impl Iterator<Item = (usize, bool)> {
        let inputs = match self.op {
            Op::Linear { input: Source::Features { .. }, .. } => [None, None],
            Op::Linear { input: Source::Layer(input), .. } | Op::Mean { input } => [Some((input, false)), None],
            Op::Propagate { input, plus, .. } => [Some((input, true)), plus.map(|(plus, _)| (plus, false))],
            Op::Attend { input, .. } => [Some((input, true)), None],
        };
        inputs.into_iter().flatten()
    }
}

impl Parameter {
    pub fn keep_blocks(&mut self) {
        if self.blocks > 1 {
            let size = self.values.nrows() / self.blocks;
            self.values
                .indexed_iter_mut()
                .filter(|((row, column), _)| row / size != column / size)
                .for_each(|(_, value)| *value = 0.0);
        }
    }
}

fn glorot(inputs: usize, outputs: usize) -> f32 {
    (6.0 / (inputs + outputs) as f32).sqrt()
}

impl Network {
    pub fn new(kind: Classifier, params: &NetworkParams, inputs: usize, classes: usize, seed: u64) -> Self {
        let mut net = Self {
            layers: Vec::new(),
            parameters: Vec::new(),
            hidden: 0,
            random: fastrand::Rng::with_seed(seed),
            sites: 0,
        };
        let features = Source::Features { hops: 0 };
        match kind {
            Classifier::Gcn => {
                let hidden = params.gcn_hidden;
                net.linear(Source::Features { hops: 1 }, (inputs, hidden), glorot(inputs, hidden), Vec::new());
                net.hidden = net.finish(0.0, Activation::Relu);
                let dropout = net.dropout(params.dropout);
                let scores =
                    net.linear(Source::Layer(net.hidden), (hidden, classes), glorot(hidden, classes), vec![dropout]);
                net.push(Op::Propagate { input: scores, factor: 1.0, plus: None }, classes);
                net.finish(0.0, Activation::Identity);
            }
            Classifier::Appnp => {
                let (first, second) = (net.dropout(params.dropout), net.dropout(params.dropout));
                net.hidden = net.dense(features, (inputs, params.appnp_hidden), vec![first], Activation::Relu);
                let start = net.dense(
                    Source::Layer(net.hidden),
                    (params.appnp_hidden, classes),
                    vec![second],
                    Activation::Identity,
                );
                for step in 0..params.appnp_steps {
                    let plus = Some((start, params.appnp_teleport));
                    net.push(Op::Propagate { input: start + step, factor: 1.0 - params.appnp_teleport, plus }, classes);
                }
            }
            Classifier::Gat => {
                let hidden = params.gat_heads * params.gat_hidden;
                net.hidden =
                    net.attention(features, (inputs, hidden), params.gat_heads, params.gat_dropout, Activation::Elu);
                net.attention(
                    Source::Layer(net.hidden),
                    (hidden, classes),
                    1,
                    params.gat_dropout,
                    Activation::Identity,
                );
            }
            Classifier::Arma => {
                net.hidden = net.arma(features, (inputs, params.arma_hidden), params, Activation::Relu);
                net.arma(Source::Layer(net.hidden), (params.arma_hidden, classes), params, Activation::Identity);
            }
            _ => drop(net.dense(
                Source::Features { hops: params.sgc_hops },
                (inputs, classes),
                Vec::new(),
                Activation::Identity,
            )),
        }
        net
    }

    fn parameter(&mut self, shape: (usize, usize), bound: f32) -> usize {
        let values = Array2::from_shape_simple_fn(shape, || bound * (2.0 * self.random.f32() - 1.0));
        self.parameters.push(Parameter { values, blocks: 1 });
        self.parameters.len() - 1
    }

    fn dropout(&mut self, rate: f32) -> Dropout {
        self.sites += 1;
        Dropout { site: self.sites, rate }
    }

    fn push(&mut self, op: Op, width: usize) -> usize {
        self.layers.push(Layer { op, width, bias: None, activation: Activation::Identity });
        self.layers.len() - 1
    }

    /// Gives the last layer a bias, drawn within `bound`, and an activation.
    fn finish(&mut self, bound: f32, activation: Activation) -> usize {
        let last = self.layers.len() - 1;
        let bias = self.parameter((1, self.layers[last].width), bound);
        (self.layers[last].bias, self.layers[last].activation) = (Some(bias), activation);
        last
    }

    fn linear(&mut self, input: Source, shape: (usize, usize), bound: f32, dropouts: Vec<Dropout>) -> usize {
        let weight = self.parameter(shape, bound);
        self.push(Op::Linear { input, weight, dropouts }, shape.1)
    }

    /// PyTorch's `Linear`.
    fn dense(&mut self, input: Source, shape: (usize, usize), dropouts: Vec<Dropout>, activation: Activation) -> usize {
        let bound = (shape.0 as f32).sqrt().recip();
        self.linear(input, shape, bound, dropouts);
        self.finish(bound, activation)
    }

    /// Dropout and `GATConv`.
    fn attention(
        &mut self,
        input: Source,
        shape: (usize, usize),
        heads: usize,
        rate: f32,
        activation: Activation,
    ) -> usize {
        let (before, dropout) = (self.dropout(rate), self.dropout(rate));
        let input = self.linear(input, shape, glorot(shape.0, shape.1), vec![before]);
        let vectors = self.parameter((2, shape.1), glorot(heads, shape.1 / heads));
        self.push(Op::Attend { input, heads, vectors, dropout }, shape.1);
        self.finish(0.0, activation)
    }

    /// Dropout and `ARMAConv` with shared weights. Its stacks lie side by side, as one wide layer.
    fn arma(
        &mut self,
        input: Source,
        (inputs, outputs): (usize, usize),
        params: &NetworkParams,
        activation: Activation,
    ) -> usize {
        let (width, before) = (params.arma_stacks * outputs, self.dropout(params.dropout));
        let mut state = self.linear(input, (inputs, width), glorot(inputs, outputs), vec![before]);
        let step = self.parameter((width, width), glorot(outputs, outputs));
        self.parameters[step].blocks = params.arma_stacks;
        self.parameters[step].keep_blocks();
        let (root, bias) = (self.parameter((inputs, width), glorot(inputs, outputs)), self.parameter((1, width), 0.0));
        for layer in 0..params.arma_layers {
            if layer > 0 {
                state =
                    self.push(Op::Linear { input: Source::Layer(state), weight: step, dropouts: Vec::new() }, width);
            }
            let dropouts = vec![before, self.dropout(params.arma_dropout)];
            let skip = self.push(Op::Linear { input, weight: root, dropouts }, width);
            state = self.push(Op::Propagate { input: state, factor: 1.0, plus: Some((skip, 1.0)) }, width);
            (self.layers[state].bias, self.layers[state].activation) = (Some(bias), activation);
        }
        self.push(Op::Mean { input: state }, outputs)
    }
}
