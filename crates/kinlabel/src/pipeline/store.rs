//! What the stages start from, and what has been made of it so far.

use std::any::Any;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use kinlabel_embed::Provenance;

use crate::Result;
use crate::cache::{Cache, Key};
use crate::data::{Features, Graph, RankedLists};

/// A result that is named now, and computed when it is wanted.
#[derive(Clone)]
pub struct Lazy<'s, T> {
    pub key: Key,
    compute: Arc<dyn Fn() -> Result<T> + 's>,
}

impl<'s, T: 's> Lazy<'s, T> {
    pub fn new(key: Key, compute: impl Fn() -> Result<T> + 's) -> Self {
        Self { key, compute: Arc::new(compute) }
    }

    pub fn get(&self) -> Result<T> {
        (self.compute)()
    }

    /// The same result in another form, and so under the same key.
    pub fn map<U: 's>(self, change: impl Fn(T) -> U + 's) -> Lazy<'s, U> {
        Lazy::new(self.key, move || self.get().map(&change))
    }
}

impl<'s> Lazy<'s, Features<'static>> {
    /// The same with a shorter lifetime, for a stage that also takes the caller's own features.
    pub fn shortened(self) -> Lazy<'s, Features<'s>> {
        self.map(|features| features)
    }
}

/// Further ranked lists to fuse in, or the features to make them from.
pub enum FusedSource<'a> {
    Lists(RankedLists),
    Features(Box<Store<'a>>),
}

/// One matrix of features, with any lists or graph that the user gave for its rows.
pub struct Store<'a> {
    pub features: Features<'a>,
    /// The view that can be compared with texts, if there is one, and what made it.
    pub text_view: Option<(Features<'a>, Provenance)>,
    pub lists: Option<RankedLists>,
    pub edges: Option<Arc<Graph>>,
    pub fused: Vec<FusedSource<'a>>,
    pub cache: Cache,
    /// Names the features.
    pub(super) key: Key,
    results: Mutex<HashMap<Key, Box<dyn Any + Send>>>,
}

impl<'a> Store<'a> {
    pub fn new(features: Features<'a>, cache: &Cache) -> Self {
        let content = match cache.folder() {
            Some(_) => Key::of_many_bytes(bytemuck::cast_slice(features.values())),
            // Without a cache, a key need only differ from those of the other stores, so nothing is hashed.
            None => Key::of_data(&features.values().as_ptr().addr()),
        };
        Self {
            key: Key::of_data(&(content, features.dimensions())),
            features,
            text_view: None,
            lists: None,
            edges: None,
            fused: Vec::new(),
            cache: cache.clone(),
            results: Mutex::default(),
        }
    }

    /// The result for `key`, which is computed only the first time in this store's life.
    pub(super) fn remember<T: Clone + Send + 'static>(&self, key: Key, compute: impl Fn() -> Result<T>) -> Result<T> {
        if let Some(known) = self.results().get(&key).and_then(|result| result.downcast_ref::<T>()) {
            return Ok(known.clone());
        }
        let result = compute()?;
        self.results().insert(key, Box::new(result.clone()));
        Ok(result)
    }

    fn results(&self) -> MutexGuard<'_, HashMap<Key, Box<dyn Any + Send>>> {
        self.results.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
