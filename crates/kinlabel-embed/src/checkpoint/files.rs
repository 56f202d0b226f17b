//! The three files of a checkpoint, as Hugging Face transformers saves them.

use std::fs;
use std::path::Path;

use serde_json::Value as Json;

use crate::error::{Error, Result};

pub const CONFIG: &str = "config.json";
pub const PREPROCESSOR_CONFIG: &str = "preprocessor_config.json";
pub const WEIGHTS: &str = "model.safetensors";

/// Far more than any configuration needs, even with the names of many thousands of classes.
const MAX_JSON_BYTES: u64 = 256 << 20;
/// Some editors on Windows start a UTF-8 file with this.
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Reads one of the two configuration files.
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
