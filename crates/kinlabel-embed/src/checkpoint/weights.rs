//! Finds a checkpoint's weights, which are one file or several.

use std::path::PathBuf;

use super::files::{WEIGHTS, WEIGHTS_INDEX, shard_names};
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
    /// As in transformers, a single file comes before an index. `find_file` may download, and `is_here` does not.
    ///
    /// # Errors
    /// Those of `find_file`, or `InvalidJson` for the index.
    pub fn find(find_file: impl Fn(&str) -> Result<PathBuf>, is_here: impl Fn(&str) -> bool) -> Result<Self> {
        let sharded = |index: PathBuf| {
            let parts = shard_names(&index)?.iter().map(|name| find_file(name)).collect::<Result<_>>()?;
            Ok(Self { main: index, parts })
        };
        // Asking for the single file first would use the network on every run.
        if !is_here(WEIGHTS) && is_here(WEIGHTS_INDEX) {
            return sharded(find_file(WEIGHTS_INDEX)?);
        }
        match find_file(WEIGHTS) {
            Ok(path) => Ok(Self { main: path.clone(), parts: vec![path] }),
            Err(no_single_file @ Error::NotOnHub { .. }) => match find_file(WEIGHTS_INDEX) {
                Err(Error::NotOnHub { .. }) => Err(no_single_file),
                index => sharded(index?),
            },
            Err(error) => Err(error),
        }
    }
}
