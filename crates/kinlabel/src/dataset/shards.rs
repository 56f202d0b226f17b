//! Joins features files into one collection, and checks that shards fit together.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::data::Features;
use crate::dataset::about::About;
use crate::embed::Provenance;
use crate::error::first_few;
use crate::error::{invalid, require};
use crate::pipeline::input::{Embedded, Listing};
use crate::{Result, Run, memory};

struct Part<'p> {
    path: &'p Path,
    features: Features<'static>,
    /// Each id with its row, or with the reason why it has none.
    entries: Vec<(String, std::result::Result<usize, String>)>,
    abouts: Vec<About>,
}

/// The shards that lie in a folder.
pub fn in_folder(folder: &Path) -> Vec<PathBuf> {
    let is_part = |path: &PathBuf| {
        crate::formats::extension(path) == "parquet"
            || (crate::formats::extension(path) == "npy" && crate::dataset::about::beside(path).exists())
    };
    std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .filter(is_part)
        .sorted()
        .collect()
}

fn read_part<'p>(path: &'p Path, ids_file: Option<&Path>, run: &Run) -> Result<Part<'p>> {
    let file = crate::dataset::features::read(path, ids_file, run)?;
    let (ids, mut notes) = (file.ids.unwrap_or_default(), file.notes.into_iter().flatten());
    let mut abouts: Vec<About> = file.provenances.iter().filter_map(|text| About::parse(text).ok()).collect();
    if abouts.is_empty() {
        abouts.push(About::read(path, &ids, file.features.row(0))?);
    }
    let place = |row: usize| match notes.next() {
        Some(note) if !note.is_empty() && file.features.row(row).iter().all(|&value| value == 0.0) => Err(note),
        _ => Ok(row),
    };
    let skipped = abouts.iter().flat_map(|about| about.skipped.clone()).map(|(id, reason)| (id, Err(reason)));
    Ok(Part {
        path,
        entries: ids.into_iter().zip((0..).map(place)).chain(skipped).collect(),
        features: file.features,
        abouts,
    })
}

pub fn read(paths: &[PathBuf], ids_file: Option<&Path>, run: &Run) -> Result<Listing<'static>> {
    require!(!paths.is_empty(), "there is no input; give a folder of images or a features file");
    require!(
        paths.len() == 1 || ids_file.is_none(),
        "--ids names the rows of one file; put each shard's ids beside it"
    );
    let mut parts: Vec<Part> = paths.iter().map(|path| read_part(path, ids_file, run)).try_collect()?;
    let provenance = common_provenance(&parts)?;
    let numbered = parts.iter_mut().enumerate().flat_map(|(part, Part { entries, .. })| {
        std::mem::take(entries).into_iter().map(move |(id, row)| (id, part, row))
    });
    let mut entries = numbered.collect_vec();
    if parts.len() > 1
        && let Some((id, part, _)) = entries.iter().duplicates_by(|entry| &entry.0).next()
    {
        let first = entries.iter().find(|entry| entry.0 == *id).map_or(0, |entry| entry.1);
        return Err(invalid!(
            "{} and {} overlap: both hold {id:?}; give each shard once",
            paths[first].display(),
            paths[*part].display()
        ));
    }
    // Images are in byte order of their ids, however they were shared out.
    if parts[0].abouts[0].collection.is_some() {
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        check_complete(&parts, entries.len())?;
    }
    let (mut ids, mut rows, mut items, mut skipped) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (item, (id, part, row)) in entries.into_iter().enumerate() {
        ids.push(id);
        match row {
            Ok(row) => {
                rows.push((part, row));
                items.push(item);
            }
            Err(reason) => skipped.push((item, reason)),
        }
    }
    let features = match &parts[..] {
        [only] => only.features.select(&rows.iter().map(|&(_, row)| row).collect_vec())?,
        _ => {
            let dimensions = parts[0].features.dimensions();
            memory::require_room("joining the shards", 4 * rows.len() * dimensions)?;
            Features::new(
                rows.iter().map(|&(part, row)| parts[part].features.row(row)).collect_vec().concat(),
                dimensions,
            )?
        }
    };
    Ok(Listing { ids, stored: Some(Embedded { features, items, skipped, provenance }), ..Listing::default() })
}

fn common_provenance(parts: &[Part]) -> Result<Option<Provenance>> {
    let provenance =
        |about: &About| about.provenance.clone().and_then(|json| serde_json::from_value::<Provenance>(json).ok());
    let describe = |known: &Option<Provenance>| {
        known
            .as_ref()
            .map_or("an unknown backbone".into(), |known| format!("{} in {}", known.backbone, known.precision))
    };
    let (first, expected) = (&parts[0], provenance(&parts[0].abouts[0]));
    for (part, about) in parts.iter().flat_map(|part| part.abouts.iter().map(move |about| (part, about))) {
        let (found, names) = (provenance(about), format!("{} and {}", first.path.display(), part.path.display()));
        let same = |(a, b): (&Provenance, &Provenance)| a.is_like(b) && a.precision == b.precision;
        require!(
            expected.as_ref().zip(found.as_ref()).map_or(expected == found, same),
            "{names} mix backbones or precisions: {} and {}; embed every shard alike",
            describe(&expected),
            describe(&found)
        );
        require!(
            about.collection == first.abouts[0].collection,
            "{names} were made from different sets of images; embed every shard from the same"
        );
        let widths = [first, part].map(|part| part.features.dimensions());
        require!(
            widths[0] == widths[1],
            "{names} have {} and {} features an item; they cannot be joined",
            widths[0],
            widths[1]
        );
    }
    Ok(expected)
}

fn check_complete(parts: &[Part], found: usize) -> Result<()> {
    let expected = parts[0].abouts[0].collection.as_ref().map_or(found, |collection| collection.0);
    let shards = parts.iter().filter_map(|part| part.abouts[0].shard).collect_vec();
    let count = shards.first().map_or(0, |shard| shard.count.min(expected));
    let missing = (0..count)
        .filter(|&index| shards.iter().all(|shard| shard.index != index))
        .map(|index| format!("{index}/{count}"));
    let advice = if count > 0 {
        format!("give the missing shards too: {}", first_few(missing))
    } else {
        "give every part".into()
    };
    require!(
        found >= expected,
        "there is a gap: these files hold {found} of the collection's {expected} items; {advice}"
    );
    Ok(())
}
