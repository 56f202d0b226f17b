//! Finds a checkpoint's weights, which are one file or several.

use std::path::PathBuf;

use super::files::{WEIGHTS, WEIGHTS_INDEX, shard_names};
use super::source::Source;
use crate::error::{Error, Result};

/// Where the weights lie.
#[derive(Debug)]
pub struct WeightFiles {
    /// The file that stands for all of them: the only one, or the index.
    pub main: PathBuf,
    /// The safetensors files.
    pub parts: Vec<PathBuf>,
}

impl WeightFiles {
    /// As in transformers, a single file comes before an index.
    ///
    /// # Errors
    /// Those of [`Source::file`], or `InvalidJson` for the index.
    pub fn find(source: &Source) -> Result<Self> {
        let sharded = |index: PathBuf| {
            let parts = shard_names(&index)?.iter().map(|name| source.file(name)).collect::<Result<_>>()?;
            Ok(Self { main: index, parts })
        };
        // Asking for the single file first would use the network on every run.
        if !source.has(WEIGHTS) && source.has(WEIGHTS_INDEX) {
            return sharded(source.file(WEIGHTS_INDEX)?);
        }
        match source.file(WEIGHTS) {
            Ok(path) => Ok(Self { main: path.clone(), parts: vec![path] }),
            Err(no_single_file @ Error::NotOnHub { .. }) => match source.file(WEIGHTS_INDEX) {
                Err(Error::NotOnHub { .. }) => Err(no_single_file),
                index => sharded(index?),
            },
            Err(error) => Err(error),
        }
    }
}
