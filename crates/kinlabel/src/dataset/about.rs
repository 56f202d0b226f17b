//! `<file>.about.json`: what a stage's output cannot say itself.

use std::path::{Path, PathBuf};

use kinlabel_embed::{PixelBox, Provenance};
use serde::{Deserialize, Serialize};

use super::ids;
use crate::data::{Cropping, Features, Shard, View, Views, limits};
use crate::error::{invalid, require};
use crate::formats::bytes;
use crate::formats::output::Outputs;
use crate::{Error, Result};

/// What release 0.1 can read is written in the first version.
const FIRST_VERSION: u32 = 1;
/// The second adds several views, and subjects.
const VERSION: u32 = 2;

/// One of the views that stand side by side in a features file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ViewPart {
    pub provenance: Provenance,
    pub dimensions: usize,
}

/// The content of an `about.json` file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct About {
    pub version: u32,
    /// The [`hash`] of the file that this describes, which somebody may have replaced since.
    pub check: String,
    /// Its [`hash_of_rows`], if it holds features. Release 0.1 wrote none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rows: Option<String>,
    /// The backbone that made the features, if one did.
    pub provenance: Option<serde_json::Value>,
    /// The backbones, if there were several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub views: Vec<ViewPart>,
    /// Where the boxes came from, if the pictures were cropped to their subjects.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cropping: Option<Cropping>,
    /// The ids that were cropped, each with its box.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub boxes: Vec<(String, PixelBox)>,
    /// The number of items in the whole collection, and a hash of their ids.
    pub collection: Option<(usize, String)>,
    /// The part of the collection that the file holds.
    pub shard: Option<Shard>,
    /// The ids that have no row, each with its reason.
    pub skipped: Vec<(String, String)>,
}

/// Where the description of `file` lies.
pub fn beside(file: &Path) -> PathBuf {
    file.with_added_extension("about.json")
}

/// Identifies a file by its ids and, if it holds features, by their first row.
pub fn hash(ids: &[String], first_row: &[f32]) -> String {
    let bytes = postcard::to_stdvec(&(ids, first_row)).expect("plain data");
    blake3::hash(&bytes).to_string()
}

/// Identifies features without their ids, by the number of rows and by the first and the last.
pub fn hash_of_rows(count: usize, first: &[f32], last: &[f32]) -> String {
    blake3::hash(&postcard::to_stdvec(&(count, first, last)).expect("plain data")).to_string()
}

/// Checks that the `ids` beside `file` are those that its `features` were written with.
///
/// # Errors
/// If the description of `file` is of these rows, but of other ids.
pub fn check_ids(file: &Path, ids: &[String], features: &Features) -> Result<()> {
    let Some(about) = About::beside(file)? else { return Ok(()) };
    let first_row = features.row(0);
    let rows = hash_of_rows(features.items(), first_row, features.row(features.items() - 1));
    if about.rows != Some(rows) || about.check == hash(ids, first_row) {
        return Ok(());
    }
    Err(invalid!(
        "the ids in {} are not those that these rows were written with; make the features again or, if you renamed \
         the items on purpose, delete {}",
        ids::beside(file).display(),
        beside(file).display()
    ))
}

/// The views of `features`, which are these `parts` side by side.
pub fn split_into_views<'a>(features: Features<'a>, parts: &[ViewPart]) -> Result<Views<'a>> {
    let widths: Vec<usize> = parts.iter().map(|part| part.dimensions).collect();
    let total = widths.iter().copied().fold(0, usize::saturating_add);
    require!(
        total == features.dimensions(),
        "the features have {} columns, but their description says {total}; make them again",
        features.dimensions()
    );
    let view = |(features, part): (Features<'a>, &ViewPart)| View {
        provenance: Some(part.provenance.clone()),
        ..features.into()
    };
    Views::of_all(features.split(&widths)?.into_iter().zip(parts).map(view))
}

impl About {
    /// The description of features that are these views side by side.
    pub fn of_views(views: &[ViewPart]) -> Self {
        match views {
            [only] => Self { provenance: serde_json::to_value(&only.provenance).ok(), ..Self::default() },
            several => Self { views: several.into(), ..Self::default() },
        }
    }

    /// The views in features of this many `dimensions`. None, if it is not known what made them.
    pub fn view_parts(&self, dimensions: usize) -> Vec<ViewPart> {
        match self.provenance.as_ref().map(Provenance::deserialize) {
            Some(Ok(provenance)) => vec![ViewPart { provenance, dimensions }],
            _ => self.views.clone(),
        }
    }

    /// Reads the JSON.
    ///
    /// # Errors
    /// [`Error::NewerVersion`] if a later kinlabel wrote it; another error if it is malformed.
    pub fn parse(text: &str) -> Result<Self> {
        let json: serde_json::Value = serde_json::from_str(text).map_err(|error| invalid!("{error}"))?;
        if let Some(version) = json["version"].as_u64()
            && version > u64::from(VERSION)
        {
            return Err(Error::NewerVersion { format: "about.json file", version });
        }
        serde_json::from_value(json).map_err(|error| invalid!("{error}"))
    }

    /// The description of `file`; an empty one if there is none, or if it describes other content.
    ///
    /// # Errors
    /// If the description cannot be read.
    pub fn read(file: &Path, ids: &[String], first_row: &[f32]) -> Result<Self> {
        Ok(Self::beside(file)?.filter(|about| about.check == hash(ids, first_row)).unwrap_or_default())
    }

    fn beside(file: &Path) -> Result<Option<Self>> {
        let path = beside(file);
        if !path.exists() {
            return Ok(None);
        }
        let text = bytes::read_text(&path, limits::TABLE_BYTES)?;
        Self::parse(&text).map(Some).map_err(|error| error.in_file(&path))
    }

    pub fn to_json(&self) -> String {
        let version = if self.views.is_empty() && self.cropping.is_none() { FIRST_VERSION } else { VERSION };
        serde_json::to_string(&Self { version, ..self.clone() }).expect("plain data")
    }

    /// Writes this beside `file`, unless there is nothing to say and no earlier description to replace.
    ///
    /// # Errors
    /// [`Error::Write`].
    pub fn write(mut self, file: &Path, ids: &[String], first_row: &[f32], outputs: &mut Outputs) -> Result<()> {
        let path = beside(file);
        let is_empty = self.provenance.is_none() && self.views.is_empty() && self.skipped.is_empty();
        if is_empty && !path.exists() {
            return Ok(());
        }
        self.check = hash(ids, first_row);
        outputs.add_bytes(&path, self.to_json())
    }
}
