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
use crate::run::Task;
use kinlabel_kernels::forces::{Forces, LANES, Lanes};
use kinlabel_kernels::{scramble, vectorized};

/// Points that push each point away in an epoch.
const NEGATIVES: usize = 16;
/// Pushes for each pull, at the end. umap-learn has 5, but the noise of its single steps spreads points further.
const NEGATIVE_RATE: f32 = 7.5;

/// The edges of sixteen points, padded with weight 0 to the longest list.
struct Pack {
    targets: Vec<[u32; LANES]>,
    weights: Vec<Lanes>,
    push: Lanes,
}

struct Epoch<'a> {
    curve: Curve,
    /// A row for each point.
    positions: &'a [f32],
    /// For each axis, the points' coordinates in a shuffled order, with the first few repeated at the end.
    shuffled: &'a [Vec<f32>],
    seed: u32,
    rate: f32,
    repulsion: f32,
    /// The share of each force that Adam's two averages take in.
    blend: [f32; 2],
}

pub fn optimize(
    graph: &Sparse,
    start: Array2<f32>,
    curve: Curve,
    epochs: usize,
    seed: u64,
    task: &Task,
) -> Result<Array2<f32>> {
    let (items, dimensions) = start.dim();
    // Neighbours lie close in memory, and the points of a pack have about as many edges.
    let mut order = graph.walk();
    order.par_chunks_mut(64 * LANES).for_each(|window| window.sort_by_key(|&item| graph.columns(item as usize).len()));
    let graph = graph.reordered(&order);
    let packs: Vec<Pack> = (0..items).into_par_iter().step_by(LANES).map(|first| Pack::new(&graph, first)).collect();
    let mut positions = vec![0.0; packs.len() * LANES * dimensions];
    // For each pack: the coordinates on each axis, then Adam's two averages.
    let mut state = vec![[0.0; LANES]; 3 * packs.len() * dimensions];
    for (point, axis) in itertools::iproduct!(0..items, 0..dimensions) {
        positions[point * dimensions + axis] = start[[order[point] as usize, axis]];
        state[point / LANES * 3 * dimensions + axis][point % LANES] = positions[point * dimensions + axis];
    }

    let (mut random, mut next) = (fastrand::Rng::with_seed(seed), positions.clone());
    let mut shuffle: Vec<usize> = (0..items).collect();
    random.shuffle(&mut shuffle);
    // A few thousand points stand for all in an epoch, which keeps them in the inner caches.
    let drawn = items.min(8192);
    let mut shuffled = vec![vec![0.0; drawn + LANES]; dimensions];
    for number in 0..epochs {
        let first = random.usize(..items);
        for (at, &point) in shuffle[first..].iter().chain(&shuffle).take(drawn).cycle().take(drawn + LANES).enumerate()
        {
            shuffled
                .iter_mut()
                .enumerate()
                .for_each(|(axis, values)| values[at] = positions[point * dimensions + axis]);
        }
        let blend = [0.9f32, 0.99].map(|decay| (1.0 - decay) / (1.0 - decay.powi(number as i32 + 1)));
        let (rate, repulsion) = schedule(number, epochs);
        let epoch =
            Epoch { curve, positions: &positions, shuffled: &shuffled, seed: random.u32(..), rate, repulsion, blend };
        let work =
            packs.par_iter().zip(state.par_chunks_mut(3 * dimensions)).zip(next.par_chunks_mut(LANES * dimensions));
        work.enumerate().with_min_len(16).for_each_init(Default::default, |scratch, (index, ((pack, state), next))| {
            match dimensions {
                // A known size unrolls the loops over axes.
                2 => epoch.advance(2, index, pack, state, scratch, next),
                8 => epoch.advance(8, index, pack, state, scratch, next),
                _ => epoch.advance(dimensions, index, pack, state, scratch, next),
            }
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

/// The step size, and the share of the pushes that is in force.
///
/// Large early steps shake loose the pieces that start on the wrong side of a cluster. Pushes grow from nothing, as in
/// t-SNE's early exaggeration, so that a piece reaches the cluster that it is linked to before others bar the way. A
/// short run has less time to settle again, and does less of both.
fn schedule(epoch: usize, epochs: usize) -> (f32, f32) {
    let (progress, leisure) = (epoch as f32 / epochs as f32, (epochs as f32 / 500.0).clamp(0.4, 1.0));
    (2.0 * leisure * (1.0 - progress).powi(2), (progress / leisure).min(1.0))
}

impl Pack {
    fn new(graph: &Sparse, first: usize) -> Self {
        let points = first..graph.rows().min(first + LANES);
        let longest = points.clone().map(|point| graph.columns(point).len()).max().unwrap_or(0);
        let mut pack = Self {
            targets: vec![[first as u32; LANES]; longest],
            weights: vec![[0.0; LANES]; longest],
            push: [0.0; LANES],
        };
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
    fn advance(
        &self,
        dimensions: usize,
        index: usize,
        pack: &Pack,
        state: &mut [Lanes],
        (ends, forces): &mut (Vec<Lanes>, Vec<Lanes>),
        next: &mut [f32],
    ) {
        ends.resize(ends.len().max(pack.targets.len() * dimensions), [0.0; LANES]);
        for (ends, targets) in ends.chunks_exact_mut(dimensions).zip(&pack.targets) {
            for (lane, &target) in targets.iter().enumerate() {
                ends.iter_mut()
                    .zip(&self.positions[target as usize * dimensions..][..dimensions])
                    .for_each(|(axis, &value)| axis[lane] = value);
            }
        }
        let pusher = |draw: usize| {
            let bits = scramble(self.seed.wrapping_add((index * NEGATIVES + draw) as u32));
            ((u64::from(bits) * (self.shuffled[0].len() - LANES) as u64) >> 32) as usize
        };
        let (Curve { a, b }, pushers, (own, averages)) =
            (self.curve, std::array::from_fn::<_, NEGATIVES, _>(pusher), state.split_at_mut(dimensions));
        forces.resize(dimensions, [0.0; LANES]);
        Forces {
            a,
            b,
            own,
            pulls: &pack.weights,
            ends,
            crowd: self.shuffled,
            pushers: &pushers,
            push: &pack.push.map(|push| push * self.repulsion),
            out: forces,
        }
        .run();

        let (means, squares) = averages.as_flattened_mut().split_at_mut(LANES * dimensions);
        let steps = itertools::izip!(own.as_flattened_mut(), means, squares, forces.as_flattened());
        let ([mean_blend, square_blend], rate) = (self.blend, self.rate);
        vectorized(
            #[inline(always)]
            || {
                for (position, mean, square, force) in steps {
                    *mean += mean_blend * (force - *mean);
                    *square += square_blend * (force * force - *square);
                    *position += rate * *mean / (square.sqrt() + 1e-4);
                }
            },
        );
        for (lane, point) in next.chunks_exact_mut(dimensions).enumerate() {
            point.iter_mut().zip(&*own).for_each(|(value, axis)| *value = axis[lane]);
        }
    }
}
