//! One backbone on one backend. Its weights are loaded when they are first needed.

use std::sync::OnceLock;

use kinlabel_embed::{Backend, Checkpoint, Cpu, EmbedParams, Executor, Precision, Provenance};

use super::checkpoint::{self, CheckpointKeys, automatic_precision, with_weights};
use crate::cache::{Cache, Key, Stage};
use crate::{Result, Run};

pub(super) struct Backbone {
    pub checkpoint: Checkpoint,
    pub provenance: Provenance,
    pub backend: Box<dyn Backend>,
    /// Names all that its outputs depend on, besides the picture.
    pub key: Key,
    executor: OnceLock<Box<dyn Executor>>,
}

impl Backbone {
    /// Finds the one backbone that `params` name, downloading it the first time.
    pub fn find(params: &EmbedParams, cache: &Cache, run: &Run) -> Result<Self> {
        let checkpoint = checkpoint::find(&params.backbone, run)?.framed(params.framing);
        Self::new(checkpoint, params, cache, run)
    }

    /// Chooses a backend for the `checkpoint`, which is the one that `params` name.
    pub fn new(checkpoint: Checkpoint, params: &EmbedParams, cache: &Cache, run: &Run) -> Result<Self> {
        let keys = CheckpointKeys::new(&checkpoint, cache, run)?;
        let precision = match params.precision {
            Precision::Auto => automatic_precision(&checkpoint, keys, params.own_kernels, cache, run)?,
            chosen => chosen,
        };
        let backend = Cpu::new(precision, params.own_kernels);
        if params.precision != Precision::Auto && backend.precision() != precision {
            run.notice(format!("this processor has no {precision} kernel, so the backbone runs in f32"));
        }
        Ok(Self::on_backend(&params.backbone, checkpoint, keys, Box::new(backend)))
    }

    pub fn on_backend(name: &str, checkpoint: Checkpoint, keys: CheckpointKeys, backend: Box<dyn Backend>) -> Self {
        let provenance = Provenance {
            backbone: name.into(),
            weights: keys.weights.hex(),
            precision: backend.precision(),
            preprocessing: checkpoint.preprocessing().clone(),
            reads_text: checkpoint.reads_text(),
        };
        let key = Key::new(Stage::Embedding, &(keys.backbone, backend.arithmetic()));
        Self { checkpoint, provenance, backend, key, executor: OnceLock::new() }
    }

    /// The number of features that it gives.
    pub fn dimensions(&self) -> Result<usize> {
        with_weights(&self.checkpoint, |weights| self.checkpoint.dimensions(weights))
    }

    pub fn is_loaded(&self) -> bool {
        self.executor.get().is_some()
    }

    pub fn executor(&self) -> Result<&dyn Executor> {
        if let Some(executor) = self.executor.get() {
            return Ok(executor.as_ref());
        }
        // Loading is parallel work, so it must not hold the lock: a waiting thread could be given a job that needs it.
        let loaded = with_weights(&self.checkpoint, |weights| self.checkpoint.load(weights, self.backend.as_ref()))?;
        Ok(self.executor.get_or_init(|| loaded).as_ref())
    }
}
