//! One epoch's step for one pack: the [`LANES`] consecutive points that move in the lanes of a vector.

use itertools::izip;
use kinlabel_kernels::forces::{Forces, LANES, Lanes};
use kinlabel_kernels::vectorized;

use super::curve::Curve;
use super::negatives::{NegativeSampler, SAMPLES_PER_POINT};
use super::schedule::Schedule;
use crate::data::Sparse;

/// The full weight of a point's negative samples, for each unit of weight on its edges. umap-learn has 5, but the
/// noise of its single steps spreads points further.
const NEGATIVE_SAMPLE_RATE: f32 = 7.5;
/// Adam's ε.
const EPSILON: f32 = 1e-4;
/// A pack's state is its coordinates, then Adam's first moments, then its second moments, each with one [`Lanes`] for
/// each axis.
pub const STATE_PARTS: usize = 3;

/// The edges of a pack's points: each one's first, each one's second, and so on. Edges of weight 0 pad short lists.
pub struct Pack {
    /// Its position among the packs.
    number: usize,
    neighbors: Vec<[u32; LANES]>,
    edge_weights: Vec<Lanes>,
    /// For each point, the weight of one negative sample at full repulsion.
    negative_weights: Lanes,
}

impl Pack {
    /// The pack of the points from `number * LANES` on.
    pub fn new(graph: &Sparse, number: usize) -> Self {
        let first = number * LANES;
        let points = first..graph.rows().min(first + LANES);
        let max_degree = points.clone().map(|point| graph.columns(point).len()).max().unwrap_or(0);
        let mut neighbors = vec![[first as u32; LANES]; max_degree];
        let mut edge_weights = vec![[0.0; LANES]; max_degree];
        let mut negative_weights = [0.0; LANES];
        for (lane, point) in points.enumerate() {
            for (edge, (neighbor, weight)) in graph.row(point).enumerate() {
                neighbors[edge][lane] = neighbor;
                // An edge is stored in both directions, and each of them attracts both ends.
                edge_weights[edge][lane] = 2.0 * weight;
                negative_weights[lane] += weight * NEGATIVE_SAMPLE_RATE / SAMPLES_PER_POINT as f32;
            }
        }
        Self { number, neighbors, edge_weights, negative_weights }
    }
}

/// What every pack reads during an epoch.
pub struct Epoch<'a> {
    pub curve: Curve,
    pub schedule: Schedule,
    pub dimensions: usize,
    /// A row for each point, as the last epoch left it.
    pub positions: &'a [f32],
    pub negatives: &'a NegativeSampler,
}

/// A thread's working memory.
#[derive(Default)]
pub struct Workspace {
    neighbors: Vec<Lanes>,
    forces: Vec<Lanes>,
}

impl Epoch<'_> {
    /// Moves a pack's points: updates its `state`, and writes their new rows to `next_positions`.
    pub fn step(&self, pack: &Pack, state: &mut [Lanes], next_positions: &mut [f32], workspace: &mut Workspace) {
        // A constant unrolls the loops over axes.
        match self.dimensions {
            2 => self.step_in(2, pack, state, next_positions, workspace),
            8 => self.step_in(8, pack, state, next_positions, workspace),
            dimensions => self.step_in(dimensions, pack, state, next_positions, workspace),
        }
    }

    #[inline(always)]
    fn step_in(
        &self,
        dimensions: usize,
        pack: &Pack,
        state: &mut [Lanes],
        next_positions: &mut [f32],
        workspace: &mut Workspace,
    ) {
        let (points, moments) = state.split_at_mut(dimensions);
        self.gather_neighbors(dimensions, pack, &mut workspace.neighbors);
        workspace.forces.resize(dimensions, [0.0; LANES]);
        let forces = Forces {
            a: self.curve.a,
            b: self.curve.b,
            points,
            edge_weights: &pack.edge_weights,
            neighbors: &workspace.neighbors,
            negatives: self.negatives.coordinates(),
            negative_offsets: &self.negatives.offsets(pack.number),
            negative_weights: &pack.negative_weights.map(|weight| weight * self.schedule.repulsion),
            out: &mut workspace.forces,
        };
        forces.run();
        adam_step(self.schedule, &workspace.forces, points, moments);

        for (lane, row) in next_positions.chunks_exact_mut(dimensions).enumerate() {
            for (coordinate, axis) in row.iter_mut().zip(&*points) {
                *coordinate = axis[lane];
            }
        }
    }

    /// Writes the neighbours' coordinates to the start of `out`: edge by edge, and within an edge axis by axis.
    #[inline(always)]
    fn gather_neighbors(&self, dimensions: usize, pack: &Pack, out: &mut Vec<Lanes>) {
        let needed = pack.neighbors.len() * dimensions;
        if out.len() < needed {
            out.resize(needed, [0.0; LANES]);
        }
        for (axes, neighbors) in out.chunks_exact_mut(dimensions).zip(&pack.neighbors) {
            for (lane, &neighbor) in neighbors.iter().enumerate() {
                let row = &self.positions[neighbor as usize * dimensions..][..dimensions];
                for (axis, &coordinate) in axes.iter_mut().zip(row) {
                    axis[lane] = coordinate;
                }
            }
        }
    }
}

/// Adam (Kingma and Ba, 2015): y <- y + rate · m / (√v + ε), where m and v are running means of the force and of its
/// square. The force is the negative gradient.
#[inline(always)]
fn adam_step(schedule: Schedule, forces: &[Lanes], points: &mut [Lanes], moments: &mut [Lanes]) {
    let Schedule { learning_rate, first_moment_weight, second_moment_weight, .. } = schedule;
    let points = points.as_flattened_mut();
    let (first_moments, second_moments) = moments.as_flattened_mut().split_at_mut(points.len());
    let coordinates = izip!(points, first_moments, second_moments, forces.as_flattened());
    vectorized(
        #[inline(always)]
        || {
            for (y, m, v, force) in coordinates {
                *m += first_moment_weight * (force - *m);
                *v += second_moment_weight * (force * force - *v);
                *y += learning_rate * *m / (v.sqrt() + EPSILON);
            }
        },
    );
}
