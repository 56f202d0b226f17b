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

mod cache;
mod classifier;
mod confidence;
mod config;
mod data;
mod dataset;
mod error;
mod evaluate;
mod formats;
#[cfg(fuzzing)]
pub mod fuzzing;
mod graph;
mod jobs;
mod memory;
mod model;
mod naming;
mod neighbors;
mod pipeline;
mod preprocess;
mod rank;
mod refine;
mod report;
mod rerank;
mod review;
mod run;
mod stamp;
mod subject;
mod suggest;
mod umap;
mod understood;

pub use cache::{Cache, CacheUsage};
pub use confidence::{ClassEstimate, Estimate, NewSite, TableAccuracy};
pub use config::{Base, Command, Config, OptionName, Override, Overrides, Patch, Preset, Settings, SettingsFile};
pub use data::{
    ChosenBy, ClassCount, Classes, Column, Features, Graph, Prediction, Predictions, Prior, RankedLists, Shard, Status,
    limits,
};
pub use dataset::folder::is_image;
pub use dataset::label_export::ExportFormat;
pub use dataset::labels::{LabelRows, LabelSource};
pub use dataset::lists::ListsFormat;
pub use dataset::{Fuse, Grouping, Input, ItemsFrom, Supplied};
pub use error::{
    Conflict, Error, ErrorKind, LabelError, MemoryLimit, Mention, Mismatches, OptionError, Remedy, Result, Spelling,
};
pub use evaluate::{Dataset, Measure, Protocol, Score, Study};
pub use jobs::{
    Classification, Counts, Destination, Evaluation, Group, Hit, Job, ListsOutput, Query, Review, Suggestion, Summary,
    Suspect, TableFormat,
};
pub use kinlabel_embed::{Preprocessing, Provenance};
pub use model::Model;
pub use pipeline::{Embedder, Embedding, Image};
pub use review::Answer;
pub use run::{Observer, Run};
pub use understood::{ColumnUse, Understood};

/// The parts of [`Settings`].
pub mod settings {
    pub use kinlabel_embed::{BACKBONES, EmbedParams, Framing, Precision};
    pub use strum::{VariantArray, VariantNames};

    pub use crate::classifier::{BaselineParams, Classifier, NetworkParams, RidgeParams};
    pub use crate::config::{NodeFeatures, Projection, Switch, parse_choice};
    pub use crate::data::{Automatic, Metric};
    pub use crate::graph::{GraphKind, GraphParams};
    pub use crate::neighbors::SearchParams;
    pub use crate::preprocess::SpaceParams;
    pub use crate::rank::RankParams;
    pub use crate::refine::RefineParams;
    pub use crate::rerank::{RdpacParams, Rerank, RerankParams, RfeParams};
    pub use crate::subject::SubjectParams;
    pub use crate::umap::ProjectParams;
}

/// The rule that finds the ids and the features among the columns of a file, for a table in memory.
pub mod columns {
    pub use crate::dataset::features::{ColumnProfile, Content, Roles};
}

/// Each stage that needs no labels, as a function. [`Embedder`] is the first.
pub mod stages {
    pub use crate::graph::from_lists as graph;
    pub use crate::rank::rank;
    pub use crate::rerank::{Components, rerank, rerank_with_components};
    pub use crate::umap::{place, umap};
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
struct Guide;

/// What the guide of each release showed must go on working.
#[cfg(doctest)]
#[doc = include_str!("../tests/fixtures/release-0.1/rust.md")]
struct GuideOfRelease1;
