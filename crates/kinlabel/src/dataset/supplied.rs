//! Reads the views, lists and edges that come with an input, and matches their rows to the items.
//!
//! Reading comes first, so that a fault shows before any image is embedded. Matching has to wait until it is known
//! which items are skipped.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use itertools::Itertools;

use super::input::{Fuse, Input, Supplied};
use super::{edges, features, ids, lists, shards};
use crate::data::{Features, Graph, Items, RankedLists, Views};
use crate::error::{invalid, require};
use crate::{Error, Result, Run};

/// All that an [`Input`] supplies beside its items.
pub struct Supplies<'a> {
    pub views: Vec<Unmatched<Views<'a>>>,
    pub lists: Option<Unmatched<RankedLists>>,
    pub edges: Option<Unmatched<Graph>>,
    pub fused: Vec<Fused<'a>>,
    /// The backbones whose features are yet to be made, and then fused in.
    pub fused_backbones: Vec<String>,
}

/// Lists to fuse in, or the features to make them from.
pub enum Fused<'a> {
    Lists(Unmatched<RankedLists>),
    Features(Unmatched<Features<'a>>),
}

/// A value whose rows are not yet in the order of the items.
pub struct Unmatched<T> {
    value: T,
    /// Without one, the value has a row for each item.
    file: Option<PathBuf>,
    /// The ids that the file gives its rows, if any.
    ids: Option<Vec<String>>,
}

impl<'a> Supplies<'a> {
    pub fn read(input: &Input<'a>, items: &Items, run: &Run) -> Result<Self> {
        let lists = input.lists.as_ref().map(|lists| match lists {
            Supplied::File(path) => lists::read(path, None, run).map(|file| in_file(file.lists, path, file.ids)),
            Supplied::Value(lists) => in_memory(lists, "the array of ranked lists", lists.items(), items),
        });
        let edges = input.edges.as_ref().map(|edges| match edges {
            Supplied::File(path) if edges::is_matrix(path) => read_matrix(path, items, run),
            Supplied::File(path) => edges::read(path, &items.ids, run).map(|graph| in_file(graph, path, None)),
            Supplied::Value(graph) => in_memory(graph, "the graph", graph.items(), items),
        });
        let views = input.views.iter().map(|view| match view {
            Supplied::File(path) => read_views(path, run),
            Supplied::Value(features) => {
                in_memory(&Views::new(features.clone().into()), "a view", features.items(), items)
            }
        });
        let mut supplies = Self {
            lists: lists.transpose()?,
            edges: edges.transpose()?,
            views: views.try_collect()?,
            fused: Vec::new(),
            fused_backbones: Vec::new(),
        };
        for fuse in &input.fuse {
            supplies.add_fused(fuse, items, run)?;
        }
        Ok(supplies)
    }

    fn add_fused(&mut self, fuse: &Fuse<'a>, items: &Items, run: &Run) -> Result<()> {
        const WHAT: &str = "an array to fuse in";
        match fuse {
            Fuse::Named(name) if items.have_sources() && !Path::new(name).is_file() => {
                self.fused_backbones.push(name.clone());
            }
            Fuse::Named(path) => self.fused.push(Fused::read(path.as_ref(), run)?),
            Fuse::Lists(lists) => self.fused.push(Fused::Lists(in_memory(lists, WHAT, lists.items(), items)?)),
            Fuse::Features(features) => {
                self.fused.push(Fused::Features(in_memory(features, WHAT, features.items(), items)?));
            }
        }
        Ok(())
    }
}

impl Fused<'_> {
    /// Reads a lists file or a features file.
    pub fn read(path: &Path, run: &Run) -> Result<Self> {
        require!(
            path.exists(),
            "there is no file {} to fuse in; a backbone can be fused only with a folder of images",
            path.display()
        );
        match lists::read_if_lists(path, run)? {
            Some(file) => Ok(Self::Lists(in_file(file.lists, path, file.ids))),
            None => read_features(path, run).map(Self::Features),
        }
    }
}

fn read_features<'a>(path: &Path, run: &Run) -> Result<Unmatched<Features<'a>>> {
    let file = features::read(path, None, run)?;
    run.understood(file.understood);
    Ok(in_file(file.features, path, file.ids))
}

/// The views in a features file, or in a folder of shards.
fn read_views<'a>(path: &Path, run: &Run) -> Result<Unmatched<Views<'a>>> {
    let paths = if path.is_dir() { shards::in_folder(path) } else { vec![path.into()] };
    require!(!paths.is_empty(), "{} holds no features; a view is a features file", path.display());
    let (items, stored) = shards::read(&paths, None, run)?;
    Ok(in_file(stored.views, path, Some(items.ids_of(&stored.item_of))))
}

fn read_matrix(path: &Path, items: &Items, run: &Run) -> Result<Unmatched<Graph>> {
    let graph = edges::read_matrix(path, items.len(), run)?;
    let ids = ids::of_rows(path, None, graph.items())?;
    Ok(in_file(graph, path, Some(ids)))
}

fn in_file<T>(value: T, path: &Path, ids: Option<Vec<String>>) -> Unmatched<T> {
    Unmatched { value, file: Some(path.into()), ids }
}

fn in_memory<T: Clone>(value: &T, what: &'static str, rows: usize, items: &Items) -> Result<Unmatched<T>> {
    if rows != items.len() {
        return Err(Error::RowCount { what, rows, items: items.len() });
    }
    Ok(Unmatched { value: value.clone(), file: None, ids: None })
}

impl<T> Unmatched<T> {
    /// The value's row for each of the `kept` items, given that it has `rows` rows.
    fn rows_of(&self, items: &Items, kept: &[usize], rows: usize) -> Result<Vec<usize>> {
        let Some(path) = &self.file else { return Ok(kept.to_vec()) };
        let matched = |ids: &[String]| match_rows(ids, self.ids.as_deref(), rows).map_err(|error| error.in_file(path));
        if rows != items.len() {
            return matched(&items.ids_of(kept));
        }
        // The file has rows for the skipped items too.
        let row_of_item = matched(&items.ids)?;
        Ok(kept.iter().map(|&item| row_of_item[item]).collect())
    }
}

impl<'a> Unmatched<Features<'a>> {
    /// A row for each of the `kept` items.
    pub fn matched(self, items: &Items, kept: &[usize]) -> Result<Features<'a>> {
        self.value.select(&self.rows_of(items, kept, self.value.items())?)
    }
}

impl<'a> Unmatched<Views<'a>> {
    /// The number of views.
    pub fn count(&self) -> usize {
        self.value.features().len()
    }

    /// A row for each of the `kept` items.
    pub fn matched(self, items: &Items, kept: &[usize]) -> Result<Views<'a>> {
        self.value.select(&self.rows_of(items, kept, self.value.rows())?)
    }
}

impl Unmatched<RankedLists> {
    /// A list for each of the `kept` items.
    pub fn matched(self, items: &Items, kept: &[usize]) -> Result<RankedLists> {
        Ok(self.value.select(&self.rows_of(items, kept, self.value.items())?))
    }
}

impl Unmatched<Graph> {
    /// The graph over the `kept` items.
    pub fn matched(self, items: &Items, kept: &[usize], run: &Run) -> Result<Graph> {
        match &self.file {
            Some(path) if edges::is_matrix(path) => {
                Ok(self.value.select(&self.rows_of(items, kept, self.value.items())?))
            }
            _ if kept.len() == items.len() => Ok(self.value),
            // Row numbers in a file leave out the skipped items, so they now mean other items.
            Some(path) => edges::read(path, &items.ids_of(kept), run),
            None => Ok(self.value.select(kept)),
        }
    }
}

/// The row of each of `ids` in a file of `rows` rows. Where either side has only row numbers, the order decides.
fn match_rows(ids: &[String], file_ids: Option<&[String]>, rows: usize) -> Result<Vec<usize>> {
    require!(
        rows == ids.len(),
        "it has {rows} rows, but there are {} items that are not skipped; give a row for each",
        ids.len()
    );
    let in_order = || (0..rows).collect();
    let Some(file_ids) = file_ids.filter(|ids| !are_row_numbers(ids)) else { return Ok(in_order()) };
    let row_of: HashMap<&String, usize> = file_ids.iter().zip(0..).collect();
    match ids.iter().find(|id| !row_of.contains_key(id)) {
        None => Ok(ids.iter().map(|id| row_of[id]).collect()),
        Some(_) if are_row_numbers(ids) => Ok(in_order()),
        Some(id) => Err(invalid!("it has no row for {id:?}; its ids are such as {:?}", file_ids[0])),
    }
}

fn are_row_numbers(ids: &[String]) -> bool {
    ids.iter().enumerate().all(|(row, id)| *id == row.to_string())
}
