//! UMAP (McInnes, Healy and Melville, 2018): features to a few dimensions in which neighbours stay neighbours.
//!
//! The items' neighbours make a fuzzy graph. [`start`] gives each item a first position, and [`layout`] moves the
//! points until their similarities, which [`curve`] defines, match the graph.

mod curve;
mod epoch;
mod layout;
mod negatives;
mod params;
mod place;
mod schedule;
mod start;

use self::curve::Curve;
pub use self::params::ProjectParams;
pub use self::place::place;
use crate::data::{Features, Graph};
use crate::neighbors::{Neighbors, Points, SearchParams, fuzzy_graph};
use crate::{Result, Run};

/// Projects the features. The result depends on the seed, but not on the number of threads.
///
/// # Errors
/// [`OutOfRange`](crate::Error::OutOfRange) for a bad setting, and [`Cancelled`](crate::Error::Cancelled).
pub fn umap(
    features: &Features,
    params: &ProjectParams,
    search: &SearchParams,
    seed: u64,
    run: &Run,
) -> Result<Features<'static>> {
    params.check()?;
    search.check()?;
    run.install(|| {
        let k = run.shrunk("the projection's neighbours", params.neighbors, features.items());
        let neighbors = Neighbors::find(features, params.metric, k, search, run)?;
        neighbors.report(search, run);
        let distances = Points::new(features, params.metric).distances(&neighbors.lists);
        let graph = fuzzy_graph(&neighbors.lists, distances);
        lay_out(features, &graph, params, seed, run)
    })
}

/// The layout of the fuzzy `graph` of `features`.
///
/// # Errors
/// If the principal components cannot be found, or the run is cancelled.
pub(crate) fn lay_out(
    features: &Features,
    graph: &Graph,
    params: &ProjectParams,
    seed: u64,
    run: &Run,
) -> Result<Features<'static>> {
    let epochs = params.epochs_for(features.items());
    let task = run.task("project", epochs);
    let start = start::positions(&Points::new(features, params.metric), graph.outgoing(), params.dimensions, seed)?;
    let layout = layout::optimize(graph.outgoing(), start, Curve::fit(params.min_dist), epochs, seed, &task)?;
    Features::from_array(layout)
}
