//! One label for one item, and the sources of labels that need no file: folders, positions and ids in memory.

use std::path::Path;

use super::matching::Matcher;
use super::source::LabelSource;
use super::status::StatusFilter;
use crate::dataset::names;
use crate::error::LabelError;
use crate::{Error, Result};

/// What one source says of one item. Several entries may name the same item.
pub(super) struct Entry<'a> {
    pub item: usize,
    pub label: String,
    /// Its cell in the further column that was asked for.
    pub extra: Option<String>,
    /// Nothing, if it is not from a file.
    pub origin: Option<Origin<'a>>,
}

/// A line of a file.
#[derive(Clone, Copy)]
pub(super) struct Origin<'a> {
    pub path: &'a Path,
    pub line: u64,
}

/// The first folder of each id, and of each alias, as its item's label.
pub(super) fn from_folders(ids: &[String], aliases: &[(String, usize)]) -> Vec<Entry<'static>> {
    let aliases = aliases.iter().map(|(alias, item)| (alias, *item));
    let mut entries = Vec::new();
    for (id, item) in ids.iter().zip(0..).chain(aliases) {
        if let Some((folder, _)) = id.split_once('/')
            && !names::UNLABELLED_FOLDERS.contains(folder.trim())
        {
            entries.push(Entry { item, label: folder.into(), extra: None, origin: None });
        }
    }
    entries
}

/// Gives `labels` to the items in order. An empty label is none, and `origin` says where an item's label was written.
pub(super) fn by_position<'a>(
    labels: Vec<String>,
    items: usize,
    origin: impl Fn(usize) -> Option<Origin<'a>>,
) -> Result<Vec<Entry<'a>>> {
    if labels.len() != items {
        return Err(LabelError::WrongCount { labels: labels.len(), items }.into());
    }
    let given = labels.into_iter().enumerate().filter(|(_, label)| !label.is_empty());
    Ok(given.map(|(item, label)| Entry { item, label, extra: None, origin: origin(item) }).collect())
}

/// The entries of [`LabelSource::by_id`] that count as labels.
pub(super) fn by_id(
    source: &LabelSource,
    matcher: &Matcher,
    extra_column: Option<&str>,
) -> Result<Vec<Entry<'static>>> {
    let count = source.by_id.len();
    if let Some(statuses) = &source.statuses
        && statuses.len() != count
    {
        return Err(Error::RowCount { what: "the status column", rows: statuses.len(), items: count });
    }
    // Trimmed, as the cells of a file are.
    let status = |row: usize| source.statuses.as_ref().map_or("", |statuses| statuses[row].trim());
    let filter = StatusFilter::new((0..count).map(status), source.rows)?;

    let mut entries = Vec::new();
    for (row, (id, label)) in source.by_id.iter().enumerate() {
        if label.is_empty() || !filter.keeps(status(row)) {
            continue;
        }
        let Some(item) = find_item(matcher, id, None)? else {
            return Err(LabelError::UnknownId { id: id.clone(), example: matcher.id(0).into() }.into());
        };
        entries.push(Entry { item, label: label.clone(), extra: filter.default_extra(extra_column), origin: None });
    }
    Ok(entries)
}

/// The item that `id` names, if any. An id that could name several is an error.
pub(super) fn find_item(matcher: &Matcher, id: &str, line: Option<u64>) -> Result<Option<usize>> {
    match matcher.item(id) {
        Ok(item) => Ok(Some(item)),
        Err(candidates) if candidates.is_empty() => Ok(None),
        Err(candidates) => {
            let candidates = candidates.into_iter().map(|item| matcher.id(item).into()).collect();
            Err(LabelError::AmbiguousId { id: id.into(), line, candidates }.into())
        }
    }
}
