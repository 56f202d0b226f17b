//! Trains a network by full-batch Adam on the mean cross-entropy of the labelled items, and predicts with it.

use itertools::Itertools;
use kinlabel_kernels::rows;
use ndarray::{Array2, CowArray, Ix2};
use rayon::prelude::*;

use super::adam::Adam;
use super::architecture;
use super::layer::{LayerId, Network};
use super::pass::{Gradients, NodeFeatures, Pass};
use super::receptive_field::ReceptiveField;
use crate::classifier::kind::Classifier;
use crate::classifier::params::NetworkParams;
use crate::data::{Features, Graph, Labels, Sparse};
use crate::{Result, Run, memory};

/// The most layers whose outputs prediction holds at once: a layer, its input and its skip connection.
const LAYERS_HELD: usize = 3;
/// The paper does not scale the features, but if the largest lay outside this range, they would overflow or teach
/// nothing.
const USABLE_MAGNITUDES: std::ops::Range<f32> = 1e-6..1e6;
/// Flipped in the seed, so that the dropout has another random stream than the initial parameters.
const DROPOUT_STREAM: u64 = 1 << 63;
/// A smaller residual counts as zero: it would turn subnormal on its way back, and slow every product.
const MIN_RESIDUAL: f32 = 1e-12;
const VALUES_PER_TASK: usize = 1 << 16;

/// `S = D^-½ (A + I) D^-½`, where row i of A holds the edges into item i, and D the row sums of `A + I`.
pub fn operator(graph: &Graph) -> Sparse {
    graph.incoming().with_self_loops().symmetrically_normalized()
}

/// Trains the network of this `kind`. The `seed` decides its initial parameters and its dropout.
///
/// # Errors
/// If it would not fit in memory, or the run is cancelled.
///
/// # Panics
/// If `kind` is not a network.
pub fn train<'a>(
    kind: Classifier,
    features: &'a Features,
    graph: &Graph,
    labels: &Labels,
    params: &NetworkParams,
    seed: u64,
    run: &Run,
) -> Result<Trained<'a>> {
    let mut network = architecture::build(kind, params, features.dimensions(), labels.classes().len(), seed);
    let columns_held: usize = network.layers.iter().map(|layer| layer.width).k_largest(LAYERS_HELD).sum();
    memory::require_room("the network", size_of::<f32>() * features.items() * columns_held)?;

    let task = run.task("train", params.epochs);
    let operator = operator(graph);
    let features = rescaled_if_extreme(features);
    let field = ReceptiveField::new(&network, &operator, features.view(), labels)?;
    let mut backpropagation = Backpropagation::new(&network, &field);
    let mut adam = Adam::new(&network.parameters, params);
    let mut random = fastrand::Rng::with_seed(seed ^ DROPOUT_STREAM);
    for _ in 0..params.epochs {
        let dropout_seed = random.u32(..);
        backpropagation.run(&network, Some(dropout_seed));
        adam.step(&mut network.parameters, &mut backpropagation.gradients.of_parameters);
        task.advance(1)?;
    }
    Ok(Trained { network, operator, features })
}

fn rescaled_if_extreme<'a>(features: &'a Features) -> CowArray<'a, f32, Ix2> {
    let magnitude = features.values().par_chunks(VALUES_PER_TASK).map(rows::max_abs).reduce(|| 0.0, f32::max);
    if USABLE_MAGNITUDES.contains(&magnitude) {
        features.view().into()
    } else {
        (&features.view() * rows::power_of_two_scale(magnitude)).into()
    }
}

/// Computes the gradient of the loss, in buffers that serve every epoch.
pub struct Backpropagation<'a> {
    pub pass: Pass<'a>,
    pub gradients: Gradients,
    classes: &'a [usize],
}

impl<'a> Backpropagation<'a> {
    pub fn new(network: &Network, field: &'a ReceptiveField) -> Self {
        let layers = network.layers.iter().zip(&field.rows);
        let outputs = layers.map(|(layer, &rows)| Array2::zeros((rows, layer.width))).collect();
        let pass = Pass::new(&field.operator, NodeFeatures::Propagated(field.features.view()), outputs);
        let gradients = Gradients::zeros(network, &pass);
        Self { pass, gradients, classes: &field.classes }
    }

    /// Runs the network forwards and backwards, which adds to the gradients of its parameters.
    pub fn run(&mut self, network: &Network, dropout_seed: Option<u32>) {
        let last = network.last_layer();
        for layer in 0..=last {
            self.pass.forward(network, layer, dropout_seed);
        }
        cross_entropy_gradient(&self.pass.outputs[last], self.classes, &mut self.gradients.of_layers[last]);
        for layer in (0..=last).rev() {
            self.pass.backward(network, layer, dropout_seed, &mut self.gradients);
        }
    }
}

/// Sets `gradient` to that of the mean cross-entropy of n items, `(softmax(logits) - Y) / n`.
fn cross_entropy_gradient(logits: &Array2<f32>, classes: &[usize], gradient: &mut Array2<f32>) {
    let weight = 1.0 / classes.len() as f32;
    rows::for_each(gradient, |item, row| {
        row.copy_from_slice(rows::row(logits, item));
        rows::softmax(row);
        row[classes[item]] -= 1.0;
        for residual in row {
            *residual = if residual.abs() > MIN_RESIDUAL { *residual * weight } else { 0.0 };
        }
    });
}

/// A trained network, with the whole graph and the features that it predicts on.
pub struct Trained<'a> {
    pub(super) network: Network,
    pub(super) operator: Sparse,
    pub(super) features: CowArray<'a, f32, Ix2>,
}

impl Trained<'_> {
    /// Every item's probability of each class.
    pub fn probabilities(&self) -> Array2<f32> {
        let mut scores = self.output_of(self.network.last_layer());
        rows::for_each(&mut scores, |_, row| rows::softmax(row));
        scores
    }

    /// Every item's row of the hidden layer.
    pub fn hidden(&self) -> Array2<f32> {
        self.output_of(self.network.hidden)
    }

    /// Runs the layers up to the `wanted` one, and frees each output once nothing more reads it.
    pub(super) fn output_of(&self, wanted: LayerId) -> Array2<f32> {
        let layers = &self.network.layers[..=wanted];
        let outputs = vec![Array2::default((0, 0)); layers.len()];
        let mut pass = Pass::new(&self.operator, NodeFeatures::Raw(self.features.view()), outputs);
        for (id, layer) in layers.iter().enumerate() {
            pass.outputs[id] = Array2::zeros((self.features.nrows(), layer.width));
            pass.forward(&self.network, id, None);
            for input in layer.inputs() {
                let is_read_later = layers[id + 1..].iter().any(|later| later.reads(input.layer));
                if !is_read_later {
                    pass.outputs[input.layer] = Array2::default((0, 0));
                }
            }
        }
        pass.outputs.swap_remove(wanted)
    }
}
