//! What a run must know of a checkpoint before it embeds: its cache keys, its weights and its precision.

use std::sync::Arc;

use itertools::Itertools;
use kinlabel_embed::{Backend, Checkpoint, Cpu, Precision, backends_agree};

use super::download::DownloadTask;
use crate::cache::{Cache, Key, Stage};
use crate::formats::bytes;
use crate::{Error, Result, Run};

/// The cache keys of a checkpoint.
#[derive(Clone, Copy)]
pub(super) struct CheckpointKeys {
    /// The hash of the weights file or, for several files, of their hashes.
    pub weights: Key,
    /// Names the weights together with the configuration, the preprocessing and the readout.
    pub backbone: Key,
}

impl CheckpointKeys {
    pub fn new(checkpoint: &Checkpoint, cache: &Cache, run: &Run) -> Result<Self> {
        let mut files = Vec::new();
        for path in checkpoint.weights_paths() {
            files.push(cache.content_key(path, run).map_err(Error::reading(path))?);
        }
        let weights = if let [only] = files[..] { only } else { Key::of_data(&files) };
        let config = checkpoint.config().to_string();
        let backbone = Key::of_data(&(weights, config, checkpoint.preprocessing(), checkpoint.readout()));
        Ok(Self { weights, backbone })
    }
}

/// Finds a checkpoint, and shows any download as a task of the run.
pub(super) fn find(backbone: &str, run: &Run) -> Result<Checkpoint> {
    Ok(Checkpoint::find(backbone, Arc::new(DownloadTask::new(run)))?)
}

/// The precision that was measured for this checkpoint, or else `int16` if a trial finds that it agrees with `f32`.
pub(super) fn automatic_precision(
    checkpoint: &Checkpoint,
    keys: CheckpointKeys,
    own_kernels: bool,
    cache: &Cache,
    run: &Run,
) -> Result<Precision> {
    if let Some(measured) = Precision::measured_for(&keys.weights.hex()) {
        return Ok(measured);
    }
    let exact = Cpu::new(Precision::F32, own_kernels);
    let fast = Cpu::new(Precision::Int16, own_kernels);
    let probe = || with_weights(checkpoint, |weights| backends_agree(checkpoint, weights, &exact, &fast));
    let key = Key::new(Stage::Embedding, &("probe", keys.backbone, fast.arithmetic().other_layers));
    let agrees = cache.get_or(key, run, || run.install(probe))?;
    Ok(if agrees { Precision::Int16 } else { Precision::F32 })
}

/// Maps the weights files for as long as `work` runs, and names the file at fault in its errors.
pub(super) fn with_weights<T>(
    checkpoint: &Checkpoint,
    work: impl FnOnce(&[&[u8]]) -> kinlabel_embed::Result<T>,
) -> Result<T> {
    let files: Vec<_> = checkpoint.weights_paths().iter().map(|path| bytes::read(path)).try_collect()?;
    let contents = files.iter().map(|file| &file[..]).collect_vec();
    work(&contents).map_err(|error| {
        let path = checkpoint.file_at_fault(&error).to_owned();
        Error::from(error).in_file(&path)
    })
}

impl From<kinlabel_embed::Error> for Error {
    fn from(error: kinlabel_embed::Error) -> Self {
        use kinlabel_embed::Error as EmbedError;
        match error {
            EmbedError::Read { path, source } => Self::Read { path, source },
            EmbedError::InvalidJson { path, cause } => Self::Invalid(cause).in_file(&path),
            EmbedError::HubDisabled { .. } => {
                Self::FeatureDisabled { what: "a backbone that is not a local folder", feature: "hub" }
            }
            EmbedError::Download { .. } | EmbedError::Device { .. } => Self::Unavailable(error.to_string()),
            _ => Self::Invalid(error.to_string()),
        }
    }
}
