//! Turns texts into features that can be compared with those of pictures.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use tokenizers::{EncodeOptions, Override, Tokenizer, TruncationParams};

use super::files::{TOKENIZER, TOKENIZER_CONFIG, read_json};
use super::progress::DownloadProgress;
use super::source::Source;
use crate::backend::{Backend, Output};
use crate::error::{Error, Result};
use crate::families::Siglip;

/// Where a checkpoint's tokenizer lies.
#[derive(Clone, Debug)]
pub struct TokenizerFiles {
    /// `tokenizer.json`.
    pub tokenizer: PathBuf,
    /// `tokenizer_config.json`.
    pub config: PathBuf,
}

/// The features of each text. `proceed` is asked before each, and there are none if it ever says no.
pub fn embed(
    model: &Siglip,
    files: &TokenizerFiles,
    texts: &[&str],
    backend: &dyn Backend,
    proceed: &(dyn Fn() -> bool + Sync),
) -> Result<Option<Vec<Output>>> {
    let program = model.text_tower()?.without_empty_layers()?;
    // The tokenizer is as large as the tower, and is gone before that is loaded.
    let token_ids = files.token_ids(texts, model.text_length())?;
    let executor = backend.load(program)?;
    let embed_one = |ids: &Vec<u32>| -> Result<Option<Output>> {
        if !proceed() {
            return Ok(None);
        }
        Ok(executor.run(&[model.text_input(ids)?])?.pop())
    };
    token_ids.par_iter().with_max_len(1).map(embed_one).collect()
}

impl TokenizerFiles {
    /// Finds those of a backbone that reads text, as [`Checkpoint::find`](crate::Checkpoint::find) finds the rest.
    ///
    /// # Errors
    /// If a file is missing, or cannot be downloaded.
    pub fn find(backbone: &str, progress: Arc<dyn DownloadProgress>) -> Result<Self> {
        let source = Source::of(backbone, progress)?;
        Ok(Self { config: source.file(TOKENIZER_CONFIG)?, tokenizer: source.file(TOKENIZER)? })
    }

    /// Each text as SigLIP was trained on them: in lower case, and cut or padded to `length` tokens.
    fn token_ids(&self, texts: &[&str], length: usize) -> Result<Vec<Vec<u32>>> {
        let tokenizer = tokenizers::from_file(&self.tokenizer).map_err(unusable(&self.tokenizer))?;
        let padding = self.padding_id(&tokenizer)?;
        let mut truncation = TruncationParams::default();
        truncation.max_length = length;
        // A class may be called "<unk>", and that is then just its name.
        let options = EncodeOptions::default().with_encode_special_tokens(true);
        let options = options.with_truncation(Override::With(truncation)).with_padding(Override::Off);
        let ids_of = |text: &&str| {
            let mut ids = self.encode(&tokenizer, &text.to_lowercase(), &options)?;
            ids.resize(length, padding);
            Ok(ids)
        };
        texts.iter().map(ids_of).collect()
    }

    fn padding_id(&self, tokenizer: &Tokenizer) -> Result<u32> {
        let named = &read_json(&self.config)?["pad_token"];
        let token = named.as_str().or(named["content"].as_str()).unwrap_or_default();
        let options = EncodeOptions::no_specials().with_padding(Override::Off);
        match self.encode(tokenizer, token, &options)?[..] {
            [id] => Ok(id),
            _ => Err(unusable(&self.config)("pad_token must be one token of the tokenizer".into())),
        }
    }

    fn encode(&self, tokenizer: &Tokenizer, text: &str, options: &EncodeOptions) -> Result<Vec<u32>> {
        let encodings = tokenizer.encode(text, options).wait().map_err(unusable(&self.tokenizer))?;
        Ok(encodings.iter().flat_map(|encoding| encoding.ids()).copied().collect())
    }
}

fn unusable(path: &Path) -> impl Fn(tokenizers::Error) -> Error {
    move |error| Error::InvalidJson { path: path.into(), cause: error.to_string() }
}
