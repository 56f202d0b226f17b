//! UMAP's fuzzy graph (McInnes, Healy and Melville, 2018).

use itertools::{EitherOrBoth, Itertools};
use rayon::prelude::*;

use crate::data::{Graph, RankedLists, Sparse};

/// Replaces an item's distances to its neighbours by weights: 1 for the nearest, falling off so that they sum to
/// `log2(k)`, where `k` counts the item too.
pub fn memberships(distances: &mut [f32], k: usize) {
    let nearest = distances.iter().copied().filter(|&distance| distance > 0.0).reduce(f32::min).unwrap_or(0.0);
    let mean = distances.iter().sum::<f32>() / k as f32;
    let weight =
        |distance: f32, width: f32| if distance > nearest { ((nearest - distance) / width).exp() } else { 1.0 };
    let (mut low, mut high, mut width) = (0.0, f32::INFINITY, mean);
    for _ in 0..64 {
        let excess = distances.iter().map(|&distance| weight(distance, width)).sum::<f32>() - (k as f32).log2();
        if excess.abs() < 1e-5 || width < 1e-3 * mean && excess > 0.0 {
            break;
        }
        *(if excess > 0.0 { &mut high } else { &mut low }) = width;
        width = if high.is_finite() { (low + high) / 2.0 } else { 2.0 * width };
    }
    distances.iter_mut().for_each(|distance| *distance = weight(*distance, width.max(1e-3 * mean)));
}

/// Joins each item's memberships with those in it: two items are linked if either is the other's neighbour.
pub fn fuzzy_graph(lists: &RankedLists, mut distances: Vec<f32>) -> Graph {
    let k = lists.depth();
    distances.par_chunks_mut(k).with_min_len(64).for_each(|row| memberships(&mut row[1..], k));
    let rows = lists
        .rows()
        .zip(distances.chunks(k))
        .map(|(ids, weights)| ids.iter().copied().zip(weights.iter().copied()).skip(1));
    // Transposing sorts each row.
    let incoming = Sparse::from_rows(rows).transposed(lists.items());
    let outgoing = incoming.transposed(lists.items());
    let joined = |item| {
        let union = |pair: EitherOrBoth<(u32, f32)>| pair.reduce(|(id, a), (_, b)| (id, a + b - a * b));
        outgoing
            .row(item)
            .merge_join_by(incoming.row(item), |a, b| a.0.cmp(&b.0))
            .map(union)
            .filter(|edge| edge.1 > 1e-30)
    };
    Graph::trusted(Sparse::from_rows((0..lists.items()).map(joined)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Run;
    use crate::data::{Features, Metric};
    use crate::neighbors::{Neighbors, Points, SearchParams};

    #[test]
    fn the_graph_is_umap_learns() {
        let file =
            safetensors::SafeTensors::deserialize(include_bytes!("../../tests/fixtures/fuzzy.safetensors")).unwrap();
        let values = |name: &str| crate::formats::numbers::floats(&file.tensor(name).unwrap()).unwrap();
        let features = Features::new(values("points"), 7).unwrap();
        for metric in [Metric::Cosine, Metric::Euclidean] {
            let lists =
                Neighbors::find(&features, metric, 15, &SearchParams::default(), &Run::default()).unwrap().lists;
            let mut errors = values(&metric.to_string());
            for (source, target, weight) in
                fuzzy_graph(&lists, Points::new(&features, metric).distances(&lists)).edges()
            {
                errors[(60 * source + target) as usize] -= weight;
            }
            assert!(errors.iter().all(|error| error.abs() < 1e-3), "{metric}");
        }
    }
}
