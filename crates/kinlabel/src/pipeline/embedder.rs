//! From images to features: the subjects are found, and each backbone gives a view of them.

use std::collections::BTreeMap;

use itertools::Itertools;
use kinlabel_embed::decode::Note;
use kinlabel_embed::{EmbedParams, Provenance};
use kinlabel_kernels::rows;

use super::backbone::Backbone;
use super::finder::Finder;
use super::image::Image;
use super::stream::{Outcome, Shown, Stream};
use crate::cache::Cache;
use crate::config::Settings;
use crate::dataset::about::{self, About, ViewPart};
use crate::error::{first_few, invalid};
use crate::understood::counted;
use crate::{Result, Run};

/// An image's features, or why it has none. Several backbones' stand side by side, each scaled to length 1.
pub type Embedding = std::result::Result<Vec<f32>, String>;

/// One or more backbones, ready to embed images. Their weights are loaded when a readable image misses the cache.
pub struct Embedder {
    backbones: Vec<Backbone>,
    views: Vec<ViewPart>,
    pub(super) finder: Finder,
    cache: Cache,
}

impl Embedder {
    /// Finds the backbones, downloading them the first time. It shows them whole pictures;
    /// [`Job::embedder`](crate::Job::embedder) can give one that looks for subjects.
    ///
    /// # Errors
    /// If there is no such backbone, it cannot be downloaded or read, or it is not of a kind that kinlabel runs.
    pub fn new(params: &EmbedParams, cache: &Cache, run: &Run) -> Result<Self> {
        let of_one = |backbone| EmbedParams { backbone, ..params.clone() };
        Self::of_each(&params.backbones().into_iter().map(of_one).collect_vec(), cache, run)
    }

    /// The backbones and the search for subjects that the settings ask for.
    pub(crate) fn of_settings(settings: &Settings, cache: &Cache, run: &Run) -> Result<Self> {
        Ok(Self::new(&settings.embed, cache, run)?.with_finder(Finder::of_settings(settings)))
    }

    /// Each of `params` names one backbone.
    pub(crate) fn of_each(params: &[EmbedParams], cache: &Cache, run: &Run) -> Result<Self> {
        let backbones: Vec<Backbone> = params.iter().map(|params| Backbone::find(params, cache, run)).try_collect()?;
        if let Some(repeated) = backbones.iter().duplicates_by(|backbone| backbone.key).next() {
            return Err(invalid!("the backbone {} is named twice; name it once", repeated.provenance.backbone));
        }
        let view = |backbone: &Backbone| -> Result<ViewPart> {
            Ok(ViewPart { provenance: backbone.provenance.clone(), dimensions: backbone.dimensions()? })
        };
        let views = backbones.iter().map(view).try_collect()?;
        Ok(Self { backbones, views, finder: Finder::default(), cache: cache.clone() })
    }

    pub(crate) fn with_finder(self, finder: Finder) -> Self {
        Self { finder, ..self }
    }

    /// The same with only its first backbone that reads text, if it has one.
    pub(crate) fn for_text(mut self) -> Option<Self> {
        let reader = self.views.iter().position(|view| view.provenance.reads_text)?;
        Some(Self {
            backbones: vec![self.backbones.swap_remove(reader)],
            views: vec![self.views.swap_remove(reader)],
            ..self
        })
    }

    /// What its first backbone is.
    pub fn provenance(&self) -> &Provenance {
        &self.views[0].provenance
    }

    /// What each backbone is, and how many features it gives.
    pub(crate) fn views(&self) -> &[ViewPart] {
        &self.views
    }

    /// The `provenance` cell for each row of Parquet features of a collection with these ids (docs/formats.md).
    pub fn about(&self, ids: &[String]) -> String {
        self.about_collection(ids).to_json()
    }

    pub(crate) fn about_collection(&self, ids: &[String]) -> About {
        About { collection: Some((ids.len(), about::hash(ids, &[]))), ..About::of_views(&self.views) }
    }

    /// Embeds the images on every thread and hands each result to `take`, in order. Any search for subjects is made
    /// among these images.
    ///
    /// Features are cached as soon as they are made, so a stopped run loses nothing. An image that cannot be read is
    /// not an error: its [`Embedding`] says why, and it is tried again next time. A notice names the images that were
    /// read only in part.
    ///
    /// # Errors
    /// If the weights cannot be loaded, the backend fails, the run is cancelled, or `take` fails.
    pub fn embed(&self, images: &[Image], run: &Run, mut take: impl FnMut(Embedding) -> Result<()>) -> Result<()> {
        let found = self.finder.find(images, |_| true, &self.cache, run)?;
        let subject = |number: usize| found.as_ref().and_then(|found| found.boxes[number]);
        let shown = (0..).zip(images).map(|(number, &image)| Shown { image, subject: subject(number) }).collect_vec();
        self.embed_shown(&shown, run, |outcome| take(outcome.map(|(features, _)| features)))
    }

    pub(super) fn cache(&self) -> &Cache {
        &self.cache
    }

    pub(super) fn embed_shown(
        &self,
        images: &[Shown],
        run: &Run,
        mut take: impl FnMut(Outcome<Vec<f32>>) -> Result<()>,
    ) -> Result<()> {
        let stream = Stream { backbones: &self.backbones, cache: &self.cache, run };
        let mut numbers_by_note: BTreeMap<Note, Vec<usize>> = BTreeMap::new();
        let mut number = 0;
        stream.for_each(images, &run.task("embed", images.len()), |outcome| {
            for &note in outcome.iter().flat_map(|(_, reading)| &reading.notes) {
                numbers_by_note.entry(note).or_default().push(number);
            }
            number += 1;
            take(outcome.map(|(views, reading)| (side_by_side(views), reading)))
        })?;
        for (note, numbers) in numbers_by_note {
            let names = first_few(numbers.iter().map(|&number| images[number].image.name(number)));
            run.notice(format!("in {}, {note}: {names}", counted(numbers.len(), "image")));
        }
        Ok(())
    }
}

/// Backbones differ in scale, and a program that takes the whole row for one vector should weigh them alike.
fn side_by_side(mut views: Vec<Vec<f32>>) -> Vec<f32> {
    if views.len() > 1 {
        views.iter_mut().for_each(|view| rows::normalize(view));
    }
    views.concat()
}
