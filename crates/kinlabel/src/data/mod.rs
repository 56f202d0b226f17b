//! The values that pass between stages. Each is checked on entry, so that no stage has to.

pub(crate) mod automatic;
mod classes;
mod features;
mod graph;
mod items;
mod labels;
pub mod limits;
mod lists;
mod predictions;
mod prior;
mod shard;
pub(crate) mod statistics;

pub use classes::Classes;
pub use features::{Features, Metric};
pub use graph::Graph;
pub(crate) use graph::components;
pub use items::{Column, Items, Source};
pub(crate) use kinlabel_kernels::Sparse;
pub use labels::{ChosenBy, Labels};
pub use lists::RankedLists;
pub use predictions::{Prediction, Predictions, Status};
pub use prior::Prior;
pub use shard::Shard;

/// Declares the values of a setting, spelled alike in options, files and messages.
macro_rules! choices {
    ($(#[$about:meta])* $name:ident { $($(#[$meta:meta])* $variant:ident),+ $(,)? }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        #[derive(strum::Display, strum::EnumString, strum::VariantNames, strum::VariantArray, strum::IntoStaticStr)]
        #[serde(rename_all = "lowercase")]
        #[strum(serialize_all = "lowercase", ascii_case_insensitive)]
        pub enum $name { $($(#[$meta])* $variant),+ }
    };
}
pub(crate) use choices;
