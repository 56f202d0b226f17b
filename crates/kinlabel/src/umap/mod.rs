//! UMAP: features to a few dimensions in which neighbours stay neighbours.

mod curve;
mod layout;
mod place;
mod start;

use serde::{Deserialize, Serialize};

use self::curve::Curve;
pub use self::place::place;
use crate::data::{Features, Graph, Metric};
use crate::error::require;
use crate::neighbors::{Neighbors, Points, SearchParams, fuzzy_graph};
use crate::{Result, Run};

/// UMAP's settings, with umap-learn's defaults but for the paper's metric.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProjectParams {
    /// The size of the projection.
    pub dimensions: usize,
    /// The distance between features.
    pub metric: Metric,
    /// Neighbours of each item, counting itself. More keep more of the large-scale shape.
    pub neighbors: usize,
    /// How close two points may lie. Less makes tighter clusters.
    pub min_dist: f32,
    /// Rounds of optimisation. `None` means 500 for up to 10,000 items and 200 for more.
    #[serde(with = "crate::data::automatic")]
    pub epochs: Option<usize>,
}

impl Default for ProjectParams {
    fn default() -> Self {
        Self { dimensions: 2, metric: Metric::Cosine, neighbors: 15, min_dist: 0.1, epochs: None }
    }
}

impl ProjectParams {
    pub(crate) fn check(&self) -> Result<()> {
        require!((1..=1024).contains(&self.dimensions), "dimensions is {}; use 1 to 1024", self.dimensions);
        require!(
            (2..=10_000).contains(&self.neighbors),
            "the projection has {} neighbours; use 2 to 10000",
            self.neighbors
        );
        require!((0.0..=1.0).contains(&self.min_dist), "min_dist is {}; use 0 to 1", self.min_dist);
        self.epochs.map_or(Ok(()), |epochs| crate::error::check_range("project.epochs", epochs, 1..=1_000_000))?;
        Ok(())
    }
}

/// Projects the features. The result depends on the seed, but not on the number of threads.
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
        let graph = fuzzy_graph(&neighbors.lists, Points::new(features, params.metric).distances(&neighbors.lists));
        lay_out(features, &graph, params, seed, run)
    })
}

/// The layout of the fuzzy `graph` of `features`.
pub(crate) fn lay_out(
    features: &Features,
    graph: &Graph,
    params: &ProjectParams,
    seed: u64,
    run: &Run,
) -> Result<Features<'static>> {
    let epochs = match params.epochs {
        None if features.items() <= 10_000 => 500,
        None => 200,
        Some(epochs) => epochs,
    };
    let task = run.task("project", epochs);
    let start = start::positions(&Points::new(features, params.metric), graph.outgoing(), params.dimensions, seed);
    Features::from_array(layout::optimize(graph.outgoing(), start, Curve::fit(params.min_dist), epochs, seed, &task)?)
}
