//! Tables, arrays and folders to the values of `data`, and back.

pub(crate) mod about;
pub(crate) mod edges;
mod excerpt;
pub(crate) mod export;
pub(crate) mod features;
pub(crate) mod folder;
pub(crate) mod ids;
pub(crate) mod labels;
pub(crate) mod lists;
pub(crate) mod names;
pub(crate) mod predictions;
pub(crate) mod shards;

pub(crate) use self::features as features_out;
