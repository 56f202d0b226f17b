//! Reads the box around each image's subject, from a detector's file or a table.

mod entry;
mod json;
mod table;

use std::path::Path;

use itertools::Itertools;
use kinlabel_embed::SubjectBox;

use self::entry::Detection;
use super::matching::Matcher;
use crate::data::Items;
use crate::error::require;
use crate::understood::counted;
use crate::{Result, Run, Understood};

/// The subject of each item, if it has one. Boxes of other images are passed over.
///
/// # Errors
/// If the file cannot be read, holds a malformed box, or names none of the items.
pub fn read(path: &Path, items: &Items, run: &Run) -> Result<Vec<Option<SubjectBox>>> {
    let mut understood = Understood::new("boxes", path, 0);
    let boxes = read_boxes(path, items, &mut understood).map_err(|error| error.in_file(path))?;
    run.understood(understood);
    Ok(boxes)
}

fn read_boxes(path: &Path, items: &Items, understood: &mut Understood) -> Result<Vec<Option<SubjectBox>>> {
    let matcher = Matcher::of(items);
    let entries = match json::read(path, understood)? {
        Some(entries) => entries,
        None => table::read(path, &matcher, understood)?,
    };
    let matches = matcher.find_all(&entries.iter().map(|entry| &entry.id).collect_vec());

    let mut best: Vec<Option<Detection>> = vec![None; items.len()];
    let mut is_listed = vec![false; items.len()];
    let mut strays = Vec::new();
    for (entry, found) in entries.iter().zip(matches) {
        let Some(item) = found.item() else {
            strays.push(&entry.id);
            continue;
        };
        is_listed[item] = true;
        if entry.detection.map(|new| new.rank()) > best[item].map(|old| old.rank()) {
            best[item] = entry.detection;
        }
    }
    let unlisted = is_listed.iter().filter(|&&is_listed| !is_listed).count();
    require!(unlisted < items.len(), "it names none of the images; their ids are such as {:?}", items.ids[0]);

    understood.items = best.iter().flatten().count();
    if !strays.is_empty() {
        understood.passed_over.push(format!("{} of other images", counted(strays.iter().unique().count(), "id")));
    }
    for (count, reason) in [(items.len() - understood.items - unlisted, "without a box"), (unlisted, "not in the file")]
    {
        if count > 0 {
            understood.took("shown whole", format!("{} {reason}", counted(count, "image")));
        }
    }
    Ok(best.into_iter().map(|detection| Some(detection?.subject)).collect())
}
