//! The chain of stages, from a collection to probabilities.
//!
//! A [`Workspace`] holds a collection with its features. Its [`Chain`] runs the stages that need no labels, lazily and
//! through the cache. A [`Learner`] takes what it needs from the chain, and makes every fit.

mod chain;
mod checkpoint;
mod download;
mod embedder;
mod embedding;
mod graph_chain;
mod learner;
mod store;
mod workspace;

pub(crate) use self::chain::Chain;
#[cfg(fuzzing)]
pub(crate) use self::embedder::NotedFeatures;
pub use self::embedder::{Embedder, Embedding, Image};
pub(crate) use self::embedding::embed_each;
pub(crate) use self::learner::{Fit, Learner};
pub(crate) use self::store::Store;
pub(crate) use self::workspace::{Workspace, make_collection};
