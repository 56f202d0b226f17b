//! Makes the features of items from their sources.

use std::collections::BTreeMap;

use itertools::Itertools;
use kinlabel_embed::SubjectBox;

use super::embedder::Embedder;
use super::finder::Found;
use super::image::Image;
use super::stream::Shown;
use crate::data::{Cropping, Embedded, Features, Items, Notes, Skipped, Source, Subjects};
use crate::dataset::about;
use crate::error::invalid;
use crate::{Result, Run, memory};

/// Which of the items that went to the backbones got features, and what of them was shown.
#[derive(Default)]
pub struct Tally {
    pub embedded: Vec<usize>,
    pub skipped: Vec<Skipped>,
    pub notes: Notes,
    pub subjects: Option<Subjects>,
}

/// The features of every item that can be read, and the notes on those that were read only in part.
pub fn features_of(items: &Items, embedder: &Embedder, run: &Run) -> Result<(Embedded<'static>, Notes)> {
    let all = (0..items.len()).collect_vec();
    let mut values = Vec::new();
    let tally = embed_each(items, &all, embedder, run, |row| {
        if values.is_empty() {
            // Later stages hold a second copy.
            memory::require_room("the features", 2 * size_of_val(&row[..]) * all.len())?;
            values.reserve(row.len() * all.len());
        }
        values.extend(row);
        Ok(())
    })?;
    let dimensions = values.len() / tally.embedded.len();
    let views = about::split_into_views(Features::new(values, dimensions)?, embedder.views())?;
    Ok((Embedded { views, item_of: tally.embedded, skipped: tally.skipped, subjects: tally.subjects }, tally.notes))
}

/// Hands the features of the `chosen` items, which are in order, to `take`. It fails if none of them can be read.
///
/// Subjects are looked for among all the items, so that a shard's features are those of the whole collection.
pub fn embed_each(
    items: &Items,
    chosen: &[usize],
    embedder: &Embedder,
    run: &Run,
    mut take: impl FnMut(Vec<f32>) -> Result<()>,
) -> Result<Tally> {
    let images = items.sources.iter().map(|Source::Image(path)| Image::File(path)).collect_vec();
    let found = match &items.boxes {
        Some(boxes) => Some(Found { boxes: boxes.clone(), cropping: Cropping::Given }),
        None => embedder.finder.find(&images, |item| chosen.binary_search(&item).is_ok(), embedder.cache(), run)?,
    };
    let subject = |item: usize| -> Option<SubjectBox> { found.as_ref()?.boxes[item] };
    let shown = chosen.iter().map(|&item| Shown { image: images[item], subject: subject(item) }).collect_vec();

    let mut tally = Tally::default();
    let mut boxes = BTreeMap::new();
    embedder.embed_shown(&shown, run, |outcome| {
        let item = chosen[tally.embedded.len() + tally.skipped.len()];
        match outcome {
            Ok((features, reading)) => {
                take(features)?;
                tally.embedded.push(item);
                boxes.extend(reading.subject.map(|subject| (item, subject)));
                if !reading.notes.is_empty() {
                    tally.notes.insert(item, reading.notes.iter().join("; "));
                }
            }
            Err(reason) => tally.skipped.push(Skipped { item, reason }),
        }
        Ok(())
    })?;
    if let ([], [first, ..]) = (&tally.embedded[..], &tally.skipped[..]) {
        let id = &items.ids[first.item];
        return Err(invalid!("none of the {} images can be used; {id}: {}", chosen.len(), first.reason));
    }
    Ok(Tally { subjects: found.map(|found| Subjects { cropping: found.cropping, boxes }), ..tally })
}
