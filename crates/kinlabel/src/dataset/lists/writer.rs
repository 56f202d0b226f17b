//! Writes ranked lists, and the classes file that UDLF reads beside them.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::matrix;
use crate::data::{Labels, RankedLists, choices};
use crate::dataset::ids;
use crate::error::require;
use crate::formats::output::{Outputs, Writer};
use crate::formats::{extension, npy, require_format};
use crate::{Error, Result};

/// The lines of text that are in memory at once.
const BATCH_LINES: usize = 1024;

choices! {
    /// How ranked lists are written in a text file.
    ListsFormat {
        /// A line of row numbers for each item.
        Numbers,
        /// A line of ids for each item.
        Names,
        /// A matrix of distances, made from the ranks.
        Distances,
        /// A matrix of similarities, made from the ranks.
        Similarities,
    }
}

/// The files that writing lists to `path` makes, a classes file aside.
///
/// # Errors
/// If lists cannot be written in the format that `path` names, or that is not text and a `format` is given.
pub fn paths(path: &Path, format: Option<ListsFormat>) -> Result<Vec<PathBuf>> {
    require_format(path, "ranked lists", &["npy", "txt"])?;
    if format.is_some() && extension(path) != "txt" {
        return Err(Error::no_effect(&["format"], "it applies to .txt files only"));
    }
    Ok(vec![path.into(), ids::beside(path)])
}

/// Writes lists with their ids beside them. `format` applies to text only.
///
/// # Errors
/// If `format` cannot hold these lists, or a file cannot be written.
pub fn write(
    path: &Path,
    lists: &RankedLists,
    ids: &[String],
    format: ListsFormat,
    outputs: &mut Outputs,
) -> Result<()> {
    match extension(path).as_str() {
        "npy" => {
            let shape = [lists.items(), lists.depth()];
            ids::write_with_array(path, ids, outputs, |out| {
                npy::write::<i32>(out, &shape, bytemuck::cast_slice(lists.ids()))
            })
        }
        _ => {
            check_text_format(format, lists, ids)?;
            ids::write_with_array(path, ids, outputs, |out| write_text(out, lists, ids, format))
        }
    }
}

fn check_text_format(format: ListsFormat, lists: &RankedLists, ids: &[String]) -> Result<()> {
    match format {
        ListsFormat::Numbers => {}
        ListsFormat::Names => {
            for id in ids {
                let has_space = id.contains(char::is_whitespace);
                require!(!has_space, "{id:?} holds a space, which a list of names cannot; write numbers instead");
            }
        }
        ListsFormat::Distances | ListsFormat::Similarities => matrix::check_size(lists.items())?,
    }
    Ok(())
}

fn write_text(out: &mut Writer, lists: &RankedLists, ids: &[String], format: ListsFormat) -> io::Result<()> {
    let items = lists.items();
    let depth = lists.depth();
    // Each number is formatted once, and not each time that it occurs.
    let numerals = ids::row_numbers(items.max(depth + 1));
    let numeral = |number: usize| numerals[number].as_str();
    let line = |list: &[u32]| {
        let words: Vec<&str> = match format {
            ListsFormat::Numbers => list.iter().map(|&item| numeral(item as usize)).collect(),
            ListsFormat::Names => list.iter().map(|&item| ids[item as usize].as_str()).collect(),
            ListsFormat::Distances => ranks(list, items).into_iter().map(numeral).collect(),
            ListsFormat::Similarities => ranks(list, items).into_iter().map(|rank| numeral(depth - rank)).collect(),
        };
        words.join(" ") + "\n"
    };
    for batch in lists.ids().chunks(BATCH_LINES * depth) {
        let lines: Vec<String> = batch.par_chunks(depth).map(line).collect();
        for line in lines {
            out.write_all(line.as_bytes())?;
        }
    }
    Ok(())
}

/// The rank of each of the `items` in `list`. Those that it leaves out share the rank after its last.
fn ranks(list: &[u32], items: usize) -> Vec<usize> {
    let mut ranks = vec![list.len(); items];
    for (rank, &item) in list.iter().enumerate() {
        ranks[item as usize] = rank;
    }
    ranks
}

/// `<stem>.classes.txt`.
pub fn classes_beside(lists: &Path) -> PathBuf {
    lists.with_extension("classes.txt")
}

/// Writes UDLF's classes file beside `lists`: a line `id:class` for each labelled item.
///
/// # Errors
/// [`Error::Write`].
pub fn write_classes(lists: &Path, ids: &[String], labels: &Labels, outputs: &mut Outputs) -> Result<()> {
    outputs.add(&classes_beside(lists), |out| {
        for (item, class) in labels.labelled() {
            writeln!(out, "{}:{}", ids[item], labels.classes()[class])?;
        }
        Ok(())
    })
}
