//! Places new items in an existing layout, each at the point where the attractions of its neighbours balance.

use kinlabel_kernels::rows;
use ndarray::Array2;

use super::curve::Curve;
use super::params::ProjectParams;
use crate::data::Features;
use crate::neighbors::{Points, exact, memberships};
use crate::{Error, Result, Run};

/// The times that a position is reweighted, after the first mean.
const REWEIGHTINGS: usize = 7;
/// Added to each squared distance in the layout, since the attraction has no bound as the distance goes to 0.
const SOFTENING: f32 = 0.01;
/// New features may be on any scale. Capping their distances keeps the sum of them finite.
const MAX_DISTANCE: f32 = 1e30;

/// Where `new` items belong in the `layout` of the `known` ones. An item's place depends on no other new item.
///
/// # Errors
/// [`Error::OutOfRange`] for a bad setting, [`Error::RowCount`] unless `layout` has a row for each known item,
/// [`Error::WrongDimensions`] unless the new items have as many features as the known, and [`Error::Cancelled`].
pub fn place(
    known: &Features,
    layout: &Features,
    new: &Features,
    params: &ProjectParams,
    run: &Run,
) -> Result<Features<'static>> {
    params.check()?;
    if layout.items() != known.items() {
        return Err(Error::RowCount { what: "the layout", rows: layout.items(), items: known.items() });
    }
    if new.dimensions() != known.dimensions() {
        return Err(Error::WrongDimensions { expected: vec![known.dimensions()], found: vec![new.dimensions()] });
    }
    run.install(|| {
        let known = Points::new(known, params.metric);
        let new = known.in_same_frame(new);
        let k = params.neighbors.min(known.len());
        let candidates = exact::blocks(&known, &ids_of(&known));
        let lists = exact::search(&candidates, &new, &ids_of(&new), k, &run.task("neighbours", new.len()))?;

        let curve = Curve::fit(params.min_dist);
        let mut positions = Array2::zeros((new.len(), layout.dimensions()));
        rows::for_each(&mut positions, |item, position| {
            let neighbors = &lists[item * k..][..k];
            let distance = |&neighbor: &u32| new.distance(item, &known, neighbor as usize).min(MAX_DISTANCE);
            place_one(neighbors, neighbors.iter().map(distance).collect(), layout, curve, position);
        });
        Features::from_array(positions)
    })
}

fn ids_of(points: &Points) -> Vec<u32> {
    (0..points.len() as u32).collect()
}

/// Writes the `position` of an item whose features lie at these `distances` from those of its `neighbors`.
///
/// With memberships w_j and the attraction c, the forces balance at y = Σ_j w_j c(y, y_j) y_j / Σ_j w_j c(y, y_j).
/// That is found by iteration, from the mean with c = 1.
fn place_one(neighbors: &[u32], distances: Vec<f32>, layout: &Features, curve: Curve, position: &mut [f32]) {
    // A copy of a known item goes where that item is.
    if let Some(copy) = distances.iter().position(|&distance| distance == 0.0) {
        position.copy_from_slice(layout.row(neighbors[copy] as usize));
        return;
    }
    let mut membership = distances;
    // They sum to log2(k), which must not be 0.
    memberships(&mut membership, neighbors.len().max(2));

    let mut weights = membership.clone();
    weighted_mean(neighbors, &weights, layout, position);
    for _ in 0..REWEIGHTINGS {
        for (index, &neighbor) in neighbors.iter().enumerate() {
            let squared_distance = rows::squared_distance(position, layout.row(neighbor as usize));
            weights[index] = membership[index] * curve.attraction(squared_distance + SOFTENING);
        }
        weighted_mean(neighbors, &weights, layout, position);
    }
}

fn weighted_mean(items: &[u32], weights: &[f32], layout: &Features, mean: &mut [f32]) {
    mean.fill(0.0);
    let mut total_weight = 0.0;
    for (&item, weight) in items.iter().zip(weights) {
        for (sum, coordinate) in mean.iter_mut().zip(layout.row(item as usize)) {
            *sum += weight * coordinate;
        }
        total_weight += weight;
    }
    for sum in mean {
        *sum /= total_weight;
    }
}
