//! Moves the points so that their similarities match the graph.
//!
//! umap-learn samples edges and moves their ends one after another. Here each point sums the forces that it would feel
//! on average, from the previous epoch's positions, and takes one Adam step. Points are then independent within an
//! epoch: a pack of sixteen moves in the lanes of a vector, and the thread count cannot matter.

use kinlabel_kernels::forces::{LANES, Lanes};
use ndarray::Array2;
use rayon::prelude::*;

use super::curve::Curve;
use super::epoch::{Epoch, Pack, STATE_PARTS, Workspace};
use super::negatives::NegativeSampler;
use super::schedule::Schedule;
use crate::Result;
use crate::data::Sparse;
use crate::run::Task;

/// Points are sorted by degree only within windows of this many, so that neighbours stay close in memory.
const SORTING_WINDOW: usize = 64 * LANES;
/// A thread takes at least this many packs at a time.
const PACKS_PER_TASK: usize = 16;

/// The layout after `epochs` from `start`, which has a row for each item of `graph`. `task` advances once an epoch.
///
/// # Errors
/// Only if the run is cancelled.
pub fn optimize(
    graph: &Sparse,
    start: Array2<f32>,
    curve: Curve,
    epochs: usize,
    seed: u64,
    task: &Task,
) -> Result<Array2<f32>> {
    let (items, dimensions) = start.dim();
    // Point p of the optimisation is the item `order[p]`.
    let order = packing_order(graph);
    let packs = packs(&graph.reordered(&order));
    let mut positions = padded_rows(&start, &order);
    let mut next_positions = positions.clone();
    let mut states = initial_states(&positions, dimensions);
    let mut negatives = NegativeSampler::new(items, dimensions, seed);

    for number in 0..epochs {
        negatives.start_epoch(&positions);
        let schedule = Schedule::at(number, epochs);
        let epoch = Epoch { curve, schedule, dimensions, positions: &positions, negatives: &negatives };
        let pack_states = states.par_chunks_mut(STATE_PARTS * dimensions);
        let pack_rows = next_positions.par_chunks_mut(LANES * dimensions);
        let work = packs.par_iter().zip(pack_states).zip(pack_rows).with_min_len(PACKS_PER_TASK);
        work.for_each_init(Workspace::default, |workspace, ((pack, state), rows)| {
            epoch.step(pack, state, rows, workspace);
        });
        std::mem::swap(&mut positions, &mut next_positions);
        task.advance(1)?;
    }

    let mut layout = start;
    for (row, &item) in positions.chunks(dimensions).zip(&order) {
        layout.row_mut(item as usize).assign(&ndarray::aview1(row));
    }
    Ok(layout)
}

/// An order of the items in which neighbours lie close, and the points of a pack have about as many edges.
fn packing_order(graph: &Sparse) -> Vec<u32> {
    let degree = |&item: &u32| graph.columns(item as usize).len();
    let mut order = graph.locality_order();
    order.par_chunks_mut(SORTING_WINDOW).for_each(|window| window.sort_by_key(degree));
    order
}

fn packs(graph: &Sparse) -> Vec<Pack> {
    (0..graph.rows().div_ceil(LANES)).into_par_iter().map(|number| Pack::new(graph, number)).collect()
}

/// The rows of `start` in the given order, then rows of zeros up to a whole number of packs.
fn padded_rows(start: &Array2<f32>, order: &[u32]) -> Vec<f32> {
    let length = order.len().next_multiple_of(LANES) * start.ncols();
    let mut rows = Vec::with_capacity(length);
    for &item in order {
        rows.extend(start.row(item as usize));
    }
    rows.resize(length, 0.0);
    rows
}

/// The state of each pack in turn, with its coordinates taken from `positions` and its moments zero.
fn initial_states(positions: &[f32], dimensions: usize) -> Vec<Lanes> {
    let mut states = vec![[0.0; LANES]; STATE_PARTS * positions.len() / LANES];
    for (state, rows) in states.chunks_mut(STATE_PARTS * dimensions).zip(positions.chunks(LANES * dimensions)) {
        for (lane, row) in rows.chunks(dimensions).enumerate() {
            for (axis, &coordinate) in state.iter_mut().zip(row) {
                axis[lane] = coordinate;
            }
        }
    }
    states
}
