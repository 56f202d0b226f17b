//! Neighbours in a large set: the items are clustered, and each is compared only with the clusters nearest to it.
//!
//! Unlike a walk on a graph this is all dense products, and its recall can be read off beforehand: the true neighbours
//! of a sample show how many clusters must be probed.

use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::exact::{self, BAND};
use super::points::{Block, Points};
use super::{Found, clusters};
use crate::data::Sparse;
use crate::run::Task;
use crate::{Result, Run};
use kinlabel_kernels::factor;
use kinlabel_kernels::pool::Pool;
use kinlabel_kernels::top::{self, Nearest};

const CLUSTER_SIZE: usize = 256;
const RECALL_SAMPLE: usize = 384;
/// Items without any structure would otherwise cost as much as an exact search.
const MOST_PROBES: usize = 96;
/// Neighbours and probes in memory at once.
const SLAB_ENTRIES: usize = 1 << 22;

struct Index<'a, 'f> {
    points: &'a Points<'f>,
    members: Sparse<()>,
    k: usize,
}

/// For each of `items`, in their order, about its `k` nearest among them.
pub fn search(points: &Points, items: &[u32], k: usize, recall: f32, seed: u64, run: &Run) -> Result<Found> {
    let quiet = run.part().task("neighbours", 0);
    let mut shuffled = items.to_vec();
    fastrand::Rng::with_seed(seed).shuffle(&mut shuffled);
    // Past a few thousand clusters, finding the nearest centres would cost more than searching them.
    let count = items.len().div_ceil(CLUSTER_SIZE.max(k)).min(2 * items.len().isqrt());
    let task = run.task("neighbours", items.len() * 3);
    let mut centres = points.gather(shuffled[..count].iter().map(|&item| item as usize));
    clusters::improve(points, &shuffled[..items.len().min(32 * count)], &mut centres, 4, &quiet)?;
    let centres = clusters::as_blocks(centres.view());
    let most_probes = count.min(MOST_PROBES);
    let ranked = exact::search(&centres, points, items, most_probes, &task)?;
    let probed = |place: usize| &ranked[place * most_probes..][..most_probes];
    let home: Vec<u32> = (0..items.len()).map(|place| probed(place)[0]).collect();
    let index = Index { points, members: clusters::members(count, &home, items), k };

    let sample = factor::sample(items.len(), RECALL_SAMPLE);
    let truth = index.probe(&sample.iter().map(|&place| items[place]).collect::<Vec<_>>(), |_| None, &quiet)?;
    let mut hits = vec![0; most_probes + 1];
    for (&place, neighbours) in sample.iter().zip(truth) {
        for neighbour in neighbours.into_iter().filter(|&neighbour| neighbour != items[place]) {
            let cluster = home[items.partition_point(|&item| item < neighbour)];
            hits[probed(place).iter().position(|&probe| probe == cluster).unwrap_or(most_probes)] += 1;
        }
    }
    let recall_at =
        |probes: usize| hits[..probes].iter().sum::<usize>() as f32 / hits.iter().sum::<usize>().max(1) as f32;
    let probes = (1..most_probes).find(|&probes| recall_at(probes) >= recall).unwrap_or(most_probes);

    let mut places: Vec<usize> = (0..items.len()).collect();
    places.sort_by_key(|&place| home[place]);
    let mut ids = vec![0; items.len() * k];
    for slab in places.chunks((SLAB_ENTRIES / k.max(probes)).max(1)) {
        let queries: Vec<u32> = slab.iter().map(|&place| items[place]).collect();
        let found = index.probe(&queries, |query| Some(&probed(slab[query])[..probes]), &task)?;
        // Where the probed clusters hold too few items, all are searched.
        let short: Vec<u32> =
            queries.iter().zip(&found).filter(|(_, found)| found.len() < k).map(|(&query, _)| query).collect();
        let mut again = index.probe(&short, |_| None, &quiet)?.into_iter();
        for (&place, found) in slab.iter().zip(found) {
            let found = if found.len() < k { again.next().expect("one for each") } else { found };
            ids[place * k..][..k].copy_from_slice(&found);
        }
    }
    Ok(Found { ids, recall: Some(recall_at(probes)) })
}

impl Index<'_, '_> {
    /// Compares each query with the clusters that `probes` names, or else with all.
    ///
    /// The best k of a set do not depend on the order in which threads offer them.
    fn probe<'p>(
        &self,
        queries: &[u32],
        probes: impl Fn(usize) -> Option<&'p [u32]> + Clone,
        task: &Task,
    ) -> Result<Vec<Vec<u32>>> {
        let clusters = self.members.rows();
        let everywhere: Vec<u32> = (0..clusters as u32).collect();
        let nearest: Vec<Mutex<Nearest>> = queries.iter().map(|_| Mutex::new(Nearest::new(self.k))).collect();
        let pool = Pool::<(Vec<f32>, Vec<f32>)>::default();
        let visits = (0..queries.len()).flat_map(|query| {
            probes(query).unwrap_or(&everywhere).iter().map(move |&cluster| (cluster, query as u32, ()))
        });
        let visitors = Sparse::from_entries(clusters, visits);
        (0..clusters).into_par_iter().with_max_len(1).try_for_each(|cluster| {
            let visitors = visitors.columns(cluster);
            if visitors.is_empty() {
                return Ok(());
            }
            let blocks: Vec<Block> =
                self.members.columns(cluster).chunks(Block::SIZE).map(|ids| Block::of(self.points, ids)).collect();
            pool.with(|(rows, distances)| {
                for band in visitors.chunks(BAND) {
                    let rows = self
                        .points
                        .queries(&band.iter().map(|&query| queries[query as usize]).collect::<Vec<_>>(), rows);
                    for block in &blocks {
                        for (row, &query) in block.distances(rows, distances).zip(band) {
                            block.offer(
                                row,
                                &mut nearest[query as usize].lock().unwrap_or_else(PoisonError::into_inner),
                            );
                        }
                    }
                }
            });
            task.advance(2 * queries.len() / clusters)
        })?;
        let ids = |nearest: Mutex<Nearest>| {
            nearest.into_inner().unwrap_or_else(PoisonError::into_inner).take().map(top::id).collect()
        };
        Ok(nearest.into_par_iter().map(ids).collect())
    }
}
