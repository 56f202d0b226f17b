//! Exact neighbours in few dimensions, by a k-d tree.

use kinlabel_kernels::top::{self, Nearest};
use kinlabel_kernels::{rows, vectorized};
use rayon::prelude::*;

use super::points::Points;
use super::reorder::rows_in_order;
use crate::Result;
use crate::run::Task;

/// The most dimensions in which a tree is searched.
pub const MAX_DIMENSIONS: usize = 4;
const LEAF_SIZE: usize = 64;

/// Padded with zeros.
type Coordinates = [f32; MAX_DIMENSIONS];

struct Point {
    coordinates: Coordinates,
    id: u32,
}

struct Node {
    /// The lowest corner of the bounding box.
    low: Coordinates,
    /// Its highest corner.
    high: Coordinates,
    /// Lets a search pass over a large number of identical points.
    min_id: u32,
    content: Content,
}

enum Content {
    Children(Box<[Node; 2]>),
    Leaf(Leaf),
}

struct Leaf {
    ids: Vec<u32>,
    /// The points' coordinates on each axis, padded with zeros.
    axes: Vec<[f32; LEAF_SIZE]>,
}

/// For each point, the ids of its `k` nearest, by distance and then by id. `task` advances by one for each point.
///
/// # Errors
/// Only if the run is cancelled.
pub fn search(points: &Points, k: usize, task: &Task) -> Result<Vec<u32>> {
    let dimensions = points.dimensions();
    let mut tree_points = Vec::with_capacity(points.len());
    for item in 0..points.len() {
        let mut coordinates = Coordinates::default();
        points.write(item, &mut coordinates[..dimensions]);
        tree_points.push(Point { coordinates, id: item as u32 });
    }
    let root = Node::new(&mut tree_points, dimensions);

    // Building the tree has sorted the points by leaf. Queries in that order meet the same leaves one after another.
    let mut ids = vec![0; points.len() * k];
    let mut lists = rows_in_order(&mut ids, k, tree_points.iter().map(|point| point.id));
    lists.par_chunks_mut(LEAF_SIZE).zip(tree_points.par_chunks(LEAF_SIZE)).try_for_each(|(lists, queries)| {
        let mut nearest = Nearest::new(k);
        for (list, query) in lists.iter_mut().zip(queries) {
            root.search(&query.coordinates, &mut nearest);
            for (id, key) in list.iter_mut().zip(nearest.take()) {
                *id = top::id(key);
            }
        }
        task.advance(queries.len())
    })?;
    Ok(ids)
}

impl Node {
    /// The tree over `points`, which it sorts by leaf.
    fn new(points: &mut [Point], dimensions: usize) -> Self {
        let mut low = [f32::MAX; MAX_DIMENSIONS];
        let mut high = [f32::MIN; MAX_DIMENSIONS];
        let mut min_id = u32::MAX;
        for point in &*points {
            for axis in 0..MAX_DIMENSIONS {
                low[axis] = low[axis].min(point.coordinates[axis]);
                high[axis] = high[axis].max(point.coordinates[axis]);
            }
            min_id = min_id.min(point.id);
        }
        let content = if points.len() <= LEAF_SIZE {
            Content::Leaf(Leaf::new(points, dimensions))
        } else {
            let extents: Coordinates = std::array::from_fn(|axis| high[axis] - low[axis]);
            Content::Children(Self::split(points, rows::argmax(&extents), dimensions))
        };
        Self { low, high, min_id, content }
    }

    /// The trees over the points on either side of about the median along `axis`.
    fn split(points: &mut [Point], axis: usize, dimensions: usize) -> Box<[Self; 2]> {
        // Every leaf but the last is then full.
        let middle = (points.len() / 2).next_multiple_of(LEAF_SIZE);
        let along_axis =
            |a: &Point, b: &Point| a.coordinates[axis].total_cmp(&b.coordinates[axis]).then(a.id.cmp(&b.id));
        points.select_nth_unstable_by(middle, along_axis);
        let (left, right) = points.split_at_mut(middle);
        let (left, right) = rayon::join(|| Self::new(left, dimensions), || Self::new(right, dimensions));
        Box::new([left, right])
    }

    /// No point below this node has a smaller [`top::key`].
    fn min_key(&self, query: &Coordinates) -> u64 {
        let mut squared_distance = 0.0;
        for (axis, coordinate) in query.iter().enumerate() {
            let gap = (self.low[axis] - coordinate).max(coordinate - self.high[axis]).max(0.0);
            squared_distance += gap * gap;
        }
        top::key(squared_distance, self.min_id)
    }

    fn search(&self, query: &Coordinates, nearest: &mut Nearest) {
        match &self.content {
            Content::Leaf(leaf) => leaf.offer(query, nearest),
            Content::Children(children) => {
                let keys = [children[0].min_key(query), children[1].min_key(query)];
                let nearer_first = if keys[0] <= keys[1] { [0, 1] } else { [1, 0] };
                for child in nearer_first {
                    if keys[child] < nearest.bound() {
                        children[child].search(query, nearest);
                    }
                }
            }
        }
    }
}

impl Leaf {
    fn new(points: &[Point], dimensions: usize) -> Self {
        let mut axes = vec![[0.0; LEAF_SIZE]; dimensions];
        for (index, point) in points.iter().enumerate() {
            for (axis, &coordinate) in axes.iter_mut().zip(&point.coordinates) {
                axis[index] = coordinate;
            }
        }
        Self { ids: points.iter().map(|point| point.id).collect(), axes }
    }

    fn offer(&self, query: &Coordinates, nearest: &mut Nearest) {
        let mut squared_distances = [0.0; LEAF_SIZE];
        vectorized(
            #[inline(always)]
            || {
                for (axis, query) in self.axes.iter().zip(query) {
                    for (sum, coordinate) in squared_distances.iter_mut().zip(axis) {
                        *sum += (coordinate - query) * (coordinate - query);
                    }
                }
            },
        );
        nearest.offer(&squared_distances[..self.ids.len()], |at| self.ids[at]);
    }
}
