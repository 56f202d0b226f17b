//! A pretrained backbone's files: finding them, and loading them onto a backend.

mod files;
mod folder;
#[cfg(feature = "hub")]
mod hub;
mod progress;
mod source;
mod text;
mod weights;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use safetensors::SafeTensors;
use serde_json::Value as Json;

use self::files::{CONFIG, PREPROCESSOR_CONFIG, read_json};
pub use self::progress::DownloadProgress;
use self::source::Source;
pub use self::text::TokenizerFiles;
use self::weights::WeightFiles;
use crate::backend::{Backend, Executor, Output};
use crate::error::{Error, Result};
use crate::families::{Family, Network, Readout};
use crate::params::Framing;
use crate::preprocess::Preprocessing;

/// The sides, in pixels, that a patch may have.
const PATCH_SIDES: std::ops::RangeInclusive<u64> = 1..=64;

/// A backbone of a known family whose files are on this machine. Its weights have not been read.
///
/// The methods that take `weights` want the content of the files at [`Self::weights_paths`], read or mapped.
#[derive(Debug)]
pub struct Checkpoint {
    family: Family,
    config: Json,
    config_path: PathBuf,
    preprocessing: Preprocessing,
    readout: Readout,
    weights: WeightFiles,
}

impl Checkpoint {
    /// Finds a backbone, given a folder, a name from [`BACKBONES`](crate::BACKBONES) or a Hugging Face id.
    /// The last two are downloaded the first time.
    ///
    /// # Errors
    /// If there is no such backbone, a file cannot be had or parsed, or the architecture is not supported.
    /// Without the `hub` feature, `HubDisabled` for anything but a folder.
    pub fn find(backbone: &str, progress: Arc<dyn DownloadProgress>) -> Result<Self> {
        let source = Source::of(backbone, progress)?;
        let config_path = source.file(CONFIG)?;
        let config = read_json(&config_path)?;
        let family = Family::of(&config)?;
        let preprocessing = Preprocessing::new(family, &read_json(&source.file(PREPROCESSOR_CONFIG)?)?)?;
        // The weights come last, so that a checkpoint that cannot be used is refused before their download.
        let weights = WeightFiles::find(&source)?;
        Ok(Self { family, config, config_path, preprocessing, readout: Readout::Features, weights })
    }

    /// The same backbone, shown this much of each picture.
    pub fn framed(self, framing: Framing) -> Self {
        match framing {
            Framing::Checkpoint => self,
            Framing::Whole => Self { preprocessing: self.preprocessing.whole(self.preprocessing.size()), ..self },
        }
    }

    /// The same backbone, made to give a row for each of `columns` x `rows` patches of the whole picture.
    ///
    /// # Errors
    /// `UnsupportedVariant` if it has no patches.
    pub fn for_patches(self, columns: usize, rows: usize) -> Result<Self> {
        let unsupported = || Error::UnsupportedVariant { variant: format!("finding subjects with {}", self.family) };
        let side = self.config["patch_size"].as_u64().filter(|side| PATCH_SIDES.contains(side));
        let side = side.ok_or_else(unsupported)? as usize;
        let preprocessing = self.preprocessing.whole([columns * side, rows * side]);
        Ok(Self { preprocessing, readout: Readout::Patches, ..self })
    }

    /// What it makes of a picture.
    pub fn readout(&self) -> Readout {
        self.readout
    }

    /// Whether it also has a tower for texts.
    pub fn reads_text(&self) -> bool {
        self.family == Family::Siglip
    }

    /// The content of `config.json`.
    pub fn config(&self) -> &Json {
        &self.config
    }

    /// What must be done to a picture before the backbone sees it.
    pub fn preprocessing(&self) -> &Preprocessing {
        &self.preprocessing
    }

    /// Where `model.safetensors` lies, or each of its shards.
    pub fn weights_paths(&self) -> &[PathBuf] {
        &self.weights.parts
    }

    /// The file that an `error` of [`Self::load`] is about.
    pub fn file_at_fault<'a>(&'a self, error: &'a Error) -> &'a Path {
        match error {
            Error::InvalidConfig { .. } | Error::UnsupportedVariant { .. } => &self.config_path,
            Error::DamagedWeights { path, .. } => path,
            _ => &self.weights.main,
        }
    }

    /// The number of features that it gives.
    ///
    /// # Errors
    /// If the weights are damaged, `config.json` cannot be used, or the two do not match.
    pub fn dimensions(&self, weights: &[&[u8]]) -> Result<usize> {
        let files = self.open(weights)?;
        Ok(self.network(&files).describe(self.preprocessing.grid(), self.readout)?.output_shape().columns)
    }

    /// Loads the backbone onto `backend`.
    ///
    /// # Errors
    /// As [`Self::dimensions`], or if the backend fails.
    pub fn load(&self, weights: &[&[u8]], backend: &dyn Backend) -> Result<Box<dyn Executor>> {
        let files = self.open(weights)?;
        backend.load(self.network(&files).describe(self.preprocessing.grid(), self.readout)?)
    }

    /// The features of each text, by the backbone's tower for texts. `proceed` is asked before each text, and there are
    /// no features if it ever says no.
    ///
    /// # Errors
    /// As [`Self::load`], or if it [reads no text](Self::reads_text), or the tokenizer cannot be used.
    pub fn embed_texts(
        &self,
        weights: &[&[u8]],
        tokenizer: &TokenizerFiles,
        texts: &[&str],
        backend: &dyn Backend,
        proceed: &(dyn Fn() -> bool + Sync),
    ) -> Result<Option<Vec<Output>>> {
        let files = self.open(weights)?;
        text::embed(&self.network(&files).siglip()?, tokenizer, texts, backend, proceed)
    }

    fn open<'a>(&self, weights: &[&'a [u8]]) -> Result<Vec<SafeTensors<'a>>> {
        let open_one = |(content, path): (&&'a [u8], &PathBuf)| {
            let file = SafeTensors::deserialize(content);
            file.map_err(|error| Error::DamagedWeights { path: path.clone(), cause: error.to_string() })
        };
        weights.iter().zip(self.weights_paths()).map(open_one).collect()
    }

    fn network<'a>(&self, files: &'a [SafeTensors<'a>]) -> Network<'a, '_> {
        Network { family: self.family, config: &self.config, files }
    }
}

#[cfg(test)]
mod tests {
    use super::files::WEIGHTS;
    use super::*;
    use crate::{Cpu, Precision};

    fn find(backbone: impl AsRef<Path>) -> Result<Checkpoint> {
        Checkpoint::find(backbone.as_ref().to_str().unwrap(), Arc::new(()))
    }

    #[test]
    fn each_fault_of_a_folder_has_its_own_error() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, content: &str| std::fs::write(folder.path().join(name), content).unwrap();

        assert!(matches!(find(&folder), Err(Error::MissingFile { file, .. }) if file == CONFIG));
        write(CONFIG, "{");
        assert!(matches!(find(&folder), Err(Error::InvalidJson { .. })));
        write(CONFIG, r#"{"model_type": "convnext"}"#);
        assert!(matches!(find(&folder), Err(Error::UnsupportedArchitecture { name }) if name == "convnext"));
        write(CONFIG, "\u{feff}{\"model_type\": \"resnet\", \"depths\": [1]}");
        write(PREPROCESSOR_CONFIG, r#"{"size": 0}"#);
        assert!(matches!(find(&folder), Err(Error::InvalidPreprocessing { .. })));
        write(PREPROCESSOR_CONFIG, "{}");
        assert!(matches!(find(&folder), Err(Error::MissingFile { file, .. }) if file == WEIGHTS));

        write(WEIGHTS, "");
        let checkpoint = find(&folder).unwrap();
        let load = |weights: &[u8]| checkpoint.load(&[weights], &Cpu::new(Precision::F32, true));
        assert!(matches!(load(b"cut"), Err(Error::DamagedWeights { .. })));
        assert!(matches!(load(b"\x02\0\0\0\0\0\0\0{}"), Err(Error::MissingTensor { .. })));
    }

    #[test]
    #[cfg(feature = "hub")]
    fn a_mistyped_name_or_path_is_not_taken_for_an_id() {
        for name in ["dinov3", "./missing", "a/b/c", ""] {
            assert!(matches!(find(name), Err(Error::UnknownBackbone { .. })), "{name}");
        }
    }

    #[test]
    #[cfg(not(feature = "hub"))]
    fn without_the_hub_a_backbone_must_be_a_folder() {
        assert!(matches!(find("dinov2-small"), Err(Error::HubDisabled { .. })));
    }
}
