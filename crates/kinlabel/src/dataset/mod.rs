//! Tables, arrays and folders to the values of `data`, and back.

pub(crate) mod about;
pub(crate) mod edges;
pub(crate) mod export;
pub(crate) mod features;
pub(crate) mod features_out;
pub(crate) mod features_table;
pub(crate) mod folder;
pub(crate) mod ids;
pub(crate) mod labels;
pub(crate) mod lists;
pub(crate) mod predictions;
pub(crate) mod shards;

mod given;
mod input;
mod listing;
pub(crate) mod supplied;

pub(crate) use self::given::Given;
pub use self::input::{Fuse, Input, ItemsFrom, Supplied};
pub(crate) use self::listing::Listing;
