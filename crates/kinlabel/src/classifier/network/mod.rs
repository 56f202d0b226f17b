//! The graph networks, on one training loop.
//!
//! Items are renumbered by their distance from the labelled ones. What a layer must compute for the loss is then a
//! leading part of its rows, and training touches nothing that the labels do not reach.

mod architecture;
mod attention;
mod linear;
mod pass;
#[cfg(test)]
mod tests;

use itertools::Itertools;
use ndarray::{Array2, ArrayView2, Axis, CowArray, Ix2};
use rayon::prelude::*;

use self::architecture::{Network, Op, Source};
use self::pass::{Gradients, Pass};
use super::{Classifier, NetworkParams};
use crate::data::{Features, Graph, Labels, Sparse};
use crate::{Result, Run, memory};
use kinlabel_kernels::{rows, sparse, vectorized};

/// A trained network, with what it needs to predict.
pub struct Trained<'a> {
    network: Network,
    operator: Sparse,
    features: CowArray<'a, f32, Ix2>,
}

/// The part of the graph that the labels reach, renumbered.
struct Reach {
    operator: Sparse,
    features: Array2<f32>,
    /// For each layer, the rows that it must compute.
    rows: Vec<usize>,
    classes: Vec<usize>,
}

/// S, the normalised graph with its self-loops.
pub fn operator(graph: &Graph) -> Sparse {
    graph.incoming().with_loops().symmetrically_normalized()
}

pub fn train<'a>(
    kind: Classifier,
    features: &'a Features,
    graph: &Graph,
    labels: &Labels,
    params: &NetworkParams,
    seed: u64,
    run: &Run,
) -> Result<Trained<'a>> {
    let mut network = Network::new(kind, params, features.dimensions(), labels.classes().len(), seed);
    let widths: usize = network.layers.iter().map(|layer| layer.width).k_largest(3).sum();
    memory::require_room("the network", 4 * features.items() * widths)?;
    let (task, operator) = (run.task("train", params.epochs), operator(graph));
    // The paper does not scale the features, but these sizes would overflow or teach nothing.
    let magnitude = features.values().par_chunks(1 << 16).map(rows::magnitude).reduce(|| 0.0, f32::max);
    let features: CowArray<f32, Ix2> = match (1e-6..1e6).contains(&magnitude) {
        true => features.view().into(),
        false => (&features.view() * rows::taming_factor(magnitude)).into(),
    };
    let reach = Reach::new(&network, &operator, features.view(), labels)?;
    let (mut pass, mut gradients) = reach.start(&network);
    let mut moments = gradients.of_parameters.iter().map(|like| [like.clone(), like.clone()]).collect_vec();
    let mut random = fastrand::Rng::with_seed(seed ^ 1 << 63);
    for epoch in 1..=params.epochs {
        reach.differentiate(&network, &mut pass, Some(random.u32(..)), &mut gradients);
        for ((parameter, gradient), moments) in
            network.parameters.iter_mut().zip(&mut gradients.of_parameters).zip(&mut moments)
        {
            adam(&mut parameter.values, gradient, moments, epoch, params);
            parameter.keep_blocks();
        }
        task.advance(1)?;
    }
    Ok(Trained { network, operator, features })
}

impl Reach {
    fn new(network: &Network, operator: &Sparse, features: ArrayView2<f32>, labels: &Labels) -> Result<Self> {
        let mut depths = vec![0; network.layers.len()];
        let (mut feature_depth, mut feature_hops) = (0, 0);
        for (index, layer) in network.layers.iter().enumerate().rev() {
            layer.inputs().for_each(|(input, hop)| depths[input] = depths[input].max(depths[index] + usize::from(hop)));
            if let Op::Linear { input: Source::Features { hops }, .. } = layer.op {
                (feature_depth, feature_hops) = (feature_depth.max(depths[index]), hops);
            }
        }
        let mut seen = (0..labels.items()).map(|item| labels.class(item).is_some()).collect_vec();
        let mut order = labels.labelled().sorted_by_key(|&(_, class)| class).map(|(item, _)| item as u32).collect_vec();
        let classes = order.iter().filter_map(|&item| labels.class(item as usize)).collect();
        let (mut within, mut next) = (vec![order.len()], 0);
        for _ in 0..feature_depth + feature_hops {
            for at in std::mem::replace(&mut next, order.len())..next {
                let sources = operator.columns(order[at] as usize).iter();
                order.extend(sources.filter(|&&source| !std::mem::replace(&mut seen[source as usize], true)));
            }
            within.push(order.len());
        }
        let rows = depths.iter().map(|&depth| within[depth]).collect_vec();
        let layers: usize = network.layers.iter().zip(&rows).map(|(layer, rows)| layer.width * rows).sum();
        memory::require_room("training", 8 * (layers + within[feature_depth] * features.ncols()))?;

        let reordered = operator.reordered(&order);
        let features = if feature_hops == 0 {
            features.select(Axis(0), &order.iter().map(|&item| item as usize).collect_vec())
        } else {
            // The first hop reads the features where they lie.
            let first =
                order[..within[feature_depth + feature_hops - 1]].iter().map(|&item| operator.row(item as usize));
            (feature_depth..feature_depth + feature_hops - 1).rfold(
                sparse::product(&Sparse::from_rows(first), features),
                |before, depth| {
                    let mut after = Array2::zeros((within[depth], before.ncols()));
                    sparse::multiply(&reordered, 1.0, before.view(), after.view_mut(), false);
                    after
                },
            )
        };
        Ok(Self { operator: reordered, features, rows, classes })
    }

    fn start(&self, network: &Network) -> (Pass<'_>, Gradients) {
        let values = network
            .layers
            .iter()
            .zip(&self.rows)
            .map(|(layer, &rows)| Array2::zeros((rows, layer.width)))
            .collect_vec();
        let (items, mut edges) = (self.operator.rows(), 0..);
        let numbered = self.operator.map(|_, _, _| edges.next().unwrap_or_default());
        let gradients = Gradients {
            of_layers: values.clone(),
            of_parameters: network.parameters.iter().map(|parameter| Array2::zeros(parameter.values.dim())).collect(),
            transpose: (self.operator.transposed(items), numbered.transposed(items)),
        };
        (
            Pass {
                operator: &self.operator,
                features: self.features.view(),
                propagated: true,
                values,
                workspace: Default::default(),
            },
            gradients,
        )
    }

    /// Adds the gradients of the mean cross-entropy of the labelled items.
    fn differentiate(&self, network: &Network, pass: &mut Pass, seed: Option<u32>, gradients: &mut Gradients) {
        let (last, share) = (network.layers.len() - 1, 1.0 / self.classes.len() as f32);
        (0..=last).for_each(|layer| pass.forward(network, layer, seed));
        rows::for_each(&mut gradients.of_layers[last], |item, row| {
            row.copy_from_slice(rows::row(&pass.values[last], item));
            rows::softmax(row);
            row[self.classes[item]] -= 1.0;
            // Vanishing values would turn subnormal further on, and slow every product.
            row.iter_mut().for_each(|value| *value = if value.abs() > 1e-12 { *value * share } else { 0.0 });
        });
        (0..=last).rev().for_each(|layer| pass.backward(network, layer, seed, gradients));
    }
}

/// One step of PyTorch's Adam, which also clears the gradient.
fn adam(
    values: &mut Array2<f32>,
    gradient: &mut Array2<f32>,
    [mean, square]: &mut [Array2<f32>; 2],
    epoch: usize,
    params: &NetworkParams,
) {
    const CHUNK: usize = 1 << 15;
    let correction = |decay: f64| 1.0 - decay.powi(epoch as i32);
    let (rate, root) = (params.learning_rate / correction(0.9) as f32, correction(0.999).sqrt().recip() as f32);
    let decay = params.weight_decay;
    let flushed = |value: f32| if value.abs() > 1e-18 { value } else { 0.0 };
    let [values, gradient, mean, square] =
        [values, gradient, mean, square].map(|all| all.as_slice_mut().expect("standard layout").par_chunks_mut(CHUNK));
    (values, gradient, mean, square).into_par_iter().for_each(|(values, gradient, mean, square)| {
        vectorized(
            #[inline(always)]
            || {
                for (((value, gradient), mean), square) in values.iter_mut().zip(gradient).zip(mean).zip(square) {
                    let step = flushed(std::mem::take(gradient) + decay * *value);
                    *mean = flushed(0.9 * *mean + 0.1 * step);
                    *square = 0.999 * *square + 0.001 * (step * step + 1e-30);
                    *value = flushed(*value - rate * *mean / (square.sqrt() * root + 1e-8));
                }
            },
        );
    });
}

impl Trained<'_> {
    /// The output of one layer for every item.
    fn layer(&self, wanted: usize) -> Array2<f32> {
        let (layers, items) = (&self.network.layers[..=wanted], self.features.nrows());
        let values = vec![Array2::default((0, 0)); layers.len()];
        let mut pass = Pass {
            operator: &self.operator,
            features: self.features.view(),
            propagated: false,
            values,
            workspace: Default::default(),
        };
        for (index, layer) in layers.iter().enumerate() {
            pass.values[index] = Array2::zeros((items, layer.width));
            pass.forward(&self.network, index, None);
            let read_later =
                |input: usize| layers[index + 1..].iter().any(|later| later.inputs().any(|(other, _)| other == input));
            layer
                .inputs()
                .filter(|&(input, _)| !read_later(input))
                .for_each(|(input, _)| pass.values[input] = Array2::default((0, 0)));
        }
        pass.values.swap_remove(wanted)
    }

    pub fn hidden(&self) -> Array2<f32> {
        self.layer(self.network.hidden)
    }

    pub fn probabilities(&self) -> Array2<f32> {
        let mut scores = self.layer(self.network.layers.len() - 1);
        rows::for_each(&mut scores, |_, row| rows::softmax(row));
        scores
    }
}
