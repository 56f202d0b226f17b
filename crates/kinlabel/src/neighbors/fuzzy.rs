//! UMAP's fuzzy graph (McInnes, Healy and Melville, 2018).
//!
//! With ρ_i the distance from item i to its nearest neighbour that is not a copy of it:
//!
//! ```text
//! w(i,j) = exp(-max(0, d(i,j) - ρ_i) / σ_i)      j's membership, with σ_i such that Σ_j w(i,j) = log2(k)
//! B(i,j) = w(i,j) + w(j,i) - w(i,j)·w(j,i)       the weight of the edge
//! ```

use itertools::Itertools;
use rayon::prelude::*;

use crate::data::{Graph, RankedLists, Sparse};

// These three are umap-learn's.
const MAX_BISECTIONS: usize = 64;
/// How near to log2(k) the memberships must sum.
const TOLERANCE: f32 = 1e-5;
/// The least σ, as a fraction of the mean distance.
const MIN_SIGMA_SCALE: f32 = 1e-3;

/// Lighter edges are dropped, since a graph's weights must stay positive.
const MIN_WEIGHT: f32 = 1e-30;
const ROWS_PER_TASK: usize = 64;

/// Replaces an item's distances to its neighbours by their memberships w. `k` counts the item too.
pub fn memberships(distances: &mut [f32], k: usize) {
    let rho = distances.iter().copied().filter(|&distance| distance > 0.0).reduce(f32::min).unwrap_or(0.0);
    let sigma = find_sigma(distances, rho, k);
    for distance in distances {
        *distance = membership(*distance, rho, sigma);
    }
}

fn membership(distance: f32, rho: f32, sigma: f32) -> f32 {
    if distance > rho { ((rho - distance) / sigma).exp() } else { 1.0 }
}

/// Finds σ by bisection, after doubling it until it is too large.
fn find_sigma(distances: &[f32], rho: f32, k: usize) -> f32 {
    let target = (k as f32).log2();
    let mean_distance = distances.iter().sum::<f32>() / k as f32;
    let min_sigma = MIN_SIGMA_SCALE * mean_distance;

    let mut low = 0.0;
    let mut high = f32::INFINITY;
    let mut sigma = mean_distance;
    for _ in 0..MAX_BISECTIONS {
        let excess = distances.iter().map(|&distance| membership(distance, rho, sigma)).sum::<f32>() - target;
        if excess.abs() < TOLERANCE {
            break;
        }
        if excess > 0.0 {
            if sigma < min_sigma {
                break;
            }
            high = sigma;
        } else {
            low = sigma;
        }
        sigma = if high.is_finite() { (low + high) / 2.0 } else { 2.0 * sigma };
    }
    sigma.max(min_sigma)
}

/// The graph B, which links two items if either lists the other. `distances` has one for each entry of `lists`.
pub fn fuzzy_graph(lists: &RankedLists, distances: Vec<f32>) -> Graph {
    let items = lists.items();
    let k = lists.depth();
    // The first entry of each list is the item itself, which has no membership.
    let mut weights = distances;
    weights.par_chunks_mut(k).with_min_len(ROWS_PER_TASK).for_each(|row| memberships(&mut row[1..], k));
    let rows = lists.rows().zip(weights.chunks(k));
    let rows = rows.map(|(ids, weights)| ids.iter().copied().zip(weights.iter().copied()).skip(1));

    // Transposing sorts each row, as the merge needs.
    let incoming = Sparse::from_rows(rows).transposed(items);
    let outgoing = incoming.transposed(items);
    let edges_of = |item| {
        let pairs = outgoing.row(item).merge_join_by(incoming.row(item), |(a, _), (b, _)| a.cmp(b));
        let edges = pairs.map(|pair| pair.reduce(|(other, a), (_, b)| (other, a + b - a * b)));
        edges.filter(|&(_, weight)| weight > MIN_WEIGHT)
    };
    Graph::trusted(Sparse::from_rows((0..items).map(edges_of)))
}

#[cfg(test)]
mod tests {
    use safetensors::SafeTensors;

    use super::*;
    use crate::Run;
    use crate::data::{Features, Metric};
    use crate::neighbors::{Neighbors, Points, SearchParams};

    #[test]
    fn the_graph_is_umap_learns() {
        let file = SafeTensors::deserialize(include_bytes!("../../tests/fixtures/fuzzy.safetensors")).unwrap();
        let tensor = |name: &str| -> Vec<f32> { bytemuck::pod_collect_to_vec(file.tensor(name).unwrap().data()) };
        let features = Features::new(tensor("points"), 7).unwrap();
        for metric in [Metric::Cosine, Metric::Euclidean] {
            let neighbors = Neighbors::find(&features, metric, 15, &SearchParams::default(), &Run::default()).unwrap();
            let distances = Points::new(&features, metric).distances(&neighbors.lists);
            let mut errors = tensor(&metric.to_string());
            for (source, target, weight) in fuzzy_graph(&neighbors.lists, distances).edges() {
                errors[source as usize * features.items() + target as usize] -= weight;
            }
            assert!(errors.iter().all(|error| error.abs() < 1e-3), "{metric}");
        }
    }
}
