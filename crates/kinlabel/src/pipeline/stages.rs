//! The stages that need no labels, chained lazily through the cache.
//!
//! A stage's key is made from its settings and its inputs' keys, so a cached result spares every stage before it.

use std::any::Any;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::settings::{Projection, Settings, Switch};
use crate::cache::{Cache, Key};
use crate::classifier::ridge::{self, Views};
use crate::data::{Features, Graph, Metric, RankedLists};
use crate::graph::{self, GraphKind};
use crate::neighbors::{Neighbors, Points, fuzzy_graph};
use crate::preprocess::{self, Space};
use crate::refine::Refiner;
use crate::rerank::{self, Rerank};
use crate::umap::{self, ProjectParams};
use crate::{Result, Run, memory};

/// A result that is named now and computed when it is wanted.
#[derive(Clone)]
pub struct Lazy<'s, T> {
    pub key: Key,
    compute: Arc<dyn Fn() -> Result<T> + 's>,
}

impl<'s, T> Lazy<'s, T> {
    pub fn new(key: Key, compute: impl Fn() -> Result<T> + 's) -> Self {
        Self { key, compute: Arc::new(compute) }
    }

    pub fn get(&self) -> Result<T> {
        (self.compute)()
    }

    pub fn map<U>(self, change: impl Fn(T) -> U + 's) -> Lazy<'s, U>
    where
        T: 's,
    {
        Lazy::new(self.key, move || self.get().map(&change))
    }
}

/// Further ranked lists to fuse in, or the features to make them from.
pub enum Fused {
    Lists(RankedLists),
    Features(Box<Store<'static>>),
}

/// What a job starts from, and what has been made of it so far.
pub struct Store<'a> {
    pub features: Features<'a>,
    pub lists: Option<RankedLists>,
    pub edges: Option<Arc<Graph>>,
    pub fused: Vec<Fused>,
    pub cache: Cache,
    key: Key,
    remembered: Mutex<HashMap<Key, Box<dyn Any + Send>>>,
}

impl<'a> Store<'a> {
    pub fn new(features: Features<'a>, cache: &Cache) -> Self {
        // Without a cache, a key need only differ from those of the other stores.
        let content = match cache.is_kept() {
            true => Key::of_many_bytes(bytemuck::cast_slice(features.values())),
            false => Key::new("uncached", &features.values().as_ptr().addr()),
        };
        let key = Key::new("features 1", &(content, features.dimensions()));
        Self {
            features,
            lists: None,
            edges: None,
            fused: Vec::new(),
            cache: cache.clone(),
            key,
            remembered: Mutex::default(),
        }
    }

    pub fn stages<'s>(&'s self, settings: &'s Settings, run: &'s Run) -> Stages<'s> {
        Stages { store: self, settings, run }
    }
}

#[derive(Clone, Copy)]
pub struct Stages<'s> {
    pub store: &'s Store<'s>,
    pub settings: &'s Settings,
    pub run: &'s Run,
}

fn given<'s>(lists: &'s RankedLists) -> Lazy<'s, RankedLists> {
    Lazy::new(
        Key::new("given lists 1", &(Key::of_many_bytes(bytemuck::cast_slice(lists.ids())), lists.depth())),
        || Ok(lists.clone()),
    )
}

impl<'s> Stages<'s> {
    /// A stage whose result lasts as long as the store.
    fn remembered<T: Clone + Send + 'static>(self, key: Key, compute: impl Fn() -> Result<T> + 's) -> Lazy<'s, T> {
        let remembered = || self.store.remembered.lock().unwrap_or_else(PoisonError::into_inner);
        Lazy::new(key, move || {
            if let Some(value) = remembered().get(&key).and_then(|value| value.downcast_ref::<T>()) {
                return Ok(value.clone());
            }
            compute().inspect(|value| drop(remembered().insert(key, Box::new(value.clone()))))
        })
    }

    /// A stage whose result is in the cache too.
    fn cached<T: Clone + Send + Serialize + DeserializeOwned + 'static>(
        self,
        key: Key,
        compute: impl Fn() -> Result<T> + 's,
    ) -> Lazy<'s, T> {
        self.remembered(key, move || self.store.cache.get_or(key, self.run, &compute))
    }

    fn items(self) -> usize {
        self.store.features.items()
    }

    pub fn features(self) -> Lazy<'s, Features<'s>> {
        Lazy::new(self.store.key, move || Ok(self.store.features.clone()))
    }

    pub fn space(self) -> Lazy<'s, Arc<Space>> {
        self.cached(Key::new("space 1", &(self.store.key, self.settings.space)), move || {
            let _task = self.run.task("prepare", 0);
            Space::fit(&self.store.features, &self.settings.space, self.run).map(Arc::new)
        })
    }

    /// The items in the prepared space.
    pub fn points(self) -> Lazy<'s, Features<'static>> {
        let space = self.space();
        self.remembered(Key::new("points 1", &space.key), move || {
            let (space, _task) = (space.get()?, self.run.task("prepare", 0));
            space.apply(&self.store.features)
        })
    }

    /// The items as the baselines see them.
    pub fn centred(self) -> Lazy<'s, Features<'s>> {
        self.remembered(Key::new("centred 1", &self.store.key), move || preprocess::centred(&self.store.features))
            .map(|points| points)
    }

    /// What the projection, the lists and the graph are made from.
    pub fn base(self) -> Lazy<'s, Features<'s>> {
        if self.settings.prepare == Switch::On { self.points().map(|points| points) } else { self.features() }
    }

    pub fn neighbors(self, of: Lazy<'s, Features<'s>>, metric: Metric, k: usize) -> Lazy<'s, RankedLists> {
        const CACHED_UP_TO: usize = 100;
        let (k, search) = (k.min(self.items()), &self.settings.search);
        let key = Key::new("neighbours 1", &(of.key, metric, k, search));
        let find = move || {
            memory::require_room("the ranked lists", 4 * self.items() * k)?;
            Neighbors::find(&of.get()?, metric, k, search, self.run)
        };
        // Deep lists are large, and only their re-ranked heads are wanted again.
        let found = if k <= CACHED_UP_TO { self.cached(key, find) } else { Lazy::new(key, find) };
        found.map(move |found| {
            found.report(search, self.run);
            found.lists
        })
    }

    /// The fuzzy graph of the `lists` of `features`.
    fn weighted(
        self,
        lists: Lazy<'s, RankedLists>,
        features: Lazy<'s, Features<'s>>,
        metric: Metric,
    ) -> Lazy<'s, Arc<Graph>> {
        self.cached(Key::new("fuzzy 1", &(lists.key, features.key, metric)), move || {
            let (lists, features, _task) = (lists.get()?, features.get()?, self.run.task("graph", 0));
            Ok(Arc::new(fuzzy_graph(&lists, Points::new(&features, metric).distances(&lists))))
        })
    }

    /// Each item's nearest in the prepared space.
    pub fn near(self, k: usize) -> Lazy<'s, RankedLists> {
        self.neighbors(self.points().map(|points| points), Metric::Cosine, k)
    }

    /// The fuzzy graph of the prepared space.
    pub fn smoothing(self, k: usize) -> Lazy<'s, Arc<Graph>> {
        self.weighted(self.near(k), self.points().map(|points| points), Metric::Cosine)
    }

    pub fn layout(self, dimensions: usize) -> Lazy<'s, Features<'static>> {
        let (params, seed, base) =
            (ProjectParams { dimensions, ..self.settings.project.clone() }, self.settings.seed, self.base());
        let k = self.run.shrunk("the projection's neighbours", params.neighbors, self.items());
        let graph = self.weighted(self.neighbors(base.clone(), params.metric, k), base.clone(), params.metric);
        self.cached(Key::new("layout 6", &(graph.key, &params, seed)), move || {
            umap::lay_out(&base.get()?, &*graph.get()?, &params, seed, self.run)
        })
    }

    pub fn projection(self) -> Option<Lazy<'s, Features<'static>>> {
        (self.settings.projection == Projection::Umap).then(|| self.layout(self.settings.project.dimensions))
    }

    /// Lists of at least `depth`, or those that the user gave.
    pub fn ranked(self, depth: usize) -> Lazy<'s, RankedLists> {
        if let Some(lists) = &self.store.lists {
            return given(lists);
        }
        if self.settings.graph.kind == GraphKind::Fuzzy {
            return self.neighbors(self.base(), self.settings.project.metric, depth);
        }
        match self.projection() {
            Some(layout) => self.neighbors(layout.map(|layout| layout), Metric::Euclidean, depth),
            None => self.neighbors(self.base(), self.settings.rank.metric, depth),
        }
    }

    /// The first k of each list, after any re-ranking.
    fn heads(self) -> Result<Lazy<'s, RankedLists>> {
        let (Settings { rerank: params, graph, .. }, store) = (self.settings, self.store);
        let fused_depths =
            store.fused.iter().filter_map(|fused| if let Fused::Lists(lists) = fused { Some(lists) } else { None });
        let available = store.lists.iter().chain(fused_depths).map(RankedLists::depth).min().unwrap_or(self.items());
        if params.method == Rerank::None || self.items() == 1 {
            let k = graph.fitted(self.items(), available, self.run)?;
            let lists = self.ranked(k);
            return Ok(if store.lists.is_some() {
                Lazy::new(Key::new("head 1", &(lists.key, k)), move || Ok(lists.get()?.head(k)))
            } else {
                lists
            });
        }
        let width = params.fitted(self.items(), available, self.run)?.1;
        let k = graph.fitted(width, width, self.run)?;
        let others = store.fused.iter().map(|fused| match fused {
            Fused::Lists(lists) => given(lists),
            Fused::Features(store) => {
                store.stages(self.settings, self.run).ranked(width.max(params.width().min(available)))
            }
        });
        let inputs: Vec<_> =
            [self.ranked(width.max(params.width().min(available)))].into_iter().chain(others).collect();
        Ok(self.cached(
            Key::new("rerank 1", &(inputs.iter().map(|input| input.key).collect::<Vec<_>>(), params, k)),
            move || {
                let inputs: Vec<RankedLists> = inputs.iter().map(Lazy::get).collect::<Result<_>>()?;
                Ok(rerank::rerank(&inputs.iter().collect::<Vec<_>>(), params, self.run)?.head(k))
            },
        ))
    }

    pub fn graph(self) -> Result<Lazy<'s, Arc<Graph>>> {
        if let Some(edges) = &self.store.edges {
            return Ok(Lazy::new(Key::new("given edges 1", edges), || Ok(edges.clone())));
        }
        let (heads, kind) = (self.heads()?, self.settings.graph.kind);
        if kind == GraphKind::Fuzzy {
            return Ok(self.weighted(heads, self.base(), self.settings.project.metric));
        }
        Ok(self.cached(Key::new("graph 1", &(heads.key, kind)), move || {
            let heads = heads.get()?;
            Ok(Arc::new(graph::from_lists(&heads, &graph::GraphParams { kind, k: Some(heads.depth()) }, self.run)?))
        }))
    }

    /// The points after convolution over `graph`.
    pub fn convolved(self, graph: Lazy<'s, Arc<Graph>>) -> Lazy<'s, Features<'static>> {
        let (points, params) = (self.points(), &self.settings.ridge);
        // Doing this again costs about as much as reading it from the cache.
        self.remembered(Key::new("convolved 1", &(points.key, graph.key, params.steps, params.share)), move || {
            let (points, graph) = (points.get()?, graph.get()?);
            ridge::convolve(&points, &graph, params, &self.run.task("convolve", points.dimensions()))
        })
    }

    /// What the ridge reads.
    pub fn views(self, graph: Lazy<'s, Arc<Graph>>, layout: Option<Lazy<'s, Features<'static>>>) -> Lazy<'s, Views> {
        let (points, convolved) = (self.points(), self.convolved(graph));
        Lazy::new(Key::new("views 1", &(convolved.key, layout.as_ref().map(|layout| layout.key))), move || {
            Ok(Views {
                layout: layout.as_ref().map(Lazy::get).transpose()?,
                points: points.get()?,
                convolved: convolved.get()?,
            })
        })
    }

    pub fn refiner(self) -> Lazy<'s, Arc<Refiner>> {
        let params = &self.settings.refinement;
        let (points, graph) = (self.points(), self.smoothing(params.neighbors));
        self.remembered(Key::new("refiner 1", &(graph.key, params)), move || {
            Ok(Arc::new(Refiner::new(points.get()?, graph.get()?.outgoing(), params)))
        })
    }
}
