//! The items that can be classified, with whatever lists or edges the user brought for them.

use std::collections::HashMap;
use std::path::Path;

use itertools::Itertools;

use super::input::{Embedded, Input, Listing};
use super::settings::{Settings, Switch};
use super::stages::{Fused, Store};
use crate::cache::Cache;
use crate::data::{Labels, RankedLists};
use crate::dataset::edges;
use crate::dataset::lists;
use crate::embed::{EmbedParams, Provenance};
use crate::error::{invalid, require};
use crate::neighbors::Copies;
use crate::{Result, Run};

/// The stages work on rows. A skipped item has none, and copies may share one.
pub struct Collection<'a> {
    pub listing: Listing<'a>,
    pub store: Store<'a>,
    pub row_of: Vec<Option<u32>>,
    /// The first item of each row.
    pub item_of: Vec<usize>,
    pub skipped: Vec<(usize, String)>,
    pub provenance: Option<Provenance>,
}

impl<'a> Collection<'a> {
    pub fn load(
        mut listing: Listing<'a>,
        input: &Input,
        settings: &Settings,
        cache: &Cache,
        run: &Run,
    ) -> Result<Self> {
        // The user's files are read first, so that a fault in one shows before any image is embedded.
        let own_lists = input.lists.as_deref().map(|path| lists::read(path, None, run)).transpose()?;
        let read_edges = |ids: &[String]| input.edges.as_deref().map(|path| edges::read(path, ids, run)).transpose();
        let own_edges = read_edges(&listing.ids)?;
        let is_file = |name: &&String| Path::new(name).is_file() || listing.stored.is_some();
        let fused_files: Vec<FusedFile> =
            input.fuse.iter().filter(is_file).map(|name| FusedFile::read(name.as_ref(), run)).try_collect()?;
        let backbones = input
            .fuse
            .iter()
            .filter(|name| !is_file(name))
            .map(|name| EmbedParams { backbone: name.clone(), ..settings.embed.clone() });
        let backbones: Vec<Embedded> = backbones.map(|params| listing.embed(&params, cache, run)).try_collect()?;

        let Embedded { features, items, skipped, provenance } = listing.embedded(settings, cache, run)?;
        listing.report(&skipped, run);
        listing.stored = None;
        let merges = settings.merge_copies == Switch::On
            && input.lists.is_none()
            && input.edges.is_none()
            && input.fuse.is_empty();
        let copies = if merges { Copies::find(&features) } else { Copies::none(items.len()) };
        let (firsts, mut row_of) =
            (copies.firsts.iter().map(|&first| first as usize).collect_vec(), vec![None; listing.ids.len()]);
        items.iter().zip(copies.group_of).for_each(|(&item, row)| row_of[item] = Some(row));
        if firsts.len() < items.len() {
            run.notice(format!(
                "{} items have exactly the features of another, and count once",
                items.len() - firsts.len()
            ));
        }
        let mut store = Store::new(features.select(&firsts)?, cache);
        if !merges {
            let ids = listing.ids_of(&items);
            store.lists = own_lists
                .zip(input.lists.as_deref())
                .map(|(file, path)| aligned(file, &ids).map_err(|error| error.in_file(path)))
                .transpose()?;
            store.edges = if skipped.is_empty() { own_edges } else { read_edges(&ids)? }.map(Into::into);
            store.fused = fused_files.into_iter().map(|file| file.over(&ids, cache)).try_collect()?;
            for other in backbones {
                require!(
                    other.items == items,
                    "the fused backbones could not all read the same images; remove those that are skipped"
                );
                store.fused.push(Fused::Features(Store::new(other.features, cache).into()));
            }
        }
        Ok(Self {
            listing,
            store,
            row_of,
            item_of: firsts.iter().map(|&row| items[row]).collect(),
            skipped,
            provenance,
        })
    }

    /// The items' labels as the rows' labels. Copies that disagree are decided by their majority.
    pub fn row_labels(&self, labels: &Labels) -> Labels {
        let votes = labels.labelled().filter_map(|(item, class)| Some((self.row_of[item]?, class as u32))).counts();
        let mut of_row = vec![None; self.item_of.len()];
        votes
            .into_iter()
            .sorted_by_key(|&(vote, count)| (count, std::cmp::Reverse(vote)))
            .for_each(|((row, class), _)| of_row[row as usize] = Some(class));
        labels.with_classes(of_row)
    }

    /// The labels without those of skipped items, and without classes that only such items had.
    pub fn usable_labels(&self, labels: &Labels, run: &Run) -> Result<Labels> {
        let lost = self.skipped.iter().filter(|(item, _)| labels.class(*item).is_some()).count();
        if lost == 0 {
            return Ok(labels.clone());
        }
        run.notice(format!("{lost} of the skipped items had labels, which go unused"));
        Labels::new(
            &(0..labels.items()).map(|item| labels.name(item).filter(|_| self.row_of[item].is_some())).collect_vec(),
        )
    }
}

/// A lists file or a features file to fuse in.
pub struct FusedFile<'p>(&'p Path, Content);

enum Content {
    Lists(lists::ListsFile),
    Features(crate::dataset::features::FeatureFile),
}

impl<'p> FusedFile<'p> {
    pub fn read(path: &'p Path, run: &Run) -> Result<Self> {
        require!(
            path.exists(),
            "there is no file {} to fuse in; a backbone can be fused only with a folder of images",
            path.display()
        );
        Ok(Self(
            path,
            match lists::read_if_lists(path, run)? {
                Some(lists) => Content::Lists(lists),
                None => Content::Features(crate::dataset::features::read(path, None, run)?),
            },
        ))
    }

    pub fn over(self, ids: &[String], cache: &Cache) -> Result<Fused> {
        let fused = match self.1 {
            Content::Lists(file) => aligned(file, ids).map(Fused::Lists),
            Content::Features(file) => {
                let rows = rows_of(ids, file.ids.as_deref(), file.features.items());
                rows.and_then(|rows| file.features.select(&rows))
                    .map(|features| Fused::Features(Store::new(features, cache).into()))
            }
        };
        fused.map_err(|error| error.in_file(self.0))
    }
}

/// The row of each of `ids` in a file that has `own` ids. Where either has only row numbers, the order decides.
fn rows_of(ids: &[String], own: Option<&[String]>, rows: usize) -> Result<Vec<usize>> {
    require!(
        rows == ids.len(),
        "it has {rows} rows, but there are {} items that are not skipped; give a row for each",
        ids.len()
    );
    let named = |ids: &[String]| ids.iter().enumerate().any(|(row, id)| *id != row.to_string());
    let Some(own) = own.filter(|own| named(own)) else { return Ok((0..rows).collect()) };
    let row_of: HashMap<&String, usize> = own.iter().zip(0..).collect();
    let found = ids.iter().map(|id| {
        row_of.get(id).copied().ok_or_else(|| invalid!("it has no row for {id:?}; its ids are such as {:?}", own[0]))
    });
    found.try_collect().or_else(|error| if named(ids) { Err(error) } else { Ok((0..rows).collect()) })
}

fn aligned(file: lists::ListsFile, ids: &[String]) -> Result<RankedLists> {
    let rows = rows_of(ids, file.ids.as_deref(), file.lists.items())?;
    if rows.is_sorted() {
        return Ok(file.lists);
    }
    let mut item_of = vec![0; rows.len()];
    rows.iter().zip(0..).for_each(|(&row, item)| item_of[row] = item);
    RankedLists::new(
        rows.iter().flat_map(|&row| file.lists.row(row)).map(|&row| item_of[row as usize]).collect(),
        file.lists.depth(),
    )
}
