//! Compares every query with every candidate, by blocked matrix products.

use rayon::prelude::*;

use super::points::{Block, Points};
use crate::Result;
use crate::run::Task;
use kinlabel_kernels::pool::Pool;
use kinlabel_kernels::top::{self, Nearest};

/// Queries that one thread takes at a time.
pub const BAND: usize = 96;

pub fn blocks(points: &Points, ids: &[u32]) -> Vec<Block> {
    ids.par_chunks(Block::SIZE).map(|ids| Block::of(points, ids)).collect()
}

/// For each of the `queries`, the ids of its `k` nearest candidates, by distance and then by id.
pub fn search(blocks: &[Block], points: &Points, queries: &[u32], k: usize, task: &Task) -> Result<Vec<u32>> {
    let mut found = vec![0; queries.len() * k];
    let pool = Pool::<(Vec<f32>, Vec<f32>, Vec<Nearest>)>::default();
    found.par_chunks_mut(BAND * k).zip(queries.par_chunks(BAND)).try_for_each(|(found, band)| {
        pool.with(|(rows, distances, nearest)| {
            let queries = points.queries(band, rows);
            nearest.resize(BAND, Nearest::new(k));
            for block in blocks {
                block
                    .distances(queries, distances)
                    .zip(&mut *nearest)
                    .for_each(|(row, nearest)| block.offer(row, nearest));
            }
            for (found, nearest) in found.chunks_mut(k).zip(nearest) {
                found.iter_mut().zip(nearest.take()).for_each(|(found, key)| *found = top::id(key));
            }
        });
        task.advance(band.len())
    })?;
    Ok(found)
}
