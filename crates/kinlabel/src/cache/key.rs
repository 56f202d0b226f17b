//! The names of results, and the version of each stage that makes one.

use std::path::Path;
use std::{fs, io};

use serde::{Deserialize, Serialize};

/// A computation whose result is cached, or goes into one that is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray)]
pub enum Stage {
    Embedding,
    Text,
    Sketch,
    Thumbnail,
    Space,
    Points,
    Centred,
    Neighbors,
    FuzzyGraph,
    Layout,
    Rerank,
    Graph,
    Convolution,
    Names,
    Fit,
    Trial,
    Figure,
}

impl Stage {
    /// Raise a stage's version whenever its output changes, or old results will pass for new ones. The test in
    /// `jobs/stage_versions.rs` fails until that is done.
    fn version(self) -> u32 {
        match self {
            Self::Embedding => 3,
            Self::Text => 1,
            Self::Sketch => 1,
            Self::Thumbnail => 2,
            Self::Space => 2,
            Self::Points => 1,
            Self::Centred => 1,
            Self::Neighbors => 1,
            Self::FuzzyGraph => 1,
            Self::Layout => 1,
            Self::Rerank => 1,
            Self::Graph => 1,
            Self::Convolution => 1,
            Self::Names => 2,
            Self::Fit => 4,
            Self::Trial => 1,
            Self::Figure => 1,
        }
    }
}

/// Names a result by everything that it depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Key([u8; blake3::OUT_LEN]);

impl Key {
    /// The result of `stage` on `inputs`, which are its settings and the keys of what it reads.
    pub fn new(stage: Stage, inputs: &impl Serialize) -> Self {
        Self::of_data(&(<&str>::from(stage), stage.version(), inputs))
    }

    /// A value that is given or merely put together, so that no version bears on it.
    pub fn of_data(value: &impl Serialize) -> Self {
        Self::of_bytes(&postcard::to_stdvec(value).expect("keys are made of plain data"))
    }

    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).into())
    }

    /// The same as [`Self::of_bytes`], on every thread.
    pub fn of_many_bytes(bytes: &[u8]) -> Self {
        Self(blake3::Hasher::new().update_rayon(bytes).finalize().into())
    }

    /// The same as [`Self::of_bytes`], of a file's content.
    pub fn of_file(path: &Path) -> io::Result<Self> {
        Ok(Self(blake3::Hasher::new().update_reader(fs::File::open(path)?)?.finalize().into()))
    }

    pub fn bytes(&self) -> &[u8; blake3::OUT_LEN] {
        &self.0
    }

    pub fn hex(self) -> String {
        blake3::Hash::from(self.0).to_hex().to_string()
    }
}
