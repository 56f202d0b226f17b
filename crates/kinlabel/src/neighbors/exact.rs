//! Compares every query with every candidate, by blocked matrix products.

use kinlabel_kernels::pool::Pool;
use kinlabel_kernels::top::{self, Nearest};
use rayon::prelude::*;

use super::block::{BAND_SIZE, BLOCK_SIZE, Band, Block};
use super::points::Points;
use crate::Result;
use crate::run::Task;

/// The points `ids`, as the candidates of a [`search`].
pub fn blocks(points: &Points, ids: &[u32]) -> Vec<Block> {
    ids.par_chunks(BLOCK_SIZE).map(|ids| Block::gather(points, ids)).collect()
}

/// For each of the `queries` among `points`, the ids of its `k` nearest candidates, by distance and then by id.
///
/// `k` must be from 1 to the number of candidates. `task` advances by one for each query.
///
/// # Errors
/// Only if the run is cancelled.
pub fn search(blocks: &[Block], points: &Points, queries: &[u32], k: usize, task: &Task) -> Result<Vec<u32>> {
    let mut ids = vec![0; queries.len() * k];
    let workspaces = Pool::<Workspace>::default();
    ids.par_chunks_mut(BAND_SIZE * k).zip(queries.par_chunks(BAND_SIZE)).try_for_each(|(lists, queries)| {
        workspaces.with(|workspace| workspace.search_band(blocks, points, queries, k, lists));
        task.advance(queries.len())
    })?;
    Ok(ids)
}

#[derive(Default)]
struct Workspace {
    band: Band,
    /// One for each query of the band.
    nearest: Vec<Nearest>,
}

impl Workspace {
    fn search_band(&mut self, blocks: &[Block], points: &Points, queries: &[u32], k: usize, lists: &mut [u32]) {
        self.band.load(points, queries.iter().copied());
        self.nearest.resize(BAND_SIZE, Nearest::new(k));
        for block in blocks {
            for (distances, nearest) in self.band.squared_distances(block).zip(&mut self.nearest) {
                block.offer(distances, nearest);
            }
        }
        for (list, nearest) in lists.chunks_mut(k).zip(&mut self.nearest) {
            for (id, key) in list.iter_mut().zip(nearest.take()) {
                *id = top::id(key);
            }
        }
    }
}
