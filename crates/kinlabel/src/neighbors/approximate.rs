//! Neighbours in a large set: the items are clustered, and each probes only the clusters nearest to it.
//!
//! Unlike a walk on a graph this is all dense products, and its recall can be read off beforehand: the true neighbours
//! of a sample show how many clusters must be probed.

use kinlabel_kernels::random;
use ndarray::Array2;

use super::inverted::{self, InvertedFile};
use super::points::Points;
use super::{exact, kmeans};
use crate::run::Task;
use crate::{Result, Run};

/// The mean size of a cluster, unless k is larger or the items are very many.
const CLUSTER_SIZE: usize = 256;
/// K-means sees this many items for each cluster.
const TRAINING_ITEMS_PER_CLUSTER: usize = 32;
const KMEANS_ITERATIONS: usize = 4;
/// The items whose true neighbours are found, to measure the recall.
const RECALL_SAMPLE: usize = 384;
/// Items without any structure would otherwise cost as much as an exact search.
const MAX_PROBES: usize = 96;
/// Neighbours, or probes, of the queries that are searched together.
const MAX_BATCH_ENTRIES: usize = 1 << 22;

/// The result of a [`search`].
pub struct Found {
    /// A list of k ids for each item.
    pub ids: Vec<u32>,
    /// The fraction of the true neighbours of a sample that lie in the probed clusters.
    pub recall: f32,
}

/// For each of `items`, which must be in increasing order, about its `k` nearest among them.
///
/// It probes the fewest clusters that reach `target_recall`, but no more than [`MAX_PROBES`].
///
/// # Errors
/// Only if the run is cancelled.
pub fn search(points: &Points, items: &[u32], k: usize, target_recall: f32, run: &Run) -> Result<Found> {
    // One step for each item goes to ranking its clusters.
    let task = run.task("neighbours", items.len() * (1 + inverted::STEPS_PER_QUERY));
    let unseen = run.part().task("neighbours", 0);

    let centroids = train_centroids(points, items, k, &unseen)?;
    let index = Index::new(points, items, &centroids, &task)?;
    let recalls = index.recall_by_probes(k, &unseen)?;
    let probes = (1..index.max_probes).find(|&probes| recalls[probes] >= target_recall).unwrap_or(index.max_probes);
    let ids = index.search(k, probes, &task, &unseen)?;
    Ok(Found { ids, recall: recalls[probes] })
}

/// K-means on a sample of the items, from a fixed random start.
fn train_centroids(points: &Points, items: &[u32], k: usize, task: &Task) -> Result<Array2<f32>> {
    // Past a few thousand clusters, finding the nearest centroids would cost more than searching their clusters.
    let max_clusters = 2 * items.len().isqrt();
    let clusters = items.len().div_ceil(CLUSTER_SIZE.max(k)).min(max_clusters);

    let mut sample = items.to_vec();
    fastrand::Rng::with_seed(0).shuffle(&mut sample);
    sample.truncate(TRAINING_ITEMS_PER_CLUSTER * clusters);
    let mut centroids = points.gather(sample[..clusters].iter().map(|&item| item as usize));
    for _ in 0..KMEANS_ITERATIONS {
        kmeans::iterate(points, &sample, &mut centroids, task)?;
    }
    Ok(centroids)
}

/// The clustered items. A position is an index into `items`.
struct Index<'a, 'features> {
    items: &'a [u32],
    file: InvertedFile<'a, 'features>,
    max_probes: usize,
    /// For each position, the `max_probes` nearest clusters, nearest first.
    ranked_clusters: Vec<u32>,
    /// For each position, the nearest cluster, which holds the item.
    cluster_of: Vec<u32>,
}

impl<'a, 'features> Index<'a, 'features> {
    fn new(points: &'a Points<'features>, items: &'a [u32], centroids: &Array2<f32>, task: &Task) -> Result<Self> {
        let clusters = centroids.nrows();
        let max_probes = clusters.min(MAX_PROBES);
        let candidates = kmeans::centroid_blocks(centroids.view());
        let ranked_clusters = exact::search(&candidates, points, items, max_probes, task)?;
        let cluster_of: Vec<u32> = ranked_clusters.iter().step_by(max_probes).copied().collect();
        let file = InvertedFile { points, members: kmeans::members(clusters, &cluster_of, items) };
        Ok(Self { items, file, max_probes, ranked_clusters, cluster_of })
    }

    fn nearest_clusters(&self, position: usize, count: usize) -> &[u32] {
        &self.ranked_clusters[position * self.max_probes..][..count]
    }

    fn items_at(&self, positions: &[usize]) -> Vec<u32> {
        positions.iter().map(|&position| self.items[position]).collect()
    }

    /// The recall that a sample has with each number of probes, from 0 to `max_probes`.
    fn recall_by_probes(&self, k: usize, task: &Task) -> Result<Vec<f32>> {
        let sample = random::sample(self.items.len(), RECALL_SAMPLE);
        let true_lists = self.file.search_everywhere(&self.items_at(&sample), k, task)?;

        let mut total = 0usize;
        // The true neighbours that lie in their query's nearest cluster, in its second nearest, and so on.
        let mut found_by_probe = vec![0usize; self.max_probes];
        for (&position, true_list) in sample.iter().zip(true_lists) {
            let probes = self.nearest_clusters(position, self.max_probes);
            for neighbor in true_list.into_iter().filter(|&neighbor| neighbor != self.items[position]) {
                total += 1;
                let cluster = self.cluster_of[self.items.partition_point(|&item| item < neighbor)];
                if let Some(probe) = probes.iter().position(|&probed| probed == cluster) {
                    found_by_probe[probe] += 1;
                }
            }
        }
        let recall = |probes: usize| found_by_probe[..probes].iter().sum::<usize>() as f32 / total.max(1) as f32;
        Ok((0..=self.max_probes).map(recall).collect())
    }

    /// A list of `k` for each item. Only the search with `probes` clusters advances `task`.
    fn search(&self, k: usize, probes: usize, task: &Task, unseen: &Task) -> Result<Vec<u32>> {
        // The items of one cluster probe much the same clusters, so they go into the same batch.
        let mut positions: Vec<usize> = (0..self.items.len()).collect();
        positions.sort_by_key(|&position| self.cluster_of[position]);
        let batch_size = (MAX_BATCH_ENTRIES / k.max(probes)).max(1);

        let mut ids = vec![0; self.items.len() * k];
        for batch in positions.chunks(batch_size) {
            let queries = self.items_at(batch);
            let mut lists = self.file.search(&queries, |index| self.nearest_clusters(batch[index], probes), k, task)?;
            self.complete_short_lists(&queries, &mut lists, k, unseen)?;
            for (&position, list) in batch.iter().zip(lists) {
                ids[position * k..][..k].copy_from_slice(&list);
            }
        }
        Ok(ids)
    }

    /// Where the probed clusters held fewer than `k` items, searches all the clusters.
    fn complete_short_lists(&self, queries: &[u32], lists: &mut [Vec<u32>], k: usize, task: &Task) -> Result<()> {
        let short: Vec<usize> = (0..lists.len()).filter(|&index| lists[index].len() < k).collect();
        let repeated: Vec<u32> = short.iter().map(|&index| queries[index]).collect();
        let complete = self.file.search_everywhere(&repeated, k, task)?;
        for (index, list) in short.into_iter().zip(complete) {
            lists[index] = list;
        }
        Ok(())
    }
}
