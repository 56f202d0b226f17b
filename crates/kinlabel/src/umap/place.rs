//! Places new items in an existing layout.

use ndarray::{Array1, Array2};

use super::ProjectParams;
use super::curve::Curve;
use crate::data::Features;
use crate::error::require;
use crate::neighbors::{Points, exact, memberships};
use crate::{Result, Run};
use kinlabel_kernels::rows;

/// Where `new` items belong in the `layout` of the `known` ones. An item's place depends on no other new item.
pub fn place(
    known: &Features,
    layout: &Features,
    new: &Features,
    params: &ProjectParams,
    run: &Run,
) -> Result<Features<'static>> {
    params.check()?;
    require!(
        known.items() == layout.items(),
        "there are {} items but {} places in the layout",
        known.items(),
        layout.items()
    );
    let (expected, found) = (known.dimensions(), new.dimensions());
    require!(expected == found, "the new items have {found} features, but the layout was made from {expected}");
    run.install(|| {
        let (points, k, curve) =
            (Points::new(known, params.metric), params.neighbors.min(known.items()), Curve::fit(params.min_dist));
        let (queries, all) = (points.alike(new), |count: usize| (0..count as u32).collect::<Vec<_>>());
        let blocks = exact::blocks(&points, &all(known.items()));
        let nearest = exact::search(&blocks, &queries, &all(new.items()), k, &run.task("neighbours", new.items()))?;
        let mut places = Array2::zeros((new.items(), layout.dimensions()));
        rows::for_each(&mut places, |item, place| {
            let neighbors = nearest[item * k..][..k].iter().map(|&neighbor| neighbor as usize);
            let distance = |neighbor| queries.distance(item, &points, neighbor).min(1e30);
            if let Some(same) = neighbors.clone().find(|&neighbor| distance(neighbor) == 0.0) {
                return place.copy_from_slice(layout.row(same));
            }
            let mut weights: Vec<f32> = neighbors.clone().map(distance).collect();
            memberships(&mut weights, k.max(2));
            // The point where the pulls balance, found by reweighted means from the plain mean.
            for round in 0..8 {
                let (mut sum, mut total) = (Array1::zeros(place.len()), 0.0);
                for (neighbor, weight) in neighbors.clone().map(|neighbor| layout.row(neighbor)).zip(&weights) {
                    let pull = weight
                        * if round == 0 {
                            1.0
                        } else {
                            -curve.attraction(rows::squared_distance(place, neighbor) + 0.01)
                        };
                    sum.scaled_add(pull, &ndarray::aview1(neighbor));
                    total += pull;
                }
                place.iter_mut().zip(sum).for_each(|(place, sum): (_, f32)| *place = sum / total);
            }
        });
        Features::from_array(places)
    })
}
