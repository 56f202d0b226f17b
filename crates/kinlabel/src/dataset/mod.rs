//! What a user's folders, tables and arrays mean: they become the values of `data`, and back.

pub(crate) mod about;
mod class_list;
pub(crate) mod counts;
pub(crate) mod edges;
mod excerpt;
pub(crate) mod export;
pub(crate) mod features;
pub(crate) mod folder;
mod given;
pub(crate) mod ids;
mod input;
pub(crate) mod label_export;
pub(crate) mod labels;
mod listing;
pub(crate) mod lists;
pub(crate) mod names;
pub(crate) mod predictions;
mod shards;
pub(crate) mod sites;
pub(crate) mod supplied;

pub(crate) use self::given::Given;
pub use self::input::{Fuse, Grouping, Input, ItemsFrom, Supplied};
pub(crate) use self::listing::Listing;
