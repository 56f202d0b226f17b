//! The chain of stages, from a collection to probabilities.
//!
//! A [`Workspace`] holds a collection with its features. Its [`Chain`] runs the stages that need no labels, lazily and
//! through the cache. A [`Learner`] takes what it needs from the chain, and makes every fit.

mod backbone;
mod chain;
mod checkpoint;
mod download;
mod embedder;
mod embedding;
mod finder;
mod graph_chain;
mod image;
mod learner;
mod name_chain;
mod store;
mod stream;
mod text;
mod workspace;

pub(crate) use self::chain::Chain;
pub use self::embedder::{Embedder, Embedding};
pub(crate) use self::embedding::embed_each;
pub(crate) use self::finder::Finder;
#[cfg(test)]
pub(crate) use self::finder::grey_picture;
pub use self::image::Image;
pub(crate) use self::learner::{Fit, Learner};
pub(crate) use self::store::Store;
#[cfg(fuzzing)]
pub(crate) use self::stream::Reading;
pub(crate) use self::text::TextTower;
pub(crate) use self::workspace::{Workspace, embedder_for, make_collection, may_read_names};
