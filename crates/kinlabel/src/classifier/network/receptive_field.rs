//! The part of the graph on which the outputs of the labelled items depend.
//!
//! Its items are numbered by their distance in hops from the labelled ones. The rows that a layer must compute for the
//! loss are then its leading rows, and training touches nothing else.

use itertools::Itertools;
use kinlabel_kernels::sparse;
use ndarray::{Array2, ArrayView2, Axis};

use super::layer::{Network, Op, Source};
use crate::data::{Labels, Sparse};
use crate::{Result, memory};

/// The graph, the features and the labels, in the new numbering.
pub struct ReceptiveField {
    /// S.
    pub operator: Sparse,
    /// The features after the hops that the network starts with, which are the same in every epoch.
    pub features: Array2<f32>,
    /// For each layer, how many rows it must compute.
    pub rows: Vec<usize>,
    /// The classes of the labelled items, which come first.
    pub classes: Vec<usize>,
}

impl ReceptiveField {
    /// # Errors
    /// If training on it would not fit in memory.
    pub fn new(network: &Network, operator: &Sparse, features: ArrayView2<f32>, labels: &Labels) -> Result<Self> {
        let radii = Radii::of(network);
        let labelled = labels.labelled().sorted_by_key(|&(_, class)| class);
        let (items, classes): (Vec<usize>, Vec<usize>) = labelled.unzip();
        let search = BreadthFirst::search(operator, &items, radii.features + radii.feature_hops);
        let rows = radii.layers.iter().map(|&radius| search.within[radius]).collect_vec();

        let layer_values: usize = network.layers.iter().zip(&rows).map(|(layer, rows)| layer.width * rows).sum();
        let feature_values = search.within[radii.features] * features.ncols();
        // A layer has a gradient beside its output, and a hop of the features reads one copy and writes another.
        memory::require_room("training", 2 * size_of::<f32>() * (layer_values + feature_values))?;

        let renumbered = operator.reordered(&search.order);
        let features = gather_features(features, operator, &renumbered, &search, &radii);
        Ok(Self { operator: renumbered, features, rows, classes })
    }
}

/// Up to how many hops from the labelled items each output is needed.
struct Radii {
    /// One for each layer.
    layers: Vec<usize>,
    /// That of the features, once they have made their own hops.
    features: usize,
    /// How often the features are multiplied by S before a layer reads them.
    feature_hops: usize,
}

impl Radii {
    fn of(network: &Network) -> Self {
        let mut radii = Self { layers: vec![0; network.layers.len()], features: 0, feature_hops: 0 };
        for (id, layer) in network.layers.iter().enumerate().rev() {
            let radius = radii.layers[id];
            for input in layer.inputs() {
                radii.layers[input.layer] = radii.layers[input.layer].max(radius + input.hops);
            }
            if let Op::Linear { input: Source::Features { hops }, .. } = layer.op {
                radii.features = radii.features.max(radius);
                radii.feature_hops = hops;
            }
        }
        radii
    }
}

/// The result of a breadth-first search.
struct BreadthFirst {
    /// The items that were reached, nearest first.
    order: Vec<u32>,
    /// For each number of hops, how many items lie within it.
    within: Vec<usize>,
}

impl BreadthFirst {
    /// Goes from the `starts` to the items that they gather from, `hops` times over.
    fn search(operator: &Sparse, starts: &[usize], hops: usize) -> Self {
        let mut seen = vec![false; operator.rows()];
        for &item in starts {
            seen[item] = true;
        }
        let mut order = starts.iter().map(|&item| item as u32).collect_vec();
        let mut within = vec![order.len()];
        let mut frontier = 0..order.len();
        for _ in 0..hops {
            for position in frontier.clone() {
                for &source in operator.columns(order[position] as usize) {
                    if !seen[source as usize] {
                        seen[source as usize] = true;
                        order.push(source);
                    }
                }
            }
            frontier = frontier.end..order.len();
            within.push(order.len());
        }
        Self { order, within }
    }
}

/// The rows of `Sᵏ X` that the network reads, in the new numbering, where k is `radii.feature_hops`.
fn gather_features(
    features: ArrayView2<f32>,
    operator: &Sparse,
    renumbered: &Sparse,
    search: &BreadthFirst,
    radii: &Radii,
) -> Array2<f32> {
    if radii.feature_hops == 0 {
        let items = search.order.iter().map(|&item| item as usize).collect_vec();
        return features.select(Axis(0), &items);
    }
    // The first hop reads the features in their old numbering, which spares a copy of them.
    let first_radius = radii.features + radii.feature_hops - 1;
    let first_items = &search.order[..search.within[first_radius]];
    let first_rows = first_items.iter().map(|&item| operator.row(item as usize));
    let mut propagated = sparse::product(&Sparse::from_rows(first_rows), features);
    for radius in (radii.features..first_radius).rev() {
        let mut next = Array2::zeros((search.within[radius], propagated.ncols()));
        sparse::multiply(renumbered, 1.0, propagated.view(), next.view_mut(), false);
        propagated = next;
    }
    propagated
}
