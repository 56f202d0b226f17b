//! K-means by Lloyd's algorithm.

use ndarray::{Array2, ArrayView2, Axis};
use rayon::prelude::*;

use super::block::{BLOCK_SIZE, Block};
use super::exact;
use super::points::Points;
use crate::Result;
use crate::data::Sparse;
use crate::run::Task;

/// The centroids as candidates for a search, each with its cluster's number as its id.
pub fn centroid_blocks(centroids: ArrayView2<f32>) -> Vec<Block> {
    let mut blocks = Vec::new();
    for (index, part) in centroids.axis_chunks_iter(Axis(0), BLOCK_SIZE).enumerate() {
        let first = (index * BLOCK_SIZE) as u32;
        blocks.push(Block::new(part, (first..).take(part.nrows()).collect()));
    }
    blocks
}

/// Row c lists each `items[i]` for which `cluster_of[i]` is c.
pub fn members(clusters: usize, cluster_of: &[u32], items: &[u32]) -> Sparse<()> {
    let entries = cluster_of.iter().zip(items).map(|(&cluster, &item)| (cluster, item, ()));
    Sparse::from_entries(clusters, entries)
}

/// Moves each centroid to the mean of the `items` nearest to it. One that is nearest to none stays where it is.
///
/// # Errors
/// Only if the run is cancelled.
pub fn iterate(points: &Points, items: &[u32], centroids: &mut Array2<f32>, task: &Task) -> Result<()> {
    let cluster_of = exact::search(&centroid_blocks(centroids.view()), points, items, 1, task)?;
    let members = members(centroids.nrows(), &cluster_of, items);
    let centroids = centroids.as_slice_mut().expect("standard layout").par_chunks_mut(points.dimensions());
    centroids.enumerate().for_each(|(cluster, centroid)| move_to_mean(centroid, points, members.columns(cluster)));
    Ok(())
}

fn move_to_mean(centroid: &mut [f32], points: &Points, members: &[u32]) {
    if members.is_empty() {
        return;
    }
    centroid.fill(0.0);
    let mut point = vec![0.0; centroid.len()];
    for &member in members {
        points.write(member as usize, &mut point);
        for (sum, value) in centroid.iter_mut().zip(&point) {
            *sum += value;
        }
    }
    for sum in centroid {
        *sum /= members.len() as f32;
    }
}
