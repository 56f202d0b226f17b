//! Apache Parquet, which needs the Cargo feature `parquet`. Without it, stand-ins refuse every file, so that no caller
//! needs a `cfg`.
#![cfg_attr(not(feature = "parquet"), allow(dead_code, reason = "only the real reader and writer use every field"))]

mod columns;
#[cfg(not(feature = "parquet"))]
mod disabled;
#[cfg(feature = "parquet")]
mod pandas;
#[cfg(feature = "parquet")]
mod reader;
#[cfg(feature = "parquet")]
mod values;
#[cfg(feature = "parquet")]
mod writer;

pub use self::columns::{Column, Field, Kind, Matrix, Values};
#[cfg(not(feature = "parquet"))]
pub use self::disabled::{Reader, Writer, require_enabled};
#[cfg(feature = "parquet")]
pub use self::{
    reader::Reader,
    writer::{Writer, require_enabled},
};
