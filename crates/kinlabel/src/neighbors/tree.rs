//! Exact neighbours in few dimensions, by a k-d tree.

use rayon::prelude::*;

use super::points::Points;
use crate::Result;
use crate::run::Task;
use kinlabel_kernels::top::{self, Nearest};
use kinlabel_kernels::{rows, vectorized};

pub const MOST_DIMENSIONS: usize = 4;
const LEAF: usize = 64;

type Point = [f32; MOST_DIMENSIONS];

struct Node {
    low: Point,
    high: Point,
    /// Lets a search pass over a crowd of identical points.
    least_id: u32,
    content: Content,
}

enum Content {
    Halves(Box<[Node; 2]>),
    Leaf { ids: Vec<u32>, axes: Vec<[f32; LEAF]> },
}

pub fn search(points: &Points, k: usize, task: &Task) -> Result<Vec<u32>> {
    let all = points.gather(0..points.len());
    let point = |id: u32| {
        let mut point = Point::default();
        point[..all.ncols()].copy_from_slice(rows::row(&all, id as usize));
        (point, id)
    };
    let mut entries: Vec<(Point, u32)> = (0..points.len() as u32).map(point).collect();
    let root = Node::new(&mut entries, all.ncols());
    // Queries in the tree's order meet the same leaves one after another.
    let mut found = vec![0; points.len() * k];
    let mut lists = super::rows_in_order(&mut found, k, entries.iter().map(|entry| entry.1));
    lists.par_chunks_mut(LEAF).zip(entries.par_chunks(LEAF)).try_for_each(|(lists, queries)| {
        let mut nearest = Nearest::new(k);
        for (list, (query, _)) in lists.iter_mut().zip(queries) {
            root.search(query, &mut nearest);
            list.iter_mut().zip(nearest.take()).for_each(|(found, key)| *found = top::id(key));
        }
        task.advance(queries.len())
    })?;
    Ok(found)
}

impl Node {
    fn new(entries: &mut [(Point, u32)], dimensions: usize) -> Self {
        let extreme = |start: f32, pick: fn(f32, f32) -> f32| {
            std::array::from_fn(|axis| entries.iter().map(|entry| entry.0[axis]).fold(start, pick))
        };
        let (low, high): (Point, Point) = (extreme(f32::MAX, f32::min), extreme(f32::MIN, f32::max));
        let least_id = entries.iter().map(|entry| entry.1).min().unwrap_or(0);
        let content = if entries.len() <= LEAF {
            let axis =
                |axis| std::array::from_fn(|at| entries.get(at).map_or(0.0, |entry: &(Point, u32)| entry.0[axis]));
            Content::Leaf {
                ids: entries.iter().map(|entry| entry.1).collect(),
                axes: (0..dimensions).map(axis).collect(),
            }
        } else {
            let axis = rows::argmax(&std::array::from_fn::<_, MOST_DIMENSIONS, _>(|axis| high[axis] - low[axis]));
            let middle = (entries.len() / 2).next_multiple_of(LEAF);
            entries.select_nth_unstable_by(middle, |a, b| a.0[axis].total_cmp(&b.0[axis]).then(a.1.cmp(&b.1)));
            let (left, right) = entries.split_at_mut(middle);
            Content::Halves(Box::new(
                rayon::join(|| Self::new(left, dimensions), || Self::new(right, dimensions)).into(),
            ))
        };
        Self { low, high, least_id, content }
    }

    /// No point within has a smaller key.
    fn least_key(&self, query: &Point) -> u64 {
        let gap = |axis: usize| (self.low[axis] - query[axis]).max(query[axis] - self.high[axis]).max(0.0);
        top::key((0..MOST_DIMENSIONS).fold(0.0, |sum, axis| sum + gap(axis) * gap(axis)), self.least_id)
    }

    fn search(&self, query: &Point, nearest: &mut Nearest) {
        match &self.content {
            Content::Halves(halves) => {
                let keys = [halves[0].least_key(query), halves[1].least_key(query)];
                for half in if keys[0] <= keys[1] { [0, 1] } else { [1, 0] } {
                    if keys[half] < nearest.bound() {
                        halves[half].search(query, nearest);
                    }
                }
            }
            Content::Leaf { ids, axes } => {
                let mut distances = [0.0; LEAF];
                vectorized(
                    #[inline(always)]
                    || {
                        for (values, query) in axes.iter().zip(query) {
                            distances
                                .iter_mut()
                                .zip(values)
                                .for_each(|(sum, value)| *sum += (value - query) * (value - query));
                        }
                    },
                );
                nearest.offer(&distances[..ids.len()], |at| ids[at]);
            }
        }
    }
}
