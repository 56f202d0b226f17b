//! Moves the points so that their similarities match the graph.
//!
//! umap-learn samples edges and moves their ends one after another. Here each point sums the forces that it would feel
//! on average, from the previous epoch's positions, and takes one Adam step. Points are then independent within an
//! epoch: sixteen move in the lanes of a vector, and the thread count cannot matter.

use ndarray::Array2;
use rayon::prelude::*;

use super::curve::Curve;
use crate::Result;
use crate::data::Sparse;
use crate::kernels::{scramble, vectorized};
use crate::run::Task;

const LANES: usize = 16;
/// Points that push each point away in an epoch.
const NEGATIVES: usize = 16;
/// Pushes for each pull. umap-learn has 5, but the noise of its single steps spreads points further.
const NEGATIVE_RATE: f32 = 7.5;

type Lanes = [f32; LANES];

/// The edges of sixteen points, padded with weight 0 to the longest list.
struct Pack {
    targets: Vec<[u32; LANES]>,
    weights: Vec<Lanes>,
    push: Lanes,
}

#[derive(Clone, Copy, Default)]
struct Axis {
    position: Lanes,
    mean: Lanes,
    square: Lanes,
}

struct Epoch<'a> {
    curve: Curve,
    /// A row for each point.
    positions: &'a [f32],
    /// For each axis, the points' coordinates in a shuffled order, with the first few repeated at the end.
    shuffled: &'a [Vec<f32>],
    seed: u32,
    rate: f32,
    /// The share of each force that Adam's two averages take in.
    blend: [f32; 2],
}

pub fn optimize(graph: &Sparse, start: Array2<f32>, curve: Curve, epochs: usize, seed: u64, task: &Task) -> Result<Array2<f32>> {
    let (items, dimensions) = start.dim();
    // Neighbours lie close in memory, and the points of a pack have about as many edges.
    let mut order = graph.walk();
    order.par_chunks_mut(64 * LANES).for_each(|window| window.sort_by_key(|&item| graph.columns(item as usize).len()));
    let graph = graph.reordered(&order);
    let packs: Vec<Pack> = (0..items).into_par_iter().step_by(LANES).map(|first| Pack::new(&graph, first)).collect();
    let mut positions = vec![0.0; packs.len() * LANES * dimensions];
    let mut axes = vec![Axis::default(); packs.len() * dimensions];
    for (point, axis) in itertools::iproduct!(0..items, 0..dimensions) {
        positions[point * dimensions + axis] = start[[order[point] as usize, axis]];
        axes[point / LANES * dimensions + axis].position[point % LANES] = positions[point * dimensions + axis];
    }

    let (mut random, mut next) = (fastrand::Rng::with_seed(seed), positions.clone());
    let mut shuffle: Vec<usize> = (0..items).collect();
    random.shuffle(&mut shuffle);
    // A few thousand points stand for all in an epoch, which keeps them in the inner caches.
    let drawn = items.min(8192);
    let mut shuffled = vec![vec![0.0; drawn + LANES]; dimensions];
    for number in 0..epochs {
        let first = random.usize(..items);
        for (at, &point) in shuffle[first..].iter().chain(&shuffle).take(drawn).cycle().take(drawn + LANES).enumerate() {
            shuffled.iter_mut().enumerate().for_each(|(axis, values)| values[at] = positions[point * dimensions + axis]);
        }
        let blend = [0.9f32, 0.99].map(|decay| (1.0 - decay) / (1.0 - decay.powi(number as i32 + 1)));
        let epoch = Epoch { curve, positions: &positions, shuffled: &shuffled, seed: random.u32(..), rate: rate(number, epochs), blend };
        let work = packs.par_iter().zip(axes.par_chunks_mut(dimensions)).zip(next.par_chunks_mut(LANES * dimensions));
        work.enumerate().with_min_len(32).for_each(|(index, ((pack, axes), next))| {
            vectorized(#[inline(always)] || match dimensions {
                2 => epoch.advance(index, pack, &mut axes[..2], &mut [[0.0; LANES]; 4], next),
                8 => epoch.advance(index, pack, &mut axes[..8], &mut [[0.0; LANES]; 16], next),
                _ => epoch.advance(index, pack, axes, &mut vec![[0.0; LANES]; 2 * dimensions], next),
            });
        });
        std::mem::swap(&mut positions, &mut next);
        task.advance(1)?;
    }
    let mut layout = start;
    for (point, &item) in positions.chunks(dimensions).zip(&order) {
        layout.row_mut(item as usize).assign(&ndarray::aview1(point));
    }
    Ok(layout)
}

fn rate(epoch: usize, epochs: usize) -> f32 {
    0.5 * (1.0 - epoch as f32 / epochs as f32)
}

impl Pack {
    fn new(graph: &Sparse, first: usize) -> Self {
        let points = first..graph.rows().min(first + LANES);
        let longest = points.clone().map(|point| graph.columns(point).len()).max().unwrap_or(0);
        let mut pack = Self { targets: vec![[first as u32; LANES]; longest], weights: vec![[0.0; LANES]; longest], push: [0.0; LANES] };
        for (lane, point) in points.enumerate() {
            for (step, (target, weight)) in graph.row(point).enumerate() {
                // An edge is stored in both directions, and each of them pulls both ends.
                (pack.targets[step][lane], pack.weights[step][lane]) = (target, 2.0 * weight);
                pack.push[lane] += weight * NEGATIVE_RATE / NEGATIVES as f32;
            }
        }
        pack
    }
}

impl Epoch<'_> {
    #[inline(always)]
    fn advance(&self, index: usize, pack: &Pack, axes: &mut [Axis], scratch: &mut [Lanes], next: &mut [f32]) {
        let dimensions = axes.len();
        let (others, forces) = scratch.split_at_mut(dimensions);
        for (targets, weights) in pack.targets.iter().zip(&pack.weights) {
            for (lane, &target) in targets.iter().enumerate() {
                let point = &self.positions[target as usize * dimensions..][..dimensions];
                others.iter_mut().zip(point).for_each(|(other, &value)| other[lane] = value);
            }
            add_force(axes, others, weights, forces, #[inline(always)] |squared| self.curve.attraction(squared));
        }
        for draw in 0..NEGATIVES {
            let bits = scramble(self.seed.wrapping_add((index * NEGATIVES + draw) as u32));
            let first = (u64::from(bits) * (self.shuffled[0].len() - LANES) as u64 >> 32) as usize;
            others.iter_mut().zip(self.shuffled).for_each(|(other, values)| other.copy_from_slice(&values[first..][..LANES]));
            add_force(axes, others, &pack.push, forces, #[inline(always)] |squared| self.curve.repulsion(squared));
        }
        for (number, (axis, force)) in axes.iter_mut().zip(forces).enumerate() {
            for (lane, force) in force.iter().enumerate() {
                axis.mean[lane] += self.blend[0] * (force - axis.mean[lane]);
                axis.square[lane] += self.blend[1] * (force * force - axis.square[lane]);
                axis.position[lane] += self.rate * axis.mean[lane] / (axis.square[lane].sqrt() + 1e-4);
            }
            (0..LANES).for_each(|lane| next[lane * dimensions + number] = axis.position[lane]);
        }
    }
}

#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "loops over lanes become vector instructions")]
fn add_force(axes: &[Axis], others: &mut [Lanes], weights: &Lanes, forces: &mut [Lanes], strength: impl Fn(f32) -> f32) {
    let mut squared = [0.0; LANES];
    for (axis, difference) in axes.iter().zip(&mut *others) {
        for lane in 0..LANES {
            difference[lane] = axis.position[lane] - difference[lane];
            squared[lane] += difference[lane] * difference[lane];
        }
    }
    let mut strengths = [0.0; LANES];
    for lane in 0..LANES {
        strengths[lane] = strength(squared[lane]);
    }
    for (force, difference) in forces.iter_mut().zip(others) {
        for lane in 0..LANES {
            force[lane] += weights[lane] * (strengths[lane] * difference[lane]).clamp(-4.0, 4.0);
        }
    }
}
