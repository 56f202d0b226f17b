//! A pretrained backbone's files: finding them, and loading them onto a backend.

mod files;
mod folder;
#[cfg(feature = "hub")]
mod hub;
mod progress;
mod weights;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use safetensors::SafeTensors;
use serde_json::Value as Json;

use self::files::{CONFIG, PREPROCESSOR_CONFIG, read_json};
pub use self::progress::DownloadProgress;
use self::weights::WeightFiles;
use crate::backend::{Backend, Executor};
use crate::error::{Error, Result};
use crate::families::Family;
use crate::preprocess::Preprocessing;

/// A backbone of a known family whose files are on this machine. Its weights have not been read.
#[derive(Debug)]
pub struct Checkpoint {
    family: Family,
    config: Json,
    config_path: PathBuf,
    preprocessing: Preprocessing,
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
        if folder::is_meant_by(backbone) {
            let folder = Path::new(backbone);
            Self::from_files(|name| folder::file(folder, name), |name| folder.join(name).exists())
        } else {
            Self::from_hub(backbone, progress)
        }
    }

    #[cfg(feature = "hub")]
    fn from_hub(backbone: &str, progress: Arc<dyn DownloadProgress>) -> Result<Self> {
        let repository = hub::Repository::new(backbone, progress)?;
        Self::from_files(|name| repository.file(name), |name| repository.cached_file(name).is_some())
    }

    #[cfg(not(feature = "hub"))]
    fn from_hub(backbone: &str, _: Arc<dyn DownloadProgress>) -> Result<Self> {
        Err(Error::HubDisabled { name: backbone.into() })
    }

    /// The weights come last, so that a checkpoint that cannot be used is refused before their download.
    fn from_files(find_file: impl Fn(&str) -> Result<PathBuf>, is_here: impl Fn(&str) -> bool) -> Result<Self> {
        let config_path = find_file(CONFIG)?;
        let config = read_json(&config_path)?;
        let family = Family::of(&config)?;
        let preprocessor_config = read_json(&find_file(PREPROCESSOR_CONFIG)?)?;
        let preprocessing = Preprocessing::new(family, &preprocessor_config)?;
        let weights = WeightFiles::find(find_file, is_here)?;
        Ok(Self { family, config, config_path, preprocessing, weights })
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

    /// Loads the backbone onto `backend`. The caller reads or maps the files at [`Self::weights_paths`] as `weights`.
    ///
    /// # Errors
    /// If the weights are damaged, `config.json` cannot be used, the two do not match, or the backend fails.
    pub fn load(&self, weights: &[&[u8]], backend: &dyn Backend) -> Result<Box<dyn Executor>> {
        let mut files = Vec::new();
        for (content, path) in weights.iter().zip(self.weights_paths()) {
            let file = SafeTensors::deserialize(content);
            files.push(file.map_err(|error| Error::DamagedWeights { path: path.clone(), cause: error.to_string() })?);
        }
        let program = self.family.describe(&self.config, &files, self.preprocessing.grid())?;
        backend.load(program)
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
