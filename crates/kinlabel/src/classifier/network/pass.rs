//! Runs the layers of a network one at a time, forwards or backwards.

use kinlabel_kernels::{rows, sparse, vectorized};
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};
use rayon::prelude::*;

use super::attention::Attention;
use super::dropout::{Dropout, Mask};
use super::layer::{Layer, LayerId, Network, Op, Source};
use super::linear::Workspace;
use crate::data::Sparse;

const VALUES_PER_TASK: usize = 1 << 16;

/// The node features X, for a network whose first layer reads `Sᵏ X`.
#[derive(Clone, Copy)]
pub enum NodeFeatures<'a> {
    /// X.
    Raw(ArrayView2<'a, f32>),
    /// `Sᵏ X`.
    Propagated(ArrayView2<'a, f32>),
}

impl NodeFeatures<'_> {
    fn view(&self) -> ArrayView2<'_, f32> {
        match self {
            Self::Raw(features) | Self::Propagated(features) => features.view(),
        }
    }

    /// The multiplications by S that a layer which reads `source` has yet to make.
    fn hops_left(&self, source: Source) -> usize {
        match (self, source) {
            (Self::Raw(_), Source::Features { hops }) => hops,
            _ => 0,
        }
    }
}

/// The state of a network on one graph.
pub struct Pass<'a> {
    /// One for each layer. A layer computes only as many leading rows as its array has.
    pub outputs: Vec<Array2<f32>>,
    /// S: row i holds the weights with which item i gathers.
    operator: &'a Sparse,
    features: NodeFeatures<'a>,
    workspace: Workspace,
}

/// The gradients of the loss, and the reversed graph along which they flow.
pub struct Gradients {
    pub of_layers: Vec<Array2<f32>>,
    pub of_parameters: Vec<Array2<f32>>,
    /// Sᵀ.
    transpose: Sparse,
    /// The entries of Sᵀ, each holding its index among the entries of S.
    reversed_edges: Sparse<u32>,
}

impl Gradients {
    pub fn zeros(network: &Network, pass: &Pass) -> Self {
        let items = pass.operator.rows();
        let mut edges = 0;
        let numbered_edges = pass.operator.map(|_, _, _| {
            edges += 1;
            edges - 1
        });
        Self {
            of_layers: pass.outputs.iter().map(|output| Array2::zeros(output.dim())).collect(),
            of_parameters: network.parameters.iter().map(|parameter| Array2::zeros(parameter.values.dim())).collect(),
            transpose: pass.operator.transposed(items),
            reversed_edges: numbered_edges.transposed(items),
        }
    }
}

impl<'a> Pass<'a> {
    pub fn new(operator: &'a Sparse, features: NodeFeatures<'a>, outputs: Vec<Array2<f32>>) -> Self {
        Self { outputs, operator, features, workspace: Workspace::default() }
    }

    /// Computes the output of one layer. `seed` draws the dropout; without it there is none.
    pub fn forward(&mut self, network: &Network, id: LayerId, seed: Option<u32>) {
        let layer = &network.layers[id];
        let (earlier, rest) = self.outputs.split_at_mut(id);
        let output = &mut rest[0];
        match layer.op {
            Op::Linear { input, weight, ref dropouts } => {
                let hops = self.features.hops_left(input);
                let input = read(input, &self.features, earlier);
                let weight = network.parameter(weight);
                if hops == 0 {
                    let finish = |band: ArrayViewMut2<f32>| activate(network, layer, band);
                    self.workspace.forward(input, &masks(dropouts, seed), weight, output, finish);
                    return;
                }
                // Sᵏ (X W) is cheaper than (Sᵏ X) W, because X W has fewer columns than X.
                self.workspace.forward(input, &[], weight, output, |_| ());
                for _ in 0..hops {
                    *output = sparse::product(self.operator, output.view());
                }
            }
            Op::Propagate { input, factor, skip } => {
                let skip = skip.map(|skip| (earlier[skip.layer].view(), skip.factor));
                sparse::multiply_add(self.operator, factor, earlier[input].view(), skip, output.view_mut());
            }
            Op::Attend { input, heads, vectors, dropout } => {
                let vectors = network.parameter(vectors);
                Attention::new(self.operator, &earlier[input], vectors, heads, dropout.mask(seed)).forward(output);
            }
            Op::Mean { input } => mean_of_groups(&earlier[input], output),
        }
        if layer.bias.is_some() {
            let bands = output.axis_chunks_iter_mut(Axis(0), VALUES_PER_TASK / layer.width + 1);
            bands.into_par_iter().for_each(|band| activate(network, layer, band));
        }
    }

    /// Adds what one layer's gradient contributes to those of its inputs and parameters, and clears it for the next
    /// epoch. `seed` must be that of the forward pass.
    pub fn backward(&mut self, network: &Network, id: LayerId, seed: Option<u32>, gradients: &mut Gradients) {
        let layer = &network.layers[id];
        let Gradients { of_layers, of_parameters, transpose, reversed_edges } = gradients;
        let (of_earlier, rest) = of_layers.split_at_mut(id);
        let gradient = &mut rest[0];
        if let Some(bias) = layer.bias {
            layer.activation.backward(&self.outputs[id], gradient, &mut of_parameters[bias]);
        }
        match layer.op {
            Op::Linear { input, weight, ref dropouts } => {
                let masks = masks(dropouts, seed);
                let values = read(input, &self.features, &self.outputs);
                self.workspace.add_weight_gradient(values, &masks, gradient.view(), &mut of_parameters[weight]);
                if let Source::Layer(input) = input {
                    let weight = network.parameter(weight);
                    self.workspace.add_input_gradient(weight, &masks, gradient.view(), &mut of_earlier[input]);
                }
            }
            Op::Propagate { input, factor, skip } => {
                sparse::multiply(transpose, factor, gradient.view(), of_earlier[input].view_mut(), true);
                if let Some(skip) = skip {
                    add_to_leading_rows(&mut of_earlier[skip.layer], skip.factor, gradient);
                }
            }
            Op::Attend { input, heads, vectors, dropout } => {
                let mask = dropout.mask(seed);
                let attention =
                    Attention::new(self.operator, &self.outputs[input], network.parameter(vectors), heads, mask);
                attention.backward(
                    gradient.view(),
                    reversed_edges,
                    &mut of_earlier[input],
                    &mut of_parameters[vectors],
                );
            }
            Op::Mean { input } => add_gradient_of_groups(gradient, &mut of_earlier[input]),
        }
        let chunks = gradient.as_slice_mut().expect("standard layout").par_chunks_mut(VALUES_PER_TASK);
        chunks.for_each(|chunk| chunk.fill(0.0));
    }
}

fn read<'a>(source: Source, features: &'a NodeFeatures, outputs: &'a [Array2<f32>]) -> ArrayView2<'a, f32> {
    match source {
        Source::Features { .. } => features.view(),
        Source::Layer(layer) => outputs[layer].view(),
    }
}

fn masks(dropouts: &[Dropout], seed: Option<u32>) -> Vec<Mask> {
    dropouts.iter().filter_map(|dropout| dropout.mask(seed)).collect()
}

/// Applies the layer's bias and activation, if it has them, to some rows of its output.
fn activate(network: &Network, layer: &Layer, band: ArrayViewMut2<f32>) {
    if let Some(bias) = layer.bias {
        layer.activation.forward(rows::row(network.parameter(bias), 0), band);
    }
}

/// [`Op::Mean`], forwards.
fn mean_of_groups(input: &Array2<f32>, output: &mut Array2<f32>) {
    let (rows, width) = output.dim();
    let groups = input.ncols() / width;
    output.fill(0.0);
    for group in input.slice(s![..rows, ..]).axis_chunks_iter(Axis(1), width) {
        output.scaled_add(1.0 / groups as f32, &group);
    }
}

/// [`Op::Mean`], backwards.
fn add_gradient_of_groups(gradient: &Array2<f32>, input_gradient: &mut Array2<f32>) {
    let (rows, width) = gradient.dim();
    let groups = input_gradient.ncols() / width;
    for mut group in input_gradient.slice_mut(s![..rows, ..]).axis_chunks_iter_mut(Axis(1), width) {
        group.scaled_add(1.0 / groups as f32, gradient);
    }
}

/// `sum += factor * term`, where `term` may have fewer rows.
fn add_to_leading_rows(sum: &mut Array2<f32>, factor: f32, term: &Array2<f32>) {
    let sums = sum.as_slice_mut().expect("standard layout").par_chunks_mut(VALUES_PER_TASK);
    let terms = term.as_slice().expect("standard layout").par_chunks(VALUES_PER_TASK);
    sums.zip(terms).for_each(|(sums, terms)| {
        vectorized(
            #[inline(always)]
            || {
                for (sum, term) in sums.iter_mut().zip(terms) {
                    *sum += factor * term;
                }
            },
        );
    });
}
