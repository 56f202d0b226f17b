//! File formats: bytes to tables and arrays, and back. What the cells mean is left to `dataset`.
//!
//! Each format has a module here, and is told by a file's [`extension`]. To add one, write its module and give it an
//! arm in the `match` of each kind of content that it can hold: [`table::Table::open`] for any table of text, and the
//! `read` and `write` functions of `dataset` for the rest.

pub(crate) mod bytes;
pub(crate) mod csv;
pub(crate) mod json;
pub(crate) mod notation;
pub(crate) mod npy;
pub(crate) mod npz;
pub(crate) mod numbers;
pub(crate) mod output;
pub(crate) mod parquet;
mod path;
mod row;
pub(crate) mod safetensors;
mod sheet;
pub(crate) mod sparse;
pub(crate) mod table;
pub(crate) mod temporary;
mod workbook;

pub(crate) use self::path::{extension, require_format};
