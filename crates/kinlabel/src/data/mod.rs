//! The values that pass between stages. Each is checked on entry, so that no stage has to.
//!
//! An *item* is one thing to be labelled. A *row* is one row of features: a skipped item has none, and identical items
//! may share one. The stages know only rows, and a [`Collection`] leads from one to the other.

pub(crate) mod automatic;
mod choices;
mod classes;
mod collection;
mod counts;
mod features;
pub(crate) mod folds;
mod graph;
mod items;
mod labels;
pub mod limits;
mod lists;
mod predictions;
mod prior;
mod shard;
mod sites;
pub(crate) mod statistics;
mod subjects;
mod supervision;
mod views;

pub(crate) use kinlabel_kernels::Sparse;

pub use self::automatic::Automatic;
pub(crate) use self::choices::choices;
pub use self::classes::Classes;
pub(crate) use self::collection::{Collection, Embedded, Notes};
pub use self::counts::ClassCount;
pub use self::features::{Features, Metric};
pub use self::graph::Graph;
pub(crate) use self::graph::components;
pub use self::items::Column;
pub(crate) use self::items::{Items, Skipped, Source};
pub use self::labels::ChosenBy;
pub(crate) use self::labels::Labels;
pub use self::lists::RankedLists;
pub use self::predictions::{Prediction, Predictions, Status};
pub(crate) use self::predictions::{RowPrediction, calibrate_row};
pub use self::prior::Prior;
pub use self::shard::Shard;
pub(crate) use self::sites::Sites;
pub(crate) use self::subjects::{Appearance, BOX_COLUMN, Cropping, Subjects};
pub(crate) use self::supervision::Supervision;
pub(crate) use self::views::{View, Views};
