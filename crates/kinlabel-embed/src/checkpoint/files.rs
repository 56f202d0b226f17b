//! The files of a checkpoint, as Hugging Face transformers saves them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value as Json;

use crate::error::{Error, Result};

pub const CONFIG: &str = "config.json";
pub const PREPROCESSOR_CONFIG: &str = "preprocessor_config.json";
pub const WEIGHTS: &str = "model.safetensors";
/// Takes the place of [`WEIGHTS`] when the weights are in several files.
pub const WEIGHTS_INDEX: &str = "model.safetensors.index.json";
pub const TOKENIZER: &str = "tokenizer.json";
pub const TOKENIZER_CONFIG: &str = "tokenizer_config.json";

/// Far more than any configuration needs, even with the names of many thousands of classes.
const MAX_JSON_BYTES: u64 = 256 << 20;
/// Some editors on Windows start a UTF-8 file with this.
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Reads one of the JSON files.
///
/// # Errors
/// `Read`, or `InvalidJson`.
pub fn read_json(path: &Path) -> Result<Json> {
    let unreadable = |source| Error::Read { path: path.into(), source };
    let invalid = |cause| Error::InvalidJson { path: path.into(), cause };
    let size = fs::metadata(path).map_err(unreadable)?.len();
    if size > MAX_JSON_BYTES {
        return Err(invalid(format!("{size} bytes are more than the limit of {MAX_JSON_BYTES} for such a file")));
    }
    let bytes = fs::read(path).map_err(unreadable)?;
    let text = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&bytes);
    serde_json::from_slice(text).map_err(|error| invalid(error.to_string()))
}

/// The names of the files that the index at `path` lists, in order.
///
/// # Errors
/// `Read`, or `InvalidJson`.
pub fn shard_names(path: &Path) -> Result<BTreeSet<String>> {
    let invalid = |cause| Error::InvalidJson { path: path.into(), cause };
    let file_of_tensor = BTreeMap::<String, String>::deserialize(&read_json(path)?["weight_map"]).unwrap_or_default();
    if file_of_tensor.is_empty() {
        return Err(invalid("weight_map must give the file of each tensor".into()));
    }
    let names: BTreeSet<String> = file_of_tensor.into_values().collect();
    match names.iter().find(|&name| Path::new(name).file_name() != Some(name.as_ref())) {
        Some(name) => Err(invalid(format!("weight_map names {name:?}, which is not a file beside it"))),
        None => Ok(names),
    }
}
