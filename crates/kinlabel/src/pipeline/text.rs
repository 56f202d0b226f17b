//! Makes the features of texts, through the cache. The tower is loaded only for a text that misses it.

use std::sync::Arc;

use itertools::Itertools;
use kinlabel_embed::{Backend, Checkpoint, Cpu, EmbedParams, Precision, Provenance, TokenizerFiles};
use ndarray::Array2;

use super::checkpoint::{self, CheckpointKeys, with_weights};
use super::download::DownloadTask;
use crate::cache::{Cache, Key, Stage};
use crate::error::{invalid, require};
use crate::{Error, Result, Run};

/// The tower for texts of the backbone that made a view.
pub struct TextTower {
    checkpoint: Checkpoint,
    tokenizer: TokenizerFiles,
    backend: Cpu,
    /// Names all that a text's features depend on, besides the text.
    key: Key,
}

impl TextTower {
    /// Finds the backbone, which may have made the view on another machine, and so may have to be downloaded.
    pub fn find(of_view: &Provenance, params: &EmbedParams, cache: &Cache, run: &Run) -> Result<Self> {
        let name = &of_view.backbone;
        let checkpoint = checkpoint::find(name, run)?;
        let weights = CheckpointKeys::new(&checkpoint, cache, run)?.weights;
        require!(weights.hex() == of_view.weights, "{name} has other weights than those that made the features");
        let tokenizer = TokenizerFiles::find(name, Arc::new(DownloadTask::new(run)))?;

        // There are few texts, so eight bits would save little.
        let precision = if of_view.precision == Precision::F32 { Precision::F32 } else { Precision::Int16 };
        let backend = Cpu::new(precision, params.own_kernels);
        let content = |path| cache.content_key(path, run).map_err(Error::reading(path));
        let files = [weights, content(&tokenizer.tokenizer)?, content(&tokenizer.config)?];
        let key = Key::new(Stage::Text, &(files, checkpoint.config().to_string(), backend.arithmetic()));
        Ok(Self { checkpoint, tokenizer, backend, key })
    }

    /// A row for each text. There must be at least one.
    pub fn embed(&self, texts: &[String], cache: &Cache, run: &Run) -> Result<Array2<f32>> {
        let key = |text: &str| Key::of_data(&(self.key, text));
        let mut features: Vec<Option<Vec<f32>>> = texts.iter().map(|text| cache.get(key(text))).collect();
        let misses = features.iter().positions(Option::is_none).collect_vec();
        if !misses.is_empty() {
            let missing = misses.iter().map(|&miss| texts[miss].as_str()).collect_vec();
            for (miss, made) in misses.into_iter().zip(self.run_tower(&missing, run)?) {
                cache.put(key(&texts[miss]), &made, run);
                features[miss] = Some(made);
            }
        }
        let values = features.into_iter().flatten().concat();
        require!(values.iter().all(|value| value.is_finite()), "the backbone gave no usable features for a text");
        Array2::from_shape_vec((texts.len(), values.len() / texts.len()), values).map_err(|error| invalid!("{error}"))
    }

    fn run_tower(&self, texts: &[&str], run: &Run) -> Result<Vec<Vec<f32>>> {
        let task = run.task("texts", texts.len());
        let proceed = || task.advance(1).is_ok();
        let outputs = with_weights(&self.checkpoint, |weights| {
            self.checkpoint.embed_texts(weights, &self.tokenizer, texts, &self.backend, &proceed)
        })?;
        Ok(outputs.ok_or(Error::Cancelled)?.iter().map(|output| output.row(0).to_vec()).collect())
    }
}
