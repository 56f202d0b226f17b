//! An inverted file: points listed by cluster, so that a query need be compared with only some clusters.

use std::sync::{Mutex, PoisonError};

use kinlabel_kernels::pool::Pool;
use kinlabel_kernels::top::{self, Nearest};
use rayon::prelude::*;

use super::block::{BAND_SIZE, BLOCK_SIZE, Band, Block};
use super::points::Points;
use crate::Result;
use crate::data::Sparse;
use crate::run::Task;

/// A search advances its task by about this many steps for each query.
pub const STEPS_PER_QUERY: usize = 2;

/// Points and their clusters.
pub struct InvertedFile<'a, 'features> {
    pub points: &'a Points<'features>,
    /// Row c lists the points of cluster c.
    pub members: Sparse<()>,
}

impl InvertedFile<'_, '_> {
    /// The true `k` nearest points of each query.
    ///
    /// # Errors
    /// Only if the run is cancelled.
    pub fn search_everywhere(&self, queries: &[u32], k: usize, task: &Task) -> Result<Vec<Vec<u32>>> {
        let all_clusters: Vec<u32> = (0..self.members.rows() as u32).collect();
        self.search(queries, |_| &all_clusters, k, task)
    }

    /// For each `queries[i]`, its `k` nearest points in the clusters `probes(i)`, or all of them if they hold fewer.
    ///
    /// The work goes cluster by cluster, so that each is packed once. The best k of a set do not depend on the order
    /// in which threads offer them.
    ///
    /// # Errors
    /// Only if the run is cancelled.
    pub fn search<'p>(
        &self,
        queries: &[u32],
        probes: impl Fn(usize) -> &'p [u32],
        k: usize,
        task: &Task,
    ) -> Result<Vec<Vec<u32>>> {
        let clusters = self.members.rows();
        let probes_of = |index: usize| probes(index).iter().map(move |&cluster| (cluster, index as u32, ()));
        let probed_by = Sparse::from_entries(clusters, (0..queries.len()).flat_map(probes_of));

        let nearest: Vec<Mutex<Nearest>> = queries.iter().map(|_| Mutex::new(Nearest::new(k))).collect();
        let bands = Pool::<Band>::default();
        // Clusters differ in size, so each is a job of its own.
        (0..clusters).into_par_iter().with_max_len(1).try_for_each(|cluster| {
            let indices = probed_by.columns(cluster);
            if indices.is_empty() {
                return Ok(());
            }
            bands.with(|band| self.scan_cluster(cluster, indices, queries, &nearest, band));
            task.advance(STEPS_PER_QUERY * queries.len() / clusters)
        })?;
        Ok(nearest.into_par_iter().map(into_ids).collect())
    }

    /// For each i in `indices`, offers the points of `cluster` to `nearest[i]` at their distances from `queries[i]`.
    fn scan_cluster(
        &self,
        cluster: usize,
        indices: &[u32],
        queries: &[u32],
        nearest: &[Mutex<Nearest>],
        band: &mut Band,
    ) {
        let members = self.members.columns(cluster);
        let blocks: Vec<Block> = members.chunks(BLOCK_SIZE).map(|ids| Block::gather(self.points, ids)).collect();
        for indices in indices.chunks(BAND_SIZE) {
            band.load(self.points, indices.iter().map(|&index| queries[index as usize]));
            for block in &blocks {
                for (distances, &index) in band.squared_distances(block).zip(indices) {
                    let mut nearest = nearest[index as usize].lock().unwrap_or_else(PoisonError::into_inner);
                    block.offer(distances, &mut nearest);
                }
            }
        }
    }
}

fn into_ids(nearest: Mutex<Nearest>) -> Vec<u32> {
    let mut nearest = nearest.into_inner().unwrap_or_else(PoisonError::into_inner);
    nearest.take().map(top::id).collect()
}
