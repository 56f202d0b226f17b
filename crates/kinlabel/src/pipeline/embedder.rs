//! Streams images through a backbone, with the cache, progress and cancellation of a run.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use kinlabel_embed::decode::{self, DecodeError, Note, Picture};
use kinlabel_embed::{Backend, Batcher, Checkpoint, Cpu, EmbedParams, Executor, Input, Output, Precision, Provenance};
use kinlabel_kernels::rows;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::checkpoint::{CheckpointKeys, automatic_precision, with_weights};
use super::download::DownloadTask;
use crate::cache::{Cache, Key, Stage};
use crate::dataset::about::{self, About};
use crate::error::first_few;
use crate::run::Task;
use crate::understood::counted;
use crate::{Error, Result, Run};

/// The fewest images in a chunk. A chunk is looked up in the cache together, and its features are in memory together.
const MIN_CHUNK: usize = 256;
/// The fewest batches in a chunk. Threads wait for each other at its end, so that must be rare.
const MIN_BATCHES_PER_CHUNK: usize = 32;

/// One image to embed.
#[derive(Clone, Copy, Debug)]
pub enum Image<'a> {
    /// An image file.
    File(&'a Path),
    /// The bytes of an image file.
    Encoded(&'a [u8]),
    /// Rows of RGB bytes. Their features are not cached.
    Pixels {
        /// Pixels in a row.
        width: u32,
        /// Three bytes for each pixel.
        rgb: &'a [u8],
    },
}

/// An image's features, or why it has none.
pub type Embedding = std::result::Result<Vec<f32>, String>;

/// An image's features, and what the user should know of how it was read. This is what the cache holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct NotedFeatures {
    pub features: Vec<f32>,
    pub notes: Vec<Note>,
}

/// An [`Embedding`] with its notes.
pub(crate) type NotedEmbedding = std::result::Result<NotedFeatures, String>;

/// A backbone, ready to embed images. Its weights are loaded when the first readable image misses the cache.
pub struct Embedder {
    checkpoint: Checkpoint,
    provenance: Provenance,
    backend: Box<dyn Backend>,
    executor: OnceLock<Box<dyn Executor>>,
    cache: Cache,
    /// Names all that an image's features depend on, besides the image.
    key: Key,
}

/// An image that missed the cache, after decoding.
struct Prepared {
    /// Where its result is cached, if it may be.
    key: Option<Key>,
    input: Input,
    notes: Vec<Note>,
}

/// An image that waits for its features, and where they go.
struct Pending<'a> {
    slot: &'a OnceLock<NotedEmbedding>,
    key: Option<Key>,
    notes: Vec<Note>,
}

impl Embedder {
    /// Finds the backbone, downloading it the first time.
    ///
    /// # Errors
    /// If there is no such backbone, it cannot be downloaded or read, or it is not of a kind that kinlabel runs.
    pub fn new(params: &EmbedParams, cache: &Cache, run: &Run) -> Result<Self> {
        let checkpoint = Checkpoint::find(&params.backbone, Arc::new(DownloadTask::new(run)))?;
        let keys = CheckpointKeys::new(&checkpoint, cache, run)?;
        let precision = match params.precision {
            Precision::Auto => automatic_precision(&checkpoint, keys, params.own_kernels, cache, run)?,
            chosen => chosen,
        };
        let backend = Cpu::new(precision, params.own_kernels);
        if params.precision != Precision::Auto && backend.precision() != precision {
            run.notice(format!("this processor has no {precision} kernel, so the backbone runs in f32"));
        }
        Ok(Self::with_backend(&params.backbone, checkpoint, keys, Box::new(backend), cache))
    }

    fn with_backend(
        name: &str,
        checkpoint: Checkpoint,
        keys: CheckpointKeys,
        backend: Box<dyn Backend>,
        cache: &Cache,
    ) -> Self {
        let provenance = Provenance {
            backbone: name.into(),
            weights: keys.weights.hex(),
            precision: backend.precision(),
            preprocessing: checkpoint.preprocessing().clone(),
        };
        let key = Key::new(Stage::Embedding, &(keys.backbone, backend.arithmetic()));
        Self { checkpoint, provenance, backend, executor: OnceLock::new(), cache: cache.clone(), key }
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
    /// Features are cached as soon as they are made, so a stopped run loses nothing. An image that cannot be read is
    /// not an error: its [`Embedding`] says why, and it is tried again next time. A notice names the images that were
    /// read only in part.
    ///
    /// # Errors
    /// If the weights cannot be loaded, the backend fails, the run is cancelled, or `take` fails.
    pub fn embed(&self, images: &[Image], run: &Run, mut take: impl FnMut(Embedding) -> Result<()>) -> Result<()> {
        self.embed_with_notes(images, run, |embedding| take(embedding.map(|noted| noted.features)))
    }

    pub(crate) fn embed_with_notes(
        &self,
        images: &[Image],
        run: &Run,
        mut take: impl FnMut(NotedEmbedding) -> Result<()>,
    ) -> Result<()> {
        let task = run.task("embed", images.len());
        let chunk_size = MIN_CHUNK.max(MIN_BATCHES_PER_CHUNK * self.backend.batch_size().get());
        let mut numbers_by_note: BTreeMap<Note, Vec<usize>> = BTreeMap::new();
        for (first, chunk) in (0..).step_by(chunk_size).zip(images.chunks(chunk_size)) {
            for (number, embedding) in (first..).zip(run.install(|| self.embed_chunk(chunk, &task, run))?) {
                for &note in embedding.iter().flat_map(|noted| &noted.notes) {
                    numbers_by_note.entry(note).or_default().push(number);
                }
                take(embedding)?;
            }
        }
        for (note, numbers) in numbers_by_note {
            let names = first_few(numbers.iter().map(|&number| images[number].name(number)));
            run.notice(format!("in {}, {note}: {names}", counted(numbers.len(), "image")));
        }
        self.cache.trim();
        Ok(())
    }

    fn embed_chunk(&self, images: &[Image], task: &Task, run: &Run) -> Result<Vec<NotedEmbedding>> {
        let slot_for = |image| self.look_up(image, run).map_or_else(OnceLock::new, OnceLock::from);
        let slots: Vec<OnceLock<NotedEmbedding>> = images.par_iter().map(slot_for).collect();
        if self.executor.get().is_none() {
            self.settle_leading_failures(images, &slots, task)?;
        }
        let misses: Vec<usize> = (0..images.len()).filter(|&index| slots[index].get().is_none()).collect();
        task.advance(images.len() - misses.len())?;

        if !misses.is_empty() {
            let batcher = Batcher::new(self.executor()?, self.backend.batch_size());
            // Images differ widely in cost, so threads take them one at a time.
            misses.into_par_iter().with_max_len(1).try_for_each(|index| {
                task.advance(1)?;
                self.submit(&images[index], &slots[index], &batcher, run)
            })?;
            self.record_outputs(batcher.finish()?, run);
        }
        Ok(slots.into_iter().map(|slot| slot.into_inner().expect("every miss was recorded")).collect())
    }

    /// Decodes the misses until one can be read. A damaged file misses the cache in every run, and the weights should
    /// not be loaded for it alone.
    fn settle_leading_failures(&self, images: &[Image], slots: &[OnceLock<NotedEmbedding>], task: &Task) -> Result<()> {
        for (image, slot) in images.iter().zip(slots).filter(|(_, slot)| slot.get().is_none()) {
            task.advance(0)?;
            let Err(error) = self.prepare(image) else { break };
            fill(slot, Err(error.to_string()));
        }
        Ok(())
    }

    /// An image's result, if it can be had without decoding: from the cache, or because the file cannot be read.
    fn look_up(&self, image: &Image, run: &Run) -> Option<NotedEmbedding> {
        let content = match *image {
            Image::File(path) => match self.content_key(path, run) {
                Ok(content) => content,
                Err(error) => return Some(Err(error.to_string())),
            },
            Image::Encoded(bytes) => Key::of_bytes(bytes),
            Image::Pixels { .. } => return None,
        };
        self.cache.get(self.image_key(content)).map(Ok)
    }

    fn content_key(&self, path: &Path, run: &Run) -> Result<Key, DecodeError> {
        decode::check_file(path)?;
        Ok(self.cache.content_key(path, run)?)
    }

    fn image_key(&self, content: Key) -> Key {
        Key::of_data(&(self.key, content))
    }

    fn executor(&self) -> Result<&dyn Executor> {
        if let Some(executor) = self.executor.get() {
            return Ok(executor.as_ref());
        }
        // Loading is parallel work, so it must not hold the lock: a waiting thread could be given a job that needs it.
        let loaded = with_weights(&self.checkpoint, |weights| self.checkpoint.load(weights, self.backend.as_ref()))?;
        Ok(self.executor.get_or_init(|| loaded).as_ref())
    }

    /// Decodes an image and adds it to the next batch. If that fills the batch, runs it and records its results.
    fn submit<'a>(
        &self,
        image: &Image,
        slot: &'a OnceLock<NotedEmbedding>,
        batcher: &Batcher<Pending<'a>>,
        run: &Run,
    ) -> Result<()> {
        match self.prepare(image) {
            Ok(Prepared { key, input, notes }) => {
                self.record_outputs(batcher.push(Pending { slot, key, notes }, input)?, run);
            }
            Err(error) => fill(slot, Err(error.to_string())),
        }
        Ok(())
    }

    fn prepare(&self, image: &Image) -> Result<Prepared, DecodeError> {
        let preprocessing = self.checkpoint.preprocessing();
        let preprocess =
            |picture: Picture| Prepared { key: None, input: preprocessing.apply(&picture), notes: picture.notes };
        let bytes = match *image {
            Image::File(path) => Cow::Owned(std::fs::read(path)?),
            Image::Encoded(bytes) => Cow::Borrowed(bytes),
            Image::Pixels { width, rgb } => return Picture::from_rgb(width, rgb).map(preprocess),
        };
        let prepared = decode::decode(&bytes, preprocessing.needed_side(), preprocess)?;
        // The key is of the very bytes that were decoded, in case the file changed since it was looked up.
        Ok(Prepared { key: Some(self.image_key(Key::of_bytes(&bytes))), ..prepared })
    }

    fn record_outputs(&self, outputs: Vec<(Pending, Output)>, run: &Run) {
        for (Pending { slot, key, notes }, output) in outputs {
            let embedding = to_embedding(&output).map(|features| NotedFeatures { features, notes });
            if let (Some(key), Ok(noted)) = (key, &embedding) {
                self.cache.put(key, noted, run);
            }
            fill(slot, embedding);
        }
    }
}

fn fill(slot: &OnceLock<NotedEmbedding>, embedding: NotedEmbedding) {
    slot.set(embedding).expect("each image gets one result");
}

impl Image<'_> {
    /// How a notice refers to it, if it has this number among the images.
    fn name(&self, number: usize) -> String {
        match self {
            Self::File(path) => path.display().to_string(),
            _ => format!("image {number}"),
        }
    }
}

/// The features in a backbone's output, unless they would break the stages that follow.
fn to_embedding(output: &Output) -> Embedding {
    let features = output.row(0).to_vec();
    let is_finite = features.iter().all(|value| value.is_finite());
    if !is_finite || rows::max_abs(&features) == 0.0 {
        return Err("the backbone gave no usable features for this image".into());
    }
    Ok(features)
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

#[cfg(test)]
mod tests {
    use std::num::NonZeroUsize;
    use std::sync::Mutex;

    use kinlabel_embed::Arithmetic;
    use kinlabel_embed::program::Program;

    use super::*;
    use crate::{ErrorKind, Observer};

    const BATCH_SIZE: usize = 4;

    /// A backend that takes batches, and whose features are an image's first pixel.
    #[derive(Clone, Default)]
    struct FakeDevice {
        /// The size of each batch that it has run.
        batches: Arc<Mutex<Vec<usize>>>,
        /// It fails once it has run this many.
        lost_after: Option<usize>,
        /// Set once the weights have been loaded.
        loaded: Arc<OnceLock<()>>,
    }

    impl Backend for FakeDevice {
        fn arithmetic(&self) -> Arithmetic {
            Arithmetic { input_layer: "fake".into(), other_layers: "fake".into() }
        }

        fn precision(&self) -> Precision {
            Precision::F32
        }

        fn batch_size(&self) -> NonZeroUsize {
            NonZeroUsize::new(BATCH_SIZE).unwrap()
        }

        fn load(&self, _: Program) -> kinlabel_embed::Result<Box<dyn Executor>> {
            self.loaded.get_or_init(|| ());
            Ok(Box::new(self.clone()))
        }
    }

    impl Executor for FakeDevice {
        fn run(&self, batch: &[Input]) -> kinlabel_embed::Result<Vec<Output>> {
            let mut batches = self.batches.lock().unwrap();
            if self.lost_after == Some(batches.len()) {
                return Err(kinlabel_embed::Error::Device { device: "the fake".into(), cause: "it was lost".into() });
            }
            batches.push(batch.len());
            let first_pixel = |input: &Input| match input {
                Input::Pixels(pixels) => ndarray::arr2(&[pixels[[0, 0]]]),
                _ => unreachable!(),
            };
            Ok(batch.iter().map(first_pixel).collect())
        }
    }

    impl FakeDevice {
        fn embed(&self, files: &[Vec<u8>], cache: &Cache, run: &Run) -> Result<Vec<Embedding>> {
            let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/backbones/vit");
            let checkpoint = Checkpoint::find(folder, Arc::new(()))?;
            let keys = CheckpointKeys::new(&checkpoint, cache, run)?;
            let embedder = Embedder::with_backend(folder, checkpoint, keys, Box::new(self.clone()), cache);
            let images: Vec<Image> = files.iter().map(|file| Image::Encoded(file)).collect();
            let mut embeddings = Vec::new();
            embedder.embed(&images, run, |embedding| {
                embeddings.push(embedding);
                Ok(())
            })?;
            Ok(embeddings)
        }

        fn batches(&self) -> Vec<usize> {
            self.batches.lock().unwrap().clone()
        }
    }

    /// A PPM file of one pixel, whose red and green hold `number`.
    fn numbered_file(number: u16) -> Vec<u8> {
        [b"P6 1 1 255 ".as_slice(), &number.to_be_bytes(), &[0]].concat()
    }

    /// Undoes the fixture's preprocessing, which maps bytes to the range from -1 to 1.
    fn number_in(embedding: &Embedding) -> Option<u16> {
        let features = embedding.as_ref().ok()?;
        Some(u16::from_be_bytes([0, 1].map(|channel| ((features[channel] + 1.0) * 127.5).round() as u8)))
    }

    fn threads(count: usize) -> Run {
        Run::default().with_threads(count.try_into().unwrap()).unwrap()
    }

    #[test]
    fn batches_keep_the_order_and_leave_out_unreadable_images() {
        let numbers: Vec<Option<u16>> = (0..300).map(|number| (number % 7 != 2).then_some(number)).collect();
        let files: Vec<_> = numbers.iter().map(|number| number.map_or(b"text".to_vec(), numbered_file)).collect();
        // Only the last batch of each chunk is short.
        let mut expected_batches = Vec::new();
        for chunk in numbers.chunks(MIN_CHUNK) {
            let readable: Vec<_> = chunk.iter().flatten().collect();
            expected_batches.extend(readable.chunks(BATCH_SIZE).map(<[_]>::len));
        }

        for count in [1, 3] {
            let device = FakeDevice::default();
            let embeddings = device.embed(&files, &Cache::default(), &threads(count)).unwrap();
            assert_eq!(embeddings.iter().map(number_in).collect::<Vec<_>>(), numbers);
            assert_eq!(embeddings[2], Err(DecodeError::UnknownFormat.to_string()));
            assert_eq!(device.batches(), expected_batches);
        }
    }

    #[test]
    fn a_lost_device_ends_the_run_and_its_finished_batches_stay_cached() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(&folder);
        let files: Vec<_> = (0..18).map(numbered_file).collect();

        let failing = FakeDevice { lost_after: Some(2), ..FakeDevice::default() };
        let error = failing.embed(&files, &cache, &threads(3)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::System);
        assert!(error.to_string().contains("it was lost"), "{error}");

        let working = FakeDevice::default();
        let embeddings = working.embed(&files, &cache, &threads(3)).unwrap();
        assert!(embeddings.iter().map(number_in).eq((0..18).map(Some)));
        assert_eq!(working.batches(), [4, 4, 2]);
    }

    #[test]
    fn a_file_that_cannot_be_decoded_is_not_cached_and_loads_no_weights() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(&folder);
        let entries = || walkdir::WalkDir::new(&folder).into_iter().count();
        FakeDevice::default().embed(&[numbered_file(1)], &cache, &threads(1)).unwrap();
        let entries_before = entries();

        let device = FakeDevice::default();
        let embeddings = device.embed(&[b"text".to_vec(), numbered_file(1)], &cache, &threads(1)).unwrap();
        assert_eq!(embeddings.iter().map(number_in).collect::<Vec<_>>(), [None, Some(1)]);
        assert_eq!(entries(), entries_before);
        assert!(device.loaded.get().is_none());
    }

    #[test]
    fn a_failure_in_the_last_short_batch_is_not_lost() {
        let files: Vec<_> = (0..5).map(numbered_file).collect();
        let failing = FakeDevice { lost_after: Some(1), ..FakeDevice::default() };
        assert_eq!(failing.embed(&files, &Cache::default(), &threads(1)).unwrap_err().kind(), ErrorKind::System);
    }

    #[test]
    fn a_cancelled_run_starts_no_further_batch() {
        struct AfterOneBatch(FakeDevice);
        impl Observer for AfterOneBatch {
            fn cancelled(&self) -> bool {
                !self.0.batches().is_empty()
            }
        }
        let device = FakeDevice::default();
        let run = threads(1).with_observer(Arc::new(AfterOneBatch(device.clone())));
        let files: Vec<_> = (0..20).map(numbered_file).collect();
        assert!(matches!(device.embed(&files, &Cache::default(), &run), Err(Error::Cancelled)));
        assert_eq!(device.batches(), [BATCH_SIZE]);
    }
}
