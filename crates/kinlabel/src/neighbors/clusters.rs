//! K-means.

use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;

use super::exact;
use super::points::{Block, Points};
use crate::Result;
use crate::data::Sparse;
use crate::run::Task;

/// The centres as candidates, each with its number as its id.
pub fn as_blocks(centres: ArrayView2<f32>) -> Vec<Block> {
    let parts = centres.axis_chunks_iter(ndarray::Axis(0), Block::SIZE).zip((0..).step_by(Block::SIZE));
    parts.map(|(part, first)| Block::new(part, (first..first + part.nrows() as u32).collect())).collect()
}

/// Row c lists the `items` whose entry in `cluster_of` is c.
pub fn members(clusters: usize, cluster_of: &[u32], items: &[u32]) -> Sparse<()> {
    Sparse::from_entries(clusters, cluster_of.iter().zip(items).map(|(&cluster, &item)| (cluster, item, ())))
}

/// Moves `centres` to the means of the `items` nearest them, `rounds` times.
pub fn improve(points: &Points, items: &[u32], centres: &mut Array2<f32>, rounds: usize, task: &Task) -> Result<()> {
    for _ in 0..rounds {
        let members =
            members(centres.nrows(), &exact::search(&as_blocks(centres.view()), points, items, 1, task)?, items);
        let centres = centres.as_slice_mut().expect("standard layout").par_chunks_mut(points.dimensions());
        centres.enumerate().filter(|(cluster, _)| !members.columns(*cluster).is_empty()).for_each(
            |(cluster, centre)| {
                let (members, mut point) = (members.columns(cluster), vec![0.0; centre.len()]);
                centre.fill(0.0);
                for &member in members {
                    points.write(member as usize, &mut point);
                    centre.iter_mut().zip(&point).for_each(|(sum, value)| *sum += value);
                }
                centre.iter_mut().for_each(|sum| *sum /= members.len() as f32);
            },
        );
    }
    Ok(())
}
