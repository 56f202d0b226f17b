//! The native module of the Python package: arrays become the library's values, and its errors become exceptions.

mod arrays;
mod columns;
mod embed;
mod errors;
mod inputs;
mod job;
mod results;
mod runner;
mod stages;
mod watcher;

use std::ffi::OsString;

use pyo3::prelude::*;

/// Runs the `kinlabel` command.
#[pyfunction]
fn run_command(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| kinlabel_cli::run(arguments))
}

/// UMAP's default settings, as JSON.
#[pyfunction]
fn umap_defaults() -> String {
    serde_json::to_string(&kinlabel::settings::ProjectParams::default()).expect("plain data")
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::columns::feature_columns;
    #[pymodule_export]
    use super::embed::{Embedder, is_image};
    #[pymodule_export]
    use super::job::Job;
    #[pymodule_export]
    use super::results::{Model, Predictions};
    #[pymodule_export]
    use super::stages::{graph, place, rank, rerank, umap};
    #[pymodule_export]
    use super::{run_command, umap_defaults};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const OPTIONS: &[&str] = <kinlabel::OptionName as kinlabel::settings::VariantNames>::VARIANTS;
    #[pymodule_export]
    const COLUMNS: [&str; 6] = kinlabel::Predictions::COLUMNS;
}
