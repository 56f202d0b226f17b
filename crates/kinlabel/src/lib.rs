#![allow(dead_code, unused_imports)]
mod cache;
mod data;
mod embed;
mod error;
mod graph;
mod io;
mod kernels;
mod memory;
mod neighbors;
mod project;
mod rank;
mod rerank;
mod run;
pub use error::{Error, ErrorKind, Result};
pub use run::{Observer, Run};
