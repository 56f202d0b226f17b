//! Finds a checkpoint's files in the Hugging Face cache, downloading them the first time.

use std::path::PathBuf;
use std::sync::Arc;

use hf_hub::progress::{DownloadEvent, ProgressEvent, ProgressHandler};
use hf_hub::{HFClientSync, HFError};

use super::progress::DownloadProgress;
use crate::error::{Error, Result};
use crate::params::hub_id;

/// A model's repository on Hugging Face.
pub struct Repository<'a> {
    owner: &'a str,
    model: &'a str,
    client: HFClientSync,
    progress: Arc<dyn DownloadProgress>,
}

impl<'a> Repository<'a> {
    /// The repository that a short name or an id means. The network is not used yet.
    ///
    /// # Errors
    /// `UnknownBackbone` if `backbone` is neither, and `Download` if no client can be made.
    pub fn new(backbone: &'a str, progress: Arc<dyn DownloadProgress>) -> Result<Self> {
        let id = hub_id(backbone).unwrap_or(backbone);
        match id.split_once('/') {
            Some((owner, model)) if is_id_part(owner) && is_id_part(model) => {
                let client = HFClientSync::new().map_err(|error| download_error(id.into(), &error))?;
                Ok(Self { owner, model, client, progress })
            }
            _ => Err(Error::UnknownBackbone { name: backbone.into() }),
        }
    }

    /// The path of one file, if it has been downloaded.
    pub fn cached_file(&self, name: &str) -> Option<PathBuf> {
        let repository = self.client.model(self.owner, self.model);
        repository.download_file().filename(name).local_files_only(true).send().ok()
    }

    /// The path of one file in the cache. The network is used only if it is not there.
    ///
    /// # Errors
    /// `NotOnHub` or `Download`.
    pub fn file(&self, name: &str) -> Result<PathBuf> {
        if let Some(path) = self.cached_file(name) {
            return Ok(path);
        }
        let repository = self.client.model(self.owner, self.model);
        let handler = ForwardProgress(Arc::clone(&self.progress));
        let downloaded = repository.download_file().filename(name).progress(handler).send();
        downloaded.map_err(|error| download_error(format!("{}/{}", self.owner, self.model), &error))
    }
}

/// Tells half of an id from part of a mistyped path, such as `./model` or `a/b/c`.
fn is_id_part(part: &str) -> bool {
    part.starts_with(char::is_alphanumeric) && !part.contains(['/', '\\'])
}

fn download_error(id: String, error: &HFError) -> Error {
    let cause = error.to_string();
    match error {
        HFError::RepoNotFound { .. } | HFError::EntryNotFound { .. } => Error::NotOnHub { id, cause },
        _ => Error::Download { id, cause },
    }
}

/// Passes the client's events on.
struct ForwardProgress(Arc<dyn DownloadProgress>);

impl ProgressHandler for ForwardProgress {
    fn on_progress(&self, event: &ProgressEvent) {
        let ProgressEvent::Download(event) = event else { return };
        match event {
            DownloadEvent::Start { total_bytes, .. } => self.0.started(*total_bytes),
            DownloadEvent::Progress { files } => self.0.reached(files.iter().map(|file| file.bytes_completed).sum()),
            DownloadEvent::AggregateProgress { bytes_completed, .. } => self.0.reached(*bytes_completed),
            DownloadEvent::Complete => self.0.finished(),
        }
    }
}
