//! Where a checkpoint's files come from: a folder, or Hugging Face.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::folder;
#[cfg(feature = "hub")]
use super::hub::Repository;
use super::progress::DownloadProgress;
use crate::error::Result;

pub enum Source<'a> {
    Folder(&'a Path),
    #[cfg(feature = "hub")]
    Hub(Repository<'a>),
}

impl<'a> Source<'a> {
    pub fn of(backbone: &'a str, progress: Arc<dyn DownloadProgress>) -> Result<Self> {
        if folder::is_meant_by(backbone) {
            Ok(Self::Folder(Path::new(backbone)))
        } else {
            Self::hub(backbone, progress)
        }
    }

    #[cfg(feature = "hub")]
    fn hub(backbone: &'a str, progress: Arc<dyn DownloadProgress>) -> Result<Self> {
        Repository::new(backbone, progress).map(Self::Hub)
    }

    #[cfg(not(feature = "hub"))]
    fn hub(backbone: &'a str, _: Arc<dyn DownloadProgress>) -> Result<Self> {
        Err(crate::error::Error::HubDisabled { name: backbone.into() })
    }

    /// The path of one file, which is downloaded if need be.
    pub fn file(&self, name: &str) -> Result<PathBuf> {
        match self {
            Self::Folder(path) => folder::file(path, name),
            #[cfg(feature = "hub")]
            Self::Hub(repository) => repository.file(name),
        }
    }

    /// Whether a file is on this machine.
    pub fn has(&self, name: &str) -> bool {
        match self {
            Self::Folder(path) => path.join(name).exists(),
            #[cfg(feature = "hub")]
            Self::Hub(repository) => repository.cached_file(name).is_some(),
        }
    }
}
