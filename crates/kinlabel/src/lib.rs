//! Label a whole collection from a few examples.
//!
//! A [`Job`] holds the settings, the cache and the threads, and has a method for each command of the `kinlabel`
//! binary. [`stages`] has each stage as a function on values in memory.
//!
//! ```
//! use kinlabel::{Features, Job, LabelSource};
//!
//! let features = Features::new([0.0, 0.1, 0.2, 0.0, 5.0, 5.1, 5.2, 4.9], 2)?;
//! let labels = LabelSource::by_position([Some("low"), None, Some("high"), None]);
//! let result = Job::default().classify(&features.into(), &labels, None)?;
//! assert_eq!(result.predictions.label(3), Some("high"));
//! # Ok::<(), kinlabel::Error>(())
//! ```
#![deny(missing_docs)]

mod assess;
mod cache;
mod classifier;
mod data;
mod embed;
mod error;
#[cfg(fuzzing)]
pub mod fuzzing;
mod graph;
mod io;
mod jobs;
mod kernels;
mod memory;
mod model;
mod neighbors;
mod pipeline;
mod project;
mod rank;
mod refine;
mod report;
mod rerank;
mod run;
mod suggest;

pub use assess::{ChosenBy, ClassEstimate, Estimate, Protocol, Score};
pub use cache::{Cache, CacheUsage};
pub use data::{Features, Graph, Prediction, Predictions, RankedLists, Shard, Status, limits};
pub use embed::{Embedder, Embedding, Image, Preprocessing, Provenance};
pub use error::{Error, ErrorKind, Result};
pub use io::folder::is_image;
pub use io::labels::{LabelRows, LabelSource};
pub use io::lists::ListsFormat;
pub use jobs::{
    Answer, Classification, Counts, Dataset, Destination, Evaluation, Group, Job, ListsOutput, Measure, Review, Study,
    Suggestion, Summary, Suspect, TableFormat,
};
pub use model::Model;
pub use pipeline::{Choices, Command, Input, Items, OPTIONS, Preset, SettingOption, Settings};
pub use run::{Observer, Run};

/// The parts of [`Settings`].
pub mod settings {
    pub use strum::VariantNames;

    pub use crate::classifier::{BaselineParams, Classifier, NetworkParams, RidgeParams};
    pub use crate::data::Metric;
    pub use crate::embed::{BACKBONES, EmbedParams, Precision};
    pub use crate::graph::{GraphKind, GraphParams};
    pub use crate::neighbors::SearchParams;
    pub use crate::pipeline::{NodeFeatures, Projection, Switch};
    pub use crate::project::{ProjectParams, SpaceParams};
    pub use crate::rank::RankParams;
    pub use crate::refine::RefineParams;
    pub use crate::rerank::{RdpacParams, Rerank, RerankParams, RfeParams};
}

/// Each stage that needs no labels, as a function. [`Embedder`] is the first.
pub mod stages {
    pub use crate::graph::from_lists as graph;
    pub use crate::project::{place, umap};
    pub use crate::rank::rank;
    pub use crate::rerank::{Components, rerank, rerank_with_components};
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
struct Guide;
