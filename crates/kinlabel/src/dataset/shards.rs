//! Joins features files into one collection, and checks that shards fit together.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use itertools::Itertools;
use kinlabel_embed::PixelBox;

use super::about::{self, About, ViewPart};
use super::{features, ids};
use crate::data::{Embedded, Features, Items, Skipped, Subjects, View, Views};
use crate::error::{first_few, invalid, require};
use crate::formats::extension;
use crate::understood::{Understood, counted};
use crate::{Error, Result, Run, memory};

/// One features file.
struct Part<'p> {
    path: &'p Path,
    view: View<'static>,
    /// At least one. A Parquet file has several if its rows were made differently.
    abouts: Vec<About>,
    understood: Understood,
}

/// One item of one part.
struct Entry {
    id: String,
    part: usize,
    /// Its row in the part, or the reason why it has none.
    row: Result<usize, String>,
}

/// The shards that lie in a folder.
pub fn in_folder(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = std::fs::read_dir(folder) else { return Vec::new() };
    let is_shard = |path: &PathBuf| match extension(path).as_str() {
        "parquet" => true,
        "npy" => about::beside(path).exists(),
        _ => false,
    };
    entries.flatten().map(|entry| entry.path()).filter(is_shard).sorted().collect()
}

/// The items of one or more features files, with their features.
pub fn read(paths: &[PathBuf], ids_file: Option<&Path>, run: &Run) -> Result<(Items, Embedded<'static>)> {
    // macOS leaves a `._0.parquet` beside each `0.parquet`, and other programs hide a file while they write it.
    let is_hidden = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let has_visible = !paths.iter().all(|path| is_hidden(path));
    let (hidden, paths): (Vec<_>, Vec<_>) = paths.iter().partition(|path| has_visible && is_hidden(path));
    if paths.len() > 1 && ids_file.is_some() {
        return Err(Error::no_effect(&["ids"], "the ids of each shard must lie beside it"));
    }
    let mut entries = Vec::new();
    let mut parts: Vec<Part> = Vec::new();
    for path in paths {
        let mut part = read_part(path, parts.len(), ids_file, &mut entries, run)?;
        if let Some(first) = parts.first() {
            part.view = part.view.in_order_of(&first.view.headings).map_err(|error| error.in_file(path))?;
        }
        parts.push(part);
    }
    run.understood(understood_as_one(&parts, hidden.len()));
    for part in &parts {
        part.abouts.iter().try_for_each(|about| check_alike(&parts[0], part, about))?;
    }
    check_no_overlap(&parts, &entries)?;
    if let Some((collection_size, _)) = parts[0].abouts[0].collection {
        // Images are in byte order of their ids, however they were shared out.
        entries.sort_unstable_by(|a, b| a.id.cmp(&b.id));
        check_no_gap(&parts, entries.len(), collection_size)?;
    }

    let features = joined_rows(&parts, &entries)?;
    let views = views_of(features, &parts[0]).map_err(|error| error.in_file(parts[0].path))?;
    let subjects = subjects_of(&parts, &entries);
    let mut embedded = Embedded { views, item_of: Vec::new(), skipped: Vec::new(), subjects };
    let mut ids = Vec::with_capacity(entries.len());
    for (item, entry) in entries.into_iter().enumerate() {
        ids.push(entry.id);
        match entry.row {
            Ok(_) => embedded.item_of.push(item),
            Err(reason) => embedded.skipped.push(Skipped { item, reason }),
        }
    }
    Ok((Items::from_ids(ids), embedded))
}

/// Reads the file that is number `part`, and adds its items to `entries`.
fn read_part<'p>(
    path: &'p Path,
    part: usize,
    ids_file: Option<&Path>,
    entries: &mut Vec<Entry>,
    run: &Run,
) -> Result<Part<'p>> {
    let file = features::read(path, ids_file, run)?;
    let ids = file.ids.unwrap_or_default();
    let mut abouts = file.provenances.iter().filter_map(|text| About::parse(text).ok()).collect_vec();
    if abouts.is_empty() {
        abouts.push(About::read(path, &ids, file.features.row(0))?);
    }
    let mut notes = file.notes.into_iter().flatten();
    for (row, id) in ids.into_iter().enumerate() {
        // In Parquet from Ray, a skipped item has a note and a row of zeros.
        let is_zeros = || file.features.row(row).iter().all(|&value| value == 0.0);
        let reason = notes.next().filter(|note| !note.is_empty() && is_zeros());
        entries.push(Entry { id, part, row: reason.map_or(Ok(row), Err) });
    }
    for (id, reason) in abouts.iter().flat_map(|about| about.skipped.clone()) {
        entries.push(Entry { id, part, row: Err(reason) });
    }
    let view = View { headings: file.headings, ..file.features.into() };
    Ok(Part { path, view, abouts, understood: file.understood })
}

/// How the parts were read. There may be thousands, so what they have in common is said once.
fn understood_as_one(parts: &[Part], hidden: usize) -> Understood {
    let mut all = parts[0].understood.clone();
    if parts.len() > 1 {
        all.source = format!("{} and {}", all.source, counted(parts.len() - 1, "more file"));
        all.items = parts.iter().map(|part| part.understood.items).sum();
        all.passed_over = parts.iter().flat_map(|part| &part.understood.passed_over).unique().cloned().collect();
        all.columns.clear();
        for part in parts {
            let ids_file = ids::beside(part.path).display().to_string();
            for column in &part.understood.columns {
                all.took(column.role, if column.from == ids_file { "the file beside each" } else { &column.from });
            }
        }
    }
    if hidden > 0 {
        all.passed_over.push(counted(hidden, "hidden file"));
    }
    all
}

/// The rows of the `entries`, in their order.
fn joined_rows(parts: &[Part], entries: &[Entry]) -> Result<Features<'static>> {
    let places = entries.iter().filter_map(|entry| Some((entry.part, *entry.row.as_ref().ok()?)));
    if let [only] = parts {
        // This copies nothing if the rows are in order already.
        return only.view.features.select(&places.map(|(_, row)| row).collect_vec());
    }
    let rows = places.map(|(part, row)| parts[part].view.features.row(row)).collect_vec();
    let dimensions = parts[0].view.features.dimensions();
    memory::require_room("joining the shards", size_of::<f32>() * rows.len() * dimensions)?;
    Features::new(rows.concat(), dimensions)
}

/// The views that stand side by side in `features`, which were all made as the `first` part was.
fn views_of(features: Features<'static>, first: &Part) -> Result<Views<'static>> {
    let headings = first.view.headings.clone();
    match &first.abouts[0].view_parts(features.dimensions())[..] {
        [] => Ok(Views::new(View { features, provenance: None, headings })),
        [only] => Ok(Views::new(View { features, provenance: Some(only.provenance.clone()), headings })),
        several => about::split_into_views(features, several),
    }
}

fn subjects_of(parts: &[Part], entries: &[Entry]) -> Option<Subjects> {
    let cropping = parts[0].abouts[0].cropping.clone()?;
    let stored = parts.iter().flat_map(|part| &part.abouts).flat_map(|about| &about.boxes);
    let box_of: HashMap<&String, PixelBox> = stored.map(|(id, subject)| (id, *subject)).collect();
    let boxes = entries.iter().enumerate().filter_map(|(item, entry)| Some((item, *box_of.get(&entry.id)?)));
    Some(Subjects { cropping, boxes: boxes.collect() })
}

/// Refuses `part`, which `about` describes, if it was not made as the `first` was.
fn check_alike(first: &Part, part: &Part, about: &About) -> Result<()> {
    let names = format!("{} and {}", first.path.display(), part.path.display());
    let expected = first.abouts[0].view_parts(first.view.features.dimensions());
    let found = about.view_parts(part.view.features.dimensions());
    let is_alike = |(expected, found): (&ViewPart, &ViewPart)| {
        expected.provenance.is_like(&found.provenance) && expected.provenance.precision == found.provenance.precision
    };
    let same_backbone = expected.len() == found.len() && expected.iter().zip(&found).all(is_alike);
    let describe_one = |view: &ViewPart| format!("{} in {}", view.provenance.backbone, view.provenance.precision);
    let describe = |views: &[ViewPart]| match views {
        [] => "an unknown backbone".into(),
        known => known.iter().map(describe_one).join(" + "),
    };
    let origin_of_boxes = |about: &About| about.cropping.as_ref().map(std::mem::discriminant);
    require!(
        origin_of_boxes(about) == origin_of_boxes(&first.abouts[0]),
        "{names} were not cropped to their subjects in the same way; embed every shard alike"
    );
    require!(
        same_backbone,
        "{names} mix backbones or precisions: {} and {}; embed every shard alike",
        describe(&expected),
        describe(&found)
    );
    require!(
        about.collection == first.abouts[0].collection,
        "{names} were made from different sets of images; embed every shard from the same"
    );
    let [expected, found] = [first, part].map(|part| part.view.features.dimensions());
    require!(expected == found, "{names} have {expected} and {found} features an item; they cannot be joined");
    Ok(())
}

fn check_no_overlap(parts: &[Part], entries: &[Entry]) -> Result<()> {
    // The reader has checked the ids within each file.
    if parts.len() == 1 {
        return Ok(());
    }
    let Some(repeat) = entries.iter().duplicates_by(|entry| &entry.id).next() else { return Ok(()) };
    let first = entries.iter().find(|entry| entry.id == repeat.id).unwrap_or(repeat);
    Err(invalid!(
        "{} and {} overlap: both hold {:?}; give each shard once",
        parts[first.part].path.display(),
        parts[repeat.part].path.display(),
        repeat.id
    ))
}

fn check_no_gap(parts: &[Part], found: usize, expected: usize) -> Result<()> {
    if found >= expected {
        return Ok(());
    }
    let shards = parts.iter().filter_map(|part| part.abouts[0].shard).collect_vec();
    let advice = match shards.first() {
        Some(shard) => {
            let count = shard.count.min(expected);
            let missing = (0..count).filter(|&index| shards.iter().all(|shard| shard.index != index));
            format!("give the missing shards too: {}", first_few(missing.map(|index| format!("{index}/{count}"))))
        }
        None => "give every part".into(),
    };
    Err(invalid!("there is a gap: these files hold {found} of the collection's {expected} items; {advice}"))
}
