//! `<file>.about.json`: what a stage's output cannot say itself.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::data::{Shard, limits};
use crate::error::{invalid, require};
use crate::formats::bytes;
use crate::formats::output::Outputs;

const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct About {
    pub version: u32,
    /// Ties this to the file beside it, which somebody may have replaced since.
    pub check: String,
    /// The backbone that made the features.
    pub provenance: Option<serde_json::Value>,
    /// The number of items in the whole collection, and a hash of their ids.
    pub collection: Option<(usize, String)>,
    pub shard: Option<Shard>,
    /// The ids that have no row, each with its reason.
    pub skipped: Vec<(String, String)>,
}

pub fn beside(file: &Path) -> PathBuf {
    file.with_added_extension("about.json")
}

pub fn hash(ids: &[String], first_row: &[f32]) -> String {
    blake3::hash(&postcard::to_stdvec(&(ids, first_row)).expect("plain data")).to_string()
}

impl About {
    pub fn parse(text: &str) -> Result<Self> {
        let json: serde_json::Value = serde_json::from_str(text).map_err(|error| invalid!("{error}"))?;
        require!(json["version"].as_u64() <= Some(VERSION.into()), "this was written by a newer kinlabel; upgrade it");
        serde_json::from_value(json).map_err(|error| invalid!("{error}"))
    }

    /// What is known of a file with these ids and, for features, this first row.
    pub fn read(file: &Path, ids: &[String], first_row: &[f32]) -> Result<Self> {
        let path = beside(file);
        if !path.exists() {
            return Ok(Self::default());
        }
        let about =
            Self::parse(&bytes::read_text(&path, limits::TABLE_BYTES)?).map_err(|error| error.in_file(&path))?;
        Ok(if about.check == hash(ids, first_row) { about } else { Self::default() })
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(&Self { version: VERSION, ..self.clone() }).expect("plain data")
    }

    /// Writes nothing if there is nothing to say.
    pub fn write(mut self, file: &Path, ids: &[String], first_row: &[f32], outputs: &mut Outputs) -> Result<()> {
        if self.provenance.is_none() && self.skipped.is_empty() && !beside(file).exists() {
            return Ok(());
        }
        self.check = hash(ids, first_row);
        outputs.add_bytes(&beside(file), self.to_json())
    }
}
