//! Finds a backbone's files: in a folder, in the Hugging Face cache, or by downloading them once.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use hf_hub::progress::{DownloadEvent, ProgressEvent, ProgressHandler};
use hf_hub::{HFClientSync, HFError};
use serde_json::Value as Json;

use super::families::Family;
use crate::data::limits;
use crate::error::{invalid, require};
use crate::formats::bytes;
use crate::run::Task;
use crate::{Error, Result, Run};

/// The backbones that have a short name, with their Hugging Face ids.
pub const BACKBONES: [(&str, &str); 6] = [
    ("dinov2-base", "facebook/dinov2-base"),
    ("dinov2-small", "facebook/dinov2-small"),
    ("vit-base", "google/vit-base-patch16-224"),
    ("swin-base", "microsoft/swin-base-patch4-window7-224"),
    ("resnet-152", "microsoft/resnet-152"),
    ("resnet-50", "microsoft/resnet-50"),
];

const CONFIG: &str = "config.json";
const PREPROCESSOR: &str = "preprocessor_config.json";
const WEIGHTS: &str = "model.safetensors";

pub struct Checkpoint {
    pub family: Family,
    pub config: Json,
    pub preprocessor: Json,
    pub weights: PathBuf,
}

impl Checkpoint {
    pub fn find(backbone: &str, run: &Run) -> Result<Self> {
        let known = BACKBONES.iter().find(|(name, _)| name.eq_ignore_ascii_case(backbone));
        let folder = Path::new(backbone);
        if folder.join(CONFIG).exists() || (folder.is_dir() && known.is_none()) {
            return Self::from_files(|name| {
                let path = folder.join(name);
                require!(
                    path.exists(),
                    "{backbone} has no {name}; a backbone's folder holds {CONFIG}, {PREPROCESSOR} and {WEIGHTS}"
                );
                Ok(path)
            });
        }
        let id = known.map_or(backbone, |(_, id)| id);
        let plain = |part: &str| part.starts_with(char::is_alphanumeric) && !part.contains(['/', '\\']);
        let Some((owner, model)) = id.split_once('/').filter(|(owner, model)| plain(owner) && plain(model)) else {
            let names = BACKBONES.map(|(name, _)| name).join(", ");
            return Err(invalid!(
                "there is no backbone {backbone:?}; use one of {names}, a Hugging Face id, or a folder"
            ));
        };
        let failed = |error: HFError| {
            let message = format!(
                "cannot download the backbone {id}: {error}. Check its name and the network, or put its {CONFIG}, \
                 {PREPROCESSOR} and {WEIGHTS} in a local folder and pass that folder as --backbone"
            );
            let no_such = matches!(error, HFError::RepoNotFound { .. } | HFError::EntryNotFound { .. });
            if no_such { Error::Invalid(message) } else { Error::Unavailable(message) }
        };
        let repository = HFClientSync::new().map_err(failed)?.model(owner, model);
        Self::from_files(|name| {
            let request = || repository.download_file().filename(name);
            let download = |_| request().progress(Download { run: run.clone(), shown: Mutex::default() }).send();
            request().local_files_only(true).send().or_else(download).map_err(failed)
        })
    }

    /// The weights come last, so that another architecture is refused before its download.
    fn from_files(file: impl Fn(&str) -> Result<PathBuf>) -> Result<Self> {
        let json = |name: &str| {
            let path = file(name)?;
            serde_json::from_str(&bytes::read_text(&path, limits::TABLE_BYTES)?)
                .map_err(|error| invalid!("{error}").in_file(&path))
        };
        let config = json(CONFIG)?;
        Ok(Self { family: Family::of(&config)?, config, preprocessor: json(PREPROCESSOR)?, weights: file(WEIGHTS)? })
    }
}

struct Download {
    run: Run,
    /// The task, and the megabytes that it has been told of.
    shown: Mutex<Option<(Task, u64)>>,
}

impl ProgressHandler for Download {
    fn on_progress(&self, event: &ProgressEvent) {
        let mut shown = self.shown.lock().unwrap_or_else(PoisonError::into_inner);
        let bytes = match event {
            ProgressEvent::Download(DownloadEvent::Start { total_bytes, .. }) if total_bytes >> 20 > 0 => {
                *shown = None;
                *shown = Some((self.run.task("download", (total_bytes >> 20) as usize), 0));
                0
            }
            ProgressEvent::Download(DownloadEvent::Progress { files }) => {
                files.iter().map(|file| file.bytes_completed).sum()
            }
            ProgressEvent::Download(DownloadEvent::AggregateProgress { bytes_completed, .. }) => *bytes_completed,
            ProgressEvent::Download(DownloadEvent::Complete) => return *shown = None,
            _ => 0,
        };
        if let Some((task, done)) = shown.as_mut().filter(|(_, done)| bytes >> 20 > *done) {
            // The client cannot be stopped from here; a cancelled run ends at its next step.
            let _ = task.advance(((bytes >> 20) - std::mem::replace(done, bytes >> 20)) as usize);
        }
    }
}
