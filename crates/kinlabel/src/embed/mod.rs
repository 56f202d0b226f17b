//! Images to features, through a pretrained backbone.

mod checkpoint;
mod executor;
mod families;
pub(crate) mod image;
mod precision;
mod preprocess;
mod program;
mod tensors;

use std::path::Path;
use std::sync::OnceLock;

use rayon::prelude::*;
use safetensors::SafeTensors;
use serde::{Deserialize, Serialize};

pub use self::checkpoint::BACKBONES;
use self::checkpoint::Checkpoint;
use self::executor::Executor;
use self::precision::Engines;
pub use self::precision::Precision;
pub use self::preprocess::Preprocessing;
use crate::cache::{Cache, Key, Stage};
use crate::dataset::about::{self, About};
use crate::error::{invalid, require};
use crate::formats::bytes;
use crate::{Error, Result, Run};
use kinlabel_kernels::rows;

/// Images looked up in the cache at a time, and so the most features in memory while they are streamed.
const CHUNK: usize = 256;

/// Which backbone makes the features, and how.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EmbedParams {
    /// A name from [`BACKBONES`], a Hugging Face id or a folder.
    pub backbone: String,
    /// The number format of the large products.
    pub precision: Precision,
    /// Without them, the products go through the library that serves other processors.
    pub own_kernels: bool,
}

impl Default for EmbedParams {
    fn default() -> Self {
        Self { backbone: BACKBONES[0].0.into(), precision: Precision::Auto, own_kernels: true }
    }
}

/// One image to embed.
#[derive(Clone, Copy, Debug)]
pub enum Image<'a> {
    /// An image file.
    File(&'a Path),
    /// The bytes of an image file.
    Encoded(&'a [u8]),
    /// Rows of RGB bytes.
    Pixels {
        /// Pixels in a row.
        width: u32,
        /// Three bytes for each pixel.
        rgb: &'a [u8],
    },
}

/// An image's features, or why it has none.
pub type Embedding = std::result::Result<Vec<f32>, String>;

/// What made a set of features. Only features with the same weights and preprocessing can be compared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    /// The backbone as the user named it.
    pub backbone: String,
    /// The BLAKE3 hash of its weights file.
    pub weights: String,
    /// The precision that was used: never `auto`.
    pub precision: Precision,
    /// What was done to each picture.
    pub preprocessing: Preprocessing,
}

impl Provenance {
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        (&self.weights, &self.preprocessing) == (&other.weights, &other.preprocessing)
    }
}

/// A backbone, ready to embed images. Its weights are loaded when the first image misses the cache.
pub struct Embedder {
    checkpoint: Checkpoint,
    provenance: Provenance,
    engines: Engines,
    executor: OnceLock<Executor>,
    cache: Cache,
    key: Key,
}

impl Embedder {
    /// Finds the backbone, downloading it the first time.
    pub fn new(params: &EmbedParams, cache: &Cache, run: &Run) -> Result<Self> {
        let checkpoint = Checkpoint::find(&params.backbone, run)?;
        let preprocessing = Preprocessing::new(checkpoint.family, &checkpoint.preprocessor)?;
        let weights = cache.content_key(&checkpoint.weights, run).map_err(Error::reading(&checkpoint.weights))?;
        let model = Key::of_data(&(weights, checkpoint.config.to_string(), &preprocessing));
        let engines_for = |precision| Engines::new(precision, params.own_kernels);
        let precision = match (params.precision, precision::measured(weights)) {
            (Precision::Auto, Some(measured)) => measured,
            (Precision::Auto, None) => {
                let (exact, fast) = (engines_for(Precision::F32), engines_for(Precision::Int16));
                let probe = || run.install(|| agree(&checkpoint, &preprocessing, [exact, fast]));
                let safe = cache.get_or(Key::new(Stage::Embedding, &("probe", model, fast.rest.name())), run, probe)?;
                if safe { Precision::Int16 } else { Precision::F32 }
            }
            (chosen, _) => chosen,
        };
        let engines = engines_for(precision);
        if ![Precision::Auto, engines.precision()].contains(&params.precision) {
            run.notice(format!("this processor has no {precision} kernel, so the backbone runs in f32"));
        }
        let (backbone, precision) = (params.backbone.clone(), engines.precision());
        Ok(Self {
            checkpoint,
            provenance: Provenance { backbone, weights: weights.hex(), precision, preprocessing },
            engines,
            executor: OnceLock::new(),
            cache: cache.clone(),
            key: Key::new(Stage::Embedding, &(model, engines.first.name(), engines.rest.name())),
        })
    }

    /// What this backbone is.
    pub fn provenance(&self) -> &Provenance {
        &self.provenance
    }

    /// The `provenance` cell for each row of Parquet features of a collection with these ids (docs/formats.md).
    pub fn about(&self, ids: &[String]) -> String {
        self.about_collection(ids).to_json()
    }

    pub(crate) fn about_collection(&self, ids: &[String]) -> About {
        About {
            provenance: serde_json::to_value(&self.provenance).ok(),
            collection: Some((ids.len(), about::hash(ids, &[]))),
            ..About::default()
        }
    }

    /// Embeds the images on every thread and hands each result to `take`, in order.
    ///
    /// Each result is cached as soon as it is made, so a stopped run loses nothing.
    pub fn embed(&self, images: &[Image], run: &Run, mut take: impl FnMut(Embedding) -> Result<()>) -> Result<()> {
        let task = run.task("embed", images.len());
        for chunk in images.chunks(CHUNK) {
            let results: Vec<Embedding> = run.install(|| {
                let cached: Vec<Option<Embedding>> = chunk.par_iter().map(|image| self.cached(image, run)).collect();
                task.advance(cached.iter().flatten().count())?;
                if cached.iter().any(Option::is_none) && self.executor.get().is_none() {
                    let _ = self.executor.set(load(&self.checkpoint, &self.provenance.preprocessing, self.engines)?);
                }
                let finish = |(cached, image): (Option<Embedding>, _)| match cached {
                    Some(result) => Ok(result),
                    None => task.advance(1).map(|()| self.compute(image, run)),
                };
                cached.into_par_iter().zip(chunk).with_max_len(1).map(finish).collect::<Result<_>>()
            })?;
            results.into_iter().try_for_each(&mut take)?;
        }
        self.cache.trim();
        Ok(())
    }

    fn key_of(&self, content: Key) -> Key {
        Key::of_data(&(self.key, content))
    }

    fn cached(&self, image: &Image, run: &Run) -> Option<Embedding> {
        let content = match *image {
            Image::File(path) => match image::check_file(path)
                .and_then(|()| self.cache.content_key(path, run).map_err(image::unreadable))
            {
                Ok(content) => content,
                Err(reason) => return Some(Err(reason)),
            },
            Image::Encoded(bytes) => Key::of_bytes(bytes),
            Image::Pixels { .. } => return None,
        };
        self.cache.get(self.key_of(content))
    }

    fn compute(&self, image: &Image, run: &Run) -> Embedding {
        let (executor, preprocessing) = (self.executor.get().expect("loaded before"), &self.provenance.preprocessing);
        let infer = |pixels: Vec<f32>| {
            let features = executor.run(pixels);
            let usable = features.iter().all(|value| value.is_finite()) && rows::magnitude(&features) > 0.0;
            if usable { Ok(features) } else { Err("the backbone gave no usable features for this image".to_string()) }
        };
        // The key is of the very bytes that were decoded, in case the file changed since it was looked up.
        let from_bytes = |bytes: &[u8]| {
            let result =
                image::decode(bytes, preprocessing.side(), |picture| preprocessing.apply(&picture)).and_then(infer);
            self.cache.put(self.key_of(Key::of_bytes(bytes)), &result, run);
            result
        };
        match *image {
            Image::File(path) => from_bytes(&std::fs::read(path).map_err(image::unreadable)?),
            Image::Encoded(bytes) => from_bytes(bytes),
            Image::Pixels { width, rgb } => infer(preprocessing.apply(&image::from_pixels(width, rgb)?)),
        }
    }
}

fn load(checkpoint: &Checkpoint, preprocessing: &Preprocessing, engines: Engines) -> Result<Executor> {
    let bytes = bytes::read(&checkpoint.weights)?;
    let build = || {
        let file = SafeTensors::deserialize(&bytes)
            .map_err(|error| invalid!("the weights are damaged ({error}); fetch them again"))?;
        let program = checkpoint.family.describe(&checkpoint.config, &file, preprocessing.grid())?;
        require!(program.shapes.iter().all(|(rows, width)| rows * width > 0), "config.json describes an empty layer");
        Executor::new(program, engines)
    };
    build().map_err(|error| error.in_file(&checkpoint.weights))
}

/// Whether two kinds of arithmetic give an unmeasured checkpoint the same features, on noise and on a smooth pattern.
fn agree(checkpoint: &Checkpoint, preprocessing: &Preprocessing, engines: [Engines; 2]) -> Result<bool> {
    const SIDE: u32 = 256;
    let patterns: [fn(u32) -> u8; 2] = [
        |at| kinlabel_kernels::scramble(at) as u8,
        |at| ((at / 3 % SIDE + 16 * (at % 3)) * (at / 3 / SIDE) / 64) as u8,
    ];
    let [exact, fast] = engines.map(|engines| {
        let executor = load(checkpoint, preprocessing, engines)?;
        let features = |pattern: &fn(u32) -> u8| {
            let picture = image::from_pixels(SIDE, &(0..3 * SIDE * SIDE).map(pattern).collect::<Vec<_>>());
            let mut features = executor.run(preprocessing.apply(&picture.expect("whole rows")));
            rows::normalize(&mut features);
            features
        };
        Ok::<Vec<_>, Error>(patterns.par_iter().map(features).collect())
    });
    Ok(exact?.iter().zip(&fast?).all(|(exact, fast)| rows::dot(exact, fast) >= 0.9999))
}
