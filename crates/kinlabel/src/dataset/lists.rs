//! Ranked lists as NumPy arrays and as UDLF's text files.

use std::io::Write;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use itertools::Itertools;
use rayon::prelude::*;

use crate::data::{Labels, RankedLists, choices, limits};
use crate::dataset::ids;
use crate::error::{invalid, require};
use crate::formats::bytes;
use crate::formats::extension;
use crate::formats::npy::{self, Npy};
use crate::formats::output::Outputs;
use crate::{Result, Run};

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

pub struct ListsFile {
    pub lists: RankedLists,
    /// The ids in the file beside the lists or in `--ids`, if there are any.
    pub ids: Option<Vec<String>>,
}

/// The lists in a file that may hold features instead.
pub fn read_if_lists(path: &Path, run: &Run) -> Result<Option<ListsFile>> {
    Ok(match extension(path).as_str() {
        "npy" => {
            let bytes = bytes::read(path)?;
            let array = Npy::parse(&bytes).map_err(|error| error.in_file(path))?;
            (!array.is_float() && from_array(&array).is_ok()).then(|| read(path, None, run)).transpose()?
        }
        "txt" => read(path, None, run).ok(),
        _ => None,
    })
}

pub fn read(path: &Path, ids_file: Option<&Path>, run: &Run) -> Result<ListsFile> {
    let _task = run.task("read lists", 0);
    let names = ids::find(path, ids_file)?.map(|(names, _)| names);
    let lists = match extension(path).as_str() {
        "npy" => Npy::parse(&bytes::read(path)?).and_then(|array| from_array(&array)),
        _ => from_text(&bytes::read_text(path, limits::FEATURE_TABLE_BYTES)?, names.as_deref()),
    };
    let lists = lists.map_err(|error| error.in_file(path))?;
    let ids = names.map(|_| ids::of_rows(path, ids_file, lists.items())).transpose()?;
    Ok(ListsFile { lists, ids })
}

fn from_array(array: &Npy) -> Result<RankedLists> {
    let (items, width) = npy::matrix_shape(&array.shape())?;
    if items == width {
        check_matrix_size(items).or_else(|error| if array.is_float() { Err(error) } else { Ok(()) })?;
        let matrix = array.matrix(|value| value as f32)?;
        if let Some(lists) = from_matrix(items, |row| Ok(matrix.row(row).iter().map(|&value| value.into()).collect()))?
        {
            return Ok(lists);
        }
    }
    let ids = array.matrix(|value| if f64::from(value as u32) == value { value as u32 } else { u32::MAX })?;
    let ids = ids.into_raw_vec_and_offset().0;
    if let Some(row) = ids.par_chunks(width.max(1)).position_first(|list| list.contains(&u32::MAX)) {
        return Err(invalid!(
            "row {row} (counting from 0) holds something other than row numbers; for features, run `kinlabel rank` first"
        ));
    }
    RankedLists::new(ids, width)
}

pub fn from_text(text: &str, names: Option<&[String]>) -> Result<RankedLists> {
    let lines = text.split(['\n', '\r']).filter(|line| !line.trim().is_empty()).collect_vec();
    let width = lines.par_iter().map(|line| line.split_ascii_whitespace().count()).collect::<Vec<_>>();
    let (items, depth) = (lines.len(), width.iter().copied().min().unwrap_or(0));
    require!(
        depth != 1 || !lines[0].contains([',', ';']),
        "put spaces between the entries of a line, or save an .npy file"
    );
    let words = |row: usize| lines[row].split_ascii_whitespace();
    if let Some(names) = names.filter(|names| items > 0 && names.len() == items) {
        let row_of: HashMap<&str, u32> = names.iter().map(|name| name.trim()).zip(0..).collect();
        // Names may be numbers too; then each list starts with its own name.
        let sample = || (0..items.min(50)).flat_map(words);
        let numbered = || {
            sample().all(|word| word.parse::<f64>().is_ok())
                && !(0..items).all(|row| words(row).next() == Some(names[row].trim()))
        };
        if !numbered() {
            return from_words(&lines, depth, |word| row_of.get(word).copied(), "one of the ids");
        }
    }
    let number = |row: usize, word: &str| {
        word.parse::<f64>().map_err(|_| {
            invalid!(
                "line {} holds {:?}; for lists of names, give their lists file with --ids",
                row + 1,
                word.chars().take(50).collect::<String>()
            )
        })
    };
    if depth == items
        && width.iter().all_equal()
        && let Some(lists) = from_matrix(items, |row| words(row).map(|word| number(row, word)).collect())?
    {
        return Ok(lists);
    }
    from_words(
        &lines,
        depth,
        |word| word.parse().ok(),
        "a row number; for lists of names, give their lists file with --ids",
    )
}

fn from_words(
    lines: &[&str],
    depth: usize,
    id: impl Fn(&str) -> Option<u32> + Sync,
    expected: &str,
) -> Result<RankedLists> {
    let mut ids = vec![0; lines.len() * depth];
    let parse = |(row, (line, out)): (usize, (&&str, &mut [u32]))| {
        let wrong = line
            .split_ascii_whitespace()
            .zip(out)
            .find_map(|(word, out)| id(word).map(|id| *out = id).is_none().then_some(word))?;
        Some(invalid!(
            "line {} holds {:?}, which is not {expected}",
            row + 1,
            wrong.chars().take(50).collect::<String>()
        ))
    };
    lines.par_iter().zip(ids.par_chunks_mut(depth.max(1))).enumerate().find_map_first(parse).map_or(Ok(()), Err)?;
    RankedLists::new(ids, depth)
}

fn check_matrix_size(items: usize) -> Result<()> {
    require!(
        items <= limits::MATRIX_ITEMS,
        "a matrix of {items} items is above the limit of {}; use ranked lists",
        limits::MATRIX_ITEMS
    );
    Ok(())
}

/// Ranks a square array, if its diagonal shows it to hold distances or similarities.
fn from_matrix(items: usize, row: impl Fn(usize) -> Result<Vec<f64>> + Sync) -> Result<Option<RankedLists>> {
    const DEPTH: usize = 4000;
    const { assert!(limits::MATRIX_ITEMS <= 0xffff) };
    let sample: Vec<Vec<f64>> = (0..items.min(50)).map(&row).try_collect()?;
    let listed = sample.iter().enumerate().all(|(item, row)| row[0] == item as f64) && items > 1;
    let leads = |sign: &f64| {
        10 * sample
            .iter()
            .enumerate()
            .filter(|(item, row)| row.iter().all(|value| sign * value >= sign * row[*item]))
            .count()
            > 8 * sample.len()
    };
    let Some(sign) = [1.0, -1.0].into_iter().find(leads).filter(|_| !listed) else { return Ok(None) };
    check_matrix_size(items)?;
    let ranked = |item: usize| {
        let row = row(item)?;
        require!(
            !row.iter().any(|value| value.is_nan()),
            "row {item} (counting from 0) of the matrix holds NaN; correct it"
        );
        // The id takes the place of a value's last bits, so that plain numbers are sorted.
        let key = |(id, value): (u64, f64)| {
            let bits = (sign * value + 0.0).to_bits();
            (if bits >> 63 == 0 { bits | 1 << 63 } else { !bits }) & !0xffff | id
        };
        Ok((0..).zip(row).map(key).sorted_unstable().take(DEPTH).map(|key| u32::from(key as u16)).collect())
    };
    let lists: Vec<Vec<u32>> = (0..items).into_par_iter().map(ranked).collect::<Result<_>>()?;
    RankedLists::new(lists.concat(), items.min(DEPTH)).map(Some)
}

/// The files that writing lists to `path` makes, a classes file aside.
pub fn paths(path: &Path, format: Option<ListsFormat>) -> Result<Vec<PathBuf>> {
    crate::formats::require_format(path, "ranked lists", &["npy", "txt"])?;
    require!(format.is_none() || extension(path) == "txt", "--format applies to .txt files only; leave it out");
    Ok(vec![path.into(), ids::beside(path)])
}

pub fn write(
    path: &Path,
    lists: &RankedLists,
    names: &[String],
    format: ListsFormat,
    outputs: &mut Outputs,
) -> Result<()> {
    let (items, depth) = (lists.items(), lists.depth());
    ids::write_beside(path, names, outputs)?;
    if extension(path) == "npy" {
        return outputs.add(path, |out| npy::write::<i32>(out, &[items, depth], bytemuck::cast_slice(lists.ids())));
    }
    let numbers = ids::row_numbers(items.max(depth + 1));
    let matrix_row = |list: &[u32], value: fn(usize, usize) -> usize| {
        let mut ranks = vec![depth; items];
        list.iter().enumerate().for_each(|(rank, &id)| ranks[id as usize] = rank);
        ranks.into_iter().map(|rank| numbers[value(rank, depth)].as_str()).collect_vec()
    };
    match format {
        ListsFormat::Numbers => {}
        ListsFormat::Names => require_plain(names.iter())?,
        ListsFormat::Distances | ListsFormat::Similarities => check_matrix_size(items)?,
    }
    let line = |list: &[u32]| {
        let words = match format {
            ListsFormat::Numbers => list.iter().map(|&id| numbers[id as usize].as_str()).collect(),
            ListsFormat::Names => list.iter().map(|&id| names[id as usize].as_str()).collect(),
            ListsFormat::Distances => matrix_row(list, |rank, _| rank),
            ListsFormat::Similarities => matrix_row(list, |rank, depth| depth - rank),
        };
        words.join(" ") + "\n"
    };
    outputs.add(path, |out| {
        let batches =
            lists.ids().chunks(1024 * depth).map(|batch| batch.par_chunks(depth).map(line).collect::<Vec<_>>());
        batches.flatten().try_for_each(|line| out.write_all(line.as_bytes()))
    })
}

fn require_plain<'a>(mut names: impl Iterator<Item = &'a String>) -> Result<()> {
    match names.find(|name| name.contains(char::is_whitespace)) {
        Some(name) => Err(invalid!("{name:?} holds a space, which a list of names cannot; write numbers instead")),
        None => Ok(()),
    }
}

/// `<stem>.classes.txt`.
pub fn classes_beside(lists: &Path) -> PathBuf {
    lists.with_extension("classes.txt")
}

/// UDLF's classes file, of the labelled items.
pub fn write_classes(lists: &Path, names: &[String], labels: &Labels, outputs: &mut Outputs) -> Result<()> {
    outputs.add(&classes_beside(lists), |out| {
        labels.labelled().try_for_each(|(item, class)| writeln!(out, "{}:{}", names[item], labels.classes()[class]))
    })
}
