//! Runs the search for subjects on images, through the cache.

use itertools::Itertools;
use kinlabel_embed::decode::Picture;
use kinlabel_embed::{EmbedParams, Output, SubjectBox, grey_thumbnail};
use rayon::prelude::*;

use super::backbone::Backbone;
use super::checkpoint;
use super::image::Image;
use super::stream::{Kept, Shown, Stream};
use crate::cache::{Cache, Key, Stage};
use crate::config::Settings;
use crate::data::{Automatic, Cropping};
use crate::neighbors::SearchParams;
use crate::subject::scenes::{self, SKETCH_HEIGHT, SKETCH_WIDTH, SMALLEST_FRAME, Sketch};
use crate::subject::{self, Patches};
use crate::{Error, Result, Run, memory};

/// How subjects are looked for. By default they are not.
#[derive(Default)]
pub struct Finder {
    /// The backbone whose patches are compared.
    backbone: Option<EmbedParams>,
    search: SearchParams,
    /// How a model's subjects were found. With it, the images are taken for frames of fixed cameras unseen.
    known: Option<Cropping>,
}

/// The subject of each image, if it has one.
pub(super) struct Found {
    pub boxes: Vec<Option<SubjectBox>>,
    pub cropping: Cropping,
}

impl Kept for Patches {
    fn of(output: Output) -> Self {
        Self::new(output.view())
    }
}

impl Finder {
    pub fn of_settings(settings: &Settings) -> Self {
        let backbone = EmbedParams { backbone: settings.subject.backbone.clone(), ..settings.embed.clone() };
        let backbone = (settings.subject.find == Automatic::Auto).then_some(backbone);
        Self { backbone, search: settings.search, known: None }
    }

    /// The same, but it finds subjects as they were found for a model.
    pub fn like(self, known: &Cropping) -> Self {
        Self { known: Some(known.clone()), ..self }
    }

    /// The subjects of the images; nothing if those are not from fixed cameras.
    ///
    /// The images that `is_own` picks are looked at first, so that shards with one cache share the work.
    pub(super) fn find(
        &self,
        images: &[Image],
        is_own: impl Fn(usize) -> bool,
        cache: &Cache,
        run: &Run,
    ) -> Result<Option<Found>> {
        let Some(params) = &self.backbone else { return Ok(None) };
        if self.known.is_none() && !run.install(|| are_fixed_cameras(images, cache, run))? {
            return Ok(None);
        }
        memory::require_room("finding the subjects", images.len() * Patches::BYTES)?;
        let backbone = self.backbone(params, cache, run)?;
        let weights = backbone.provenance.weights.clone();
        let order = (0..images.len()).sorted_by_key(|&number| !is_own(number)).collect_vec();
        let (places, frames): (Vec<Place>, Vec<Patches>) =
            frames_of(images, &order, backbone, cache, run)?.into_iter().unzip();
        if frames.is_empty() {
            return Ok(None);
        }

        let known = match &self.known {
            Some(Cropping::Found { appearance, .. }) => Some(appearance),
            _ => None,
        };
        let (regions, appearance) = run.install(|| subject::locate(&frames, known, &self.search, run))?;
        let mut boxes = vec![None; images.len()];
        for (Place { number, size }, region) in places.into_iter().zip(regions) {
            // In pixels, a box that is given back as a table means the same crop.
            boxes[number] = region.and_then(|region| region.within(size).ok()).map(SubjectBox::from);
        }
        run.notice(format!(
            "these are taken for frames of fixed cameras, so they are cropped to their subjects, unless `subject` is off; \
             {} of {} had one",
            boxes.iter().flatten().count(),
            frames.len(),
        ));
        Ok(Some(Found { boxes, cropping: Cropping::Found { backbone: params.backbone.clone(), weights, appearance } }))
    }

    fn backbone(&self, params: &EmbedParams, cache: &Cache, run: &Run) -> Result<Backbone> {
        let problem = "the pictures come from fixed cameras, but their subjects cannot be found";
        let checkpoint =
            checkpoint::find(&params.backbone, run).map_err(|error| error.unless_turned_off(problem, "subject"))?;
        let backbone = Backbone::new(checkpoint.for_patches(Patches::COLUMNS, Patches::ROWS)?, params, cache, run)?;
        match &self.known {
            Some(Cropping::Found { backbone: expected, weights, .. }) if *weights != backbone.provenance.weights => {
                Err(Error::WrongBackbone { expected: expected.clone(), found: params.backbone.clone() })
            }
            _ => Ok(backbone),
        }
    }
}

/// Which image a frame is, and its width and height.
struct Place {
    number: usize,
    size: [u32; 2],
}

/// The patches of each readable image, in the order of the images. They are made in the given `order`.
fn frames_of(
    images: &[Image],
    order: &[usize],
    backbone: Backbone,
    cache: &Cache,
    run: &Run,
) -> Result<Vec<(Place, Patches)>> {
    let shown = order.iter().map(|&number| Shown { image: images[number], subject: None }).collect_vec();
    let mut numbers = order.iter();
    let mut frames = Vec::new();
    Stream { backbones: &[backbone], cache, run }.for_each(&shown, &run.task("subjects", shown.len()), |outcome| {
        let &number = numbers.next().expect("one for each image");
        if let Ok((mut patches, reading)) = outcome {
            frames.push((Place { number, size: reading.size }, patches.swap_remove(0)));
        }
        Ok(())
    })?;
    frames.sort_unstable_by_key(|(place, _)| place.number);
    Ok(frames)
}

fn are_fixed_cameras(images: &[Image], cache: &Cache, run: &Run) -> Result<bool> {
    let sample = scenes::sample(images.len());
    let task = run.task("scenes", sample.len());
    let sketch = |&number: &usize| -> Result<Option<Sketch>> {
        task.advance(1)?;
        Ok(grey_picture(&images[number], cache, run).map(|grey| Sketch::new(&grey)))
    };
    let sketches: Vec<Option<Sketch>> = sample.par_iter().with_max_len(1).map(sketch).collect::<Result<_>>()?;
    Ok(scenes::are_fixed_cameras(&sketches, images.len()))
}

/// What an image's sketch is made of; nothing if it cannot be read, or is too small to be a frame.
pub(crate) fn grey_picture(image: &Image, cache: &Cache, run: &Run) -> Option<Vec<u8>> {
    let key = |content: Key| Key::new(Stage::Sketch, &content);
    if let Some(known) = image.content_key(cache, run).ok()?.and_then(|content| cache.get(key(content))) {
        return known;
    }
    let [width, height] = [SKETCH_WIDTH, SKETCH_HEIGHT].map(|side| side as u32);
    let shrink = |picture: Picture| {
        picture.size().iter().all(|&side| side >= SMALLEST_FRAME).then(|| grey_thumbnail(&picture, width, height))
    };
    let (grey, content) = image.decode(&|_| width, shrink).ok()?;
    if let Some(content) = content {
        cache.put(key(content), &grey, run);
    }
    grey
}
