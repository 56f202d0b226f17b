//! Streams images through backbones, with the cache, progress and cancellation of a run. Each is decoded once for all.

use std::sync::OnceLock;

use itertools::{Itertools, izip};
use kinlabel_embed::decode::{DecodeError, Note, Picture};
use kinlabel_embed::{Batcher, Input, Output, PixelBox, SubjectBox};
use kinlabel_kernels::rows;
use rayon::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::backbone::Backbone;
use super::image::Image;
use crate::cache::{Cache, Key};
use crate::run::Task;
use crate::{Result, Run};

/// The fewest images in a chunk. A chunk is looked up in the cache together, and its results are in memory together.
const MIN_CHUNK: usize = 256;
/// The fewest batches in a chunk. Threads wait for each other at its end, so that must be rare.
const MIN_BATCHES_PER_CHUNK: usize = 32;

/// An image, and the part of it that the backbones are shown if that is not the whole.
#[derive(Clone, Copy)]
pub(super) struct Shown<'a> {
    pub image: Image<'a>,
    pub subject: Option<SubjectBox>,
}

/// What is kept of a backbone's output.
pub(super) trait Kept: Serialize + DeserializeOwned + Send + Sync {
    fn of(output: Output) -> Self;
}

/// How an image was read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Reading {
    /// Its width and height.
    pub size: [u32; 2],
    /// The box that it was cropped around.
    pub subject: Option<PixelBox>,
    /// What the user should know.
    pub notes: Vec<Note>,
}

/// What was made of an image, or why nothing was. The cache holds the pair, for each backbone.
pub(crate) type Outcome<T> = std::result::Result<(T, Reading), String>;

/// Backbones that see the same images.
pub(super) struct Stream<'a> {
    pub backbones: &'a [Backbone],
    pub cache: &'a Cache,
    pub run: &'a Run,
}

/// An image's outcome with each backbone, as far as that is known.
type Slots<T> = Vec<OnceLock<Outcome<T>>>;

/// An image that waits for one backbone's output, and where that goes.
struct Pending<'a, T> {
    slot: &'a OnceLock<Outcome<T>>,
    /// Where it is cached, if it may be.
    key: Option<Key>,
    reading: Reading,
}

/// An image that missed the cache, after decoding.
struct Prepared {
    content: Option<Key>,
    /// One for each backbone.
    inputs: Vec<Input>,
    reading: Reading,
}

impl Stream<'_> {
    /// Works on every thread, and hands each image's results to `take`, in order: one from each backbone.
    ///
    /// Results are cached as soon as they are made, so a stopped run loses nothing. An image that cannot be read is not
    /// an error, and is tried again next time.
    pub fn for_each<T: Kept>(
        &self,
        images: &[Shown],
        task: &Task,
        mut take: impl FnMut(Outcome<Vec<T>>) -> Result<()>,
    ) -> Result<()> {
        let batch_sizes = self.backbones.iter().map(|backbone| backbone.backend.batch_size().get());
        let chunk_size = batch_sizes.map(|size| MIN_BATCHES_PER_CHUNK * size).fold(MIN_CHUNK, usize::max);
        for chunk in images.chunks(chunk_size) {
            for slots in self.run.install(|| self.fill_chunk(chunk, task))? {
                let outcomes = slots.into_iter().map(|slot| slot.into_inner().expect("every miss was recorded"));
                let all: std::result::Result<(Vec<T>, Vec<Reading>), String> = outcomes.collect();
                take(all.map(|(results, mut readings)| (results, readings.swap_remove(0))))?;
            }
        }
        self.cache.trim();
        Ok(())
    }

    fn fill_chunk<T: Kept>(&self, images: &[Shown], task: &Task) -> Result<Vec<Slots<T>>> {
        let slots: Vec<Slots<T>> = images.par_iter().map(|shown| self.look_up(shown)).collect();
        if !self.backbones.iter().any(Backbone::is_loaded) {
            self.settle_leading_failures(images, &slots, task)?;
        }
        let misses = slots.iter().positions(|slots| is_miss(slots)).collect_vec();
        task.advance(images.len() - misses.len())?;

        // A backbone whose results are all in the cache is not loaded.
        let mut batchers = Vec::new();
        for (number, backbone) in self.backbones.iter().enumerate() {
            let is_needed = misses.iter().any(|&index| slots[index][number].get().is_none());
            let executor = is_needed.then(|| backbone.executor()).transpose()?;
            batchers.push(executor.map(|executor| Batcher::new(executor, backbone.backend.batch_size())));
        }
        // Images differ widely in cost, so threads take them one at a time.
        misses.into_par_iter().with_max_len(1).try_for_each(|index| {
            task.advance(1)?;
            self.submit(&images[index], &slots[index], &batchers)
        })?;
        for batcher in batchers.into_iter().flatten() {
            self.record(batcher.finish()?);
        }
        Ok(slots)
    }

    /// Decodes the misses until one can be read. A damaged file misses the cache in every run, and the weights should
    /// not be loaded for it alone.
    fn settle_leading_failures<T>(&self, images: &[Shown], slots: &[Slots<T>], task: &Task) -> Result<()> {
        for (shown, slots) in images.iter().zip(slots).filter(|(_, slots)| is_miss(slots)) {
            task.advance(0)?;
            let Err(error) = self.prepare(shown) else { break };
            fail(slots, &error);
        }
        Ok(())
    }

    /// What can be had without decoding: from the cache, or because the file cannot be read.
    fn look_up<T: Kept>(&self, shown: &Shown) -> Slots<T> {
        let content = shown.image.content_key(self.cache, self.run);
        let known = |backbone| match &content {
            Ok(content) => self.cache.get(self.key(backbone, (*content)?, shown)).map(Ok),
            Err(error) => Some(Err(error.to_string())),
        };
        self.backbones.iter().map(|backbone| known(backbone).map_or_else(OnceLock::new, OnceLock::from)).collect()
    }

    fn key(&self, backbone: &Backbone, content: Key, shown: &Shown) -> Key {
        Key::of_data(&(backbone.key, self.needed_side(), content, shown.subject))
    }

    /// The pixels that the most demanding backbone needs on the shorter side of what it is shown.
    fn needed_side(&self) -> u32 {
        self.backbones.iter().map(|backbone| backbone.checkpoint.preprocessing().needed_side()).fold(0, u32::max)
    }

    /// Decodes an image and adds it to the next batch of each backbone that lacks its result. A batch that is then
    /// full is run.
    fn submit<'a, T: Kept>(
        &self,
        shown: &Shown,
        slots: &'a Slots<T>,
        batchers: &[Option<Batcher<Pending<'a, T>>>],
    ) -> Result<()> {
        let prepared = self.prepare(shown).inspect_err(|error| fail(slots, error));
        let Ok(Prepared { content, inputs, reading }) = prepared else { return Ok(()) };
        for (backbone, batcher, slot, input) in izip!(self.backbones, batchers, slots, inputs) {
            if let (Some(batcher), None) = (batcher, slot.get()) {
                let key = content.map(|content| self.key(backbone, content, shown));
                self.record(batcher.push(Pending { slot, key, reading: reading.clone() }, input)?);
            }
        }
        Ok(())
    }

    fn prepare(&self, shown: &Shown) -> Result<Prepared, DecodeError> {
        let needed = self.needed_side();
        let needed_side = |short_side| shown.subject.map_or(needed, |subject| subject.needed_side(needed, short_side));
        let preprocess = |whole: Picture| -> Result<Prepared, DecodeError> {
            let size = whole.size();
            let subject = shown.subject.map(|subject| subject.within(size)).transpose()?;
            let picture = match subject {
                Some(subject) => whole.crop_around(subject),
                None => whole,
            };
            let inputs = self.backbones.iter().map(|backbone| backbone.checkpoint.preprocessing().apply(&picture));
            Ok(Prepared {
                content: None,
                inputs: inputs.collect(),
                reading: Reading { size, subject, notes: picture.notes },
            })
        };
        let (prepared, content) = shown.image.decode(&needed_side, preprocess)?;
        Ok(Prepared { content, ..prepared? })
    }

    fn record<T: Kept>(&self, outputs: Vec<(Pending<T>, Output)>) {
        for (Pending { slot, key, reading }, output) in outputs {
            let outcome = require_usable(output).map(|output| (T::of(output), reading));
            if let (Some(key), Ok(result)) = (key, &outcome) {
                self.cache.put(key, result, self.run);
            }
            slot.get_or_init(|| outcome);
        }
    }
}

/// The features of a whole picture.
impl Kept for Vec<f32> {
    fn of(output: Output) -> Self {
        output.row(0).to_vec()
    }
}

fn is_miss<T>(slots: &Slots<T>) -> bool {
    slots.iter().any(|slot| slot.get().is_none())
}

fn fail<T>(slots: &Slots<T>, error: &DecodeError) {
    for slot in slots {
        slot.get_or_init(|| Err(error.to_string()));
    }
}

/// Refuses an output that would break the stages that follow.
fn require_usable(output: Output) -> std::result::Result<Output, String> {
    let is_finite = output.iter().all(|value| value.is_finite());
    if !is_finite || rows::max_abs(rows::row(&output, 0)) == 0.0 {
        return Err("the backbone gave no usable features for this image".into());
    }
    Ok(output)
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroUsize;
    use std::sync::{Arc, Mutex};

    use kinlabel_embed::program::Program;
    use kinlabel_embed::{Arithmetic, Backend, Checkpoint, Executor, Precision};

    use super::*;
    use crate::pipeline::checkpoint::CheckpointKeys;
    use crate::{Error, ErrorKind, Observer};

    type Embedding = std::result::Result<Vec<f32>, String>;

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
            let backbones = &[Backbone::on_backend(folder, checkpoint, keys, Box::new(self.clone()))];
            let images = files.iter().map(|file| Shown { image: Image::Encoded(file), subject: None }).collect_vec();
            let mut embeddings = Vec::new();
            Stream { backbones, cache, run }.for_each(&images, &run.task("embed", images.len()), |outcome| {
                embeddings.push(outcome.map(|(views, _): (Vec<Vec<f32>>, _)| views.concat()));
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
