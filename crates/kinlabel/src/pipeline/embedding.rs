//! Makes the features of items from their sources.

use itertools::Itertools;

use super::embedder::{Embedder, Image, NotedFeatures};
use crate::data::{Embedded, Features, Items, Notes, Skipped, Source, View, Views};
use crate::error::invalid;
use crate::{Result, Run, memory};

/// Which of the items that went to a backbone got features.
#[derive(Default)]
pub struct Tally {
    pub embedded: Vec<usize>,
    pub skipped: Vec<Skipped>,
    pub notes: Notes,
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
    let view = View { provenance: Some(embedder.provenance().clone()), ..Features::new(values, dimensions)?.into() };
    Ok((Embedded { views: Views::new(view), item_of: tally.embedded, skipped: tally.skipped }, tally.notes))
}

/// Hands the features of the `chosen` items to `take`, in order. It fails if none of them can be read.
pub fn embed_each(
    items: &Items,
    chosen: &[usize],
    embedder: &Embedder,
    run: &Run,
    mut take: impl FnMut(Vec<f32>) -> Result<()>,
) -> Result<Tally> {
    let image = |&item: &usize| match &items.sources[item] {
        Source::Image(path) => Image::File(path),
    };
    let mut tally = Tally::default();
    embedder.embed_with_notes(&chosen.iter().map(image).collect_vec(), run, |embedding| {
        let item = chosen[tally.embedded.len() + tally.skipped.len()];
        match embedding {
            Ok(NotedFeatures { features, notes }) => {
                take(features)?;
                tally.embedded.push(item);
                if !notes.is_empty() {
                    tally.notes.insert(item, notes.iter().join("; "));
                }
            }
            Err(reason) => tally.skipped.push(Skipped { item, reason }),
        }
        Ok(())
    })?;
    if let ([], [first, ..]) = (&tally.embedded[..], &tally.skipped[..]) {
        let id = &items.ids[first.item];
        return Err(invalid!("none of the {} images can be read; {id}: {}", chosen.len(), first.reason));
    }
    Ok(tally)
}
