//! The stages that need no labels, chained lazily through the cache. Lists and graphs are in `graph_chain.rs`,
//! and the names of classes in `name_chain.rs`.
//!
//! A stage's key is made from its settings and its inputs' keys, so a cached result spares every stage before it.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::store::{Lazy, Store};
use crate::cache::{Key, Stage};
use crate::classifier::ridge;
use crate::config::{Projection, Settings, Switch};
use crate::data::{Features, Graph, Metric, RankedLists};
use crate::neighbors::{Neighbors, Points, fuzzy_graph};
use crate::preprocess::{self, Space};
use crate::refine::Refiner;
use crate::umap::{self, ProjectParams};
use crate::{Result, Run, memory};

/// Deeper lists are large, and only their re-ranked heads are wanted again, so they are not cached.
const DEEPEST_CACHED_LISTS: usize = 100;
/// The dimensions of a map for people.
const MAP_DIMENSIONS: usize = 2;

/// The stages of one store under one set of settings.
#[derive(Clone, Copy)]
pub struct Chain<'s> {
    pub store: &'s Store<'s>,
    pub settings: &'s Settings,
    pub run: &'s Run,
}

impl<'s> Chain<'s> {
    pub fn new(store: &'s Store<'s>, settings: &'s Settings, run: &'s Run) -> Self {
        Self { store, settings, run }
    }

    /// A stage whose result lasts as long as the store.
    pub(super) fn remembered<T: Clone + Send + 'static>(
        self,
        key: Key,
        compute: impl Fn() -> Result<T> + 's,
    ) -> Lazy<'s, T> {
        Lazy::new(key, move || self.store.remember(key, &compute))
    }

    /// A stage whose result is in the cache too.
    pub(super) fn cached<T: Clone + Send + Serialize + DeserializeOwned + 'static>(
        self,
        key: Key,
        compute: impl Fn() -> Result<T> + 's,
    ) -> Lazy<'s, T> {
        self.remembered(key, move || {
            let result = self.store.cache.get_or(key, self.run, &compute);
            self.run.check_unchanged().and(result)
        })
    }

    pub(super) fn rows(self) -> usize {
        self.store.features.items()
    }

    /// The features as they came.
    pub fn features(self) -> Lazy<'s, Features<'s>> {
        Lazy::new(self.store.key, move || Ok(self.store.features.clone()))
    }

    /// The map from the features to the prepared space.
    pub fn space(self) -> Lazy<'s, Arc<Space>> {
        self.cached(Key::new(Stage::Space, &(self.store.key, self.settings.space)), move || {
            let _task = self.run.task("prepare", 0);
            Space::fit(&self.store.features, &self.settings.space, self.run).map(Arc::new)
        })
    }

    /// The rows in the prepared space.
    pub fn points(self) -> Lazy<'s, Features<'static>> {
        let space = self.space();
        self.remembered(Key::new(Stage::Points, &space.key), move || {
            let space = space.get()?;
            if space.standardises() {
                self.run.notice("the features look like measurements, so each column is scaled to the same spread");
            }
            let _task = self.run.task("prepare", 0);
            space.apply(&self.store.features)
        })
    }

    /// The rows as the baselines see them.
    pub fn centred(self) -> Lazy<'s, Features<'s>> {
        let key = Key::new(Stage::Centred, &self.store.key);
        self.remembered(key, move || preprocess::centred(&self.store.features)).shortened()
    }

    /// What the projection, the lists and the graph are made from: the points, or the features as they came.
    pub fn base(self) -> Lazy<'s, Features<'s>> {
        match self.settings.prepare {
            Switch::On => self.points().shortened(),
            Switch::Off => self.features(),
        }
    }

    /// Each row's `k` nearest, itself first.
    pub fn neighbors(self, of: Lazy<'s, Features<'s>>, metric: Metric, k: usize) -> Lazy<'s, RankedLists> {
        let k = k.min(self.rows());
        let search = &self.settings.search;
        let key = Key::new(Stage::Neighbors, &(of.key, metric, k, search));
        let find = move || {
            memory::require_room("the ranked lists", size_of::<u32>() * self.rows() * k)?;
            Neighbors::find(&of.get()?, metric, k, search, self.run)
        };
        let neighbors = if k <= DEEPEST_CACHED_LISTS { self.cached(key, find) } else { Lazy::new(key, find) };
        neighbors.map(move |neighbors| {
            neighbors.report(search, self.run);
            neighbors.lists
        })
    }

    /// UMAP's weighted graph on the `lists` of `features`.
    pub(super) fn fuzzy_graph(
        self,
        lists: Lazy<'s, RankedLists>,
        features: Lazy<'s, Features<'s>>,
        metric: Metric,
    ) -> Lazy<'s, Arc<Graph>> {
        self.cached(Key::new(Stage::FuzzyGraph, &(lists.key, features.key, metric)), move || {
            let lists = lists.get()?;
            let features = features.get()?;
            let _task = self.run.task("graph", 0);
            let distances = Points::new(&features, metric).distances(&lists);
            Ok(Arc::new(fuzzy_graph(&lists, distances)))
        })
    }

    /// The fuzzy graph of the points. The refinement, the confidence and `suggest` use it whatever the classifier does.
    pub fn point_graph(self) -> Lazy<'s, Arc<Graph>> {
        let points = self.points().shortened();
        let lists = self.neighbors(points.clone(), Metric::Cosine, self.settings.refinement.neighbors);
        self.fuzzy_graph(lists, points, Metric::Cosine)
    }

    /// UMAP's layout in this many dimensions.
    pub fn layout(self, dimensions: usize) -> Lazy<'s, Features<'static>> {
        let params = ProjectParams { dimensions, ..self.settings.project.clone() };
        let seed = self.settings.seed;
        let base = self.base();
        let k = self.run.shrunk("the projection's neighbours", params.neighbors, self.rows());
        let lists = self.neighbors(base.clone(), params.metric, k);
        let graph = self.fuzzy_graph(lists, base.clone(), params.metric);
        self.cached(Key::new(Stage::Layout, &(graph.key, &params, seed)), move || {
            umap::lay_out(&base.get()?, &*graph.get()?, &params, seed, self.run)
        })
    }

    /// The layout that the method uses, if it uses one.
    pub fn projection(self) -> Option<Lazy<'s, Features<'static>>> {
        match self.settings.projection {
            Projection::Umap => Some(self.layout(self.settings.project.dimensions)),
            Projection::None => None,
        }
    }

    /// The layout that people look at.
    pub fn map_layout(self) -> Lazy<'s, Features<'static>> {
        self.layout(MAP_DIMENSIONS)
    }

    /// The points after convolution over `graph`.
    pub fn convolved(self, graph: Lazy<'s, Arc<Graph>>) -> Lazy<'s, Features<'static>> {
        let points = self.points();
        let params = &self.settings.ridge;
        let key = Key::new(Stage::Convolution, &(points.key, graph.key, params.steps, params.alpha));
        // Doing this again costs about as much as reading it from the cache.
        self.remembered(key, move || {
            let points = points.get()?;
            let graph = graph.get()?;
            ridge::convolve(&points, &graph, params, &self.run.task("convolve", points.dimensions()))
        })
    }

    pub fn ridge_inputs(
        self,
        graph: Lazy<'s, Arc<Graph>>,
        layout: Option<Lazy<'s, Features<'static>>>,
    ) -> Lazy<'s, ridge::Inputs> {
        let points = self.points();
        let convolved = self.convolved(graph);
        let key = Key::of_data(&(convolved.key, layout.as_ref().map(|layout| layout.key)));
        Lazy::new(key, move || {
            let layout = layout.as_ref().map(Lazy::get).transpose()?;
            Ok(ridge::Inputs { layout, points: points.get()?, convolved: Some(convolved.get()?) })
        })
    }

    pub fn refiner(self) -> Lazy<'s, Arc<Refiner>> {
        let params = &self.settings.refinement;
        let points = self.points();
        let graph = self.point_graph();
        self.remembered(Key::of_data(&(graph.key, params)), move || {
            Ok(Arc::new(Refiner::new(points.get()?, graph.get()?.outgoing(), params)))
        })
    }
}
