//! Reads ranked lists, whether they are written as row numbers, as ids or as a matrix.

use std::path::Path;

use foldhash::HashMap;
use itertools::Itertools;
use rayon::prelude::*;

use super::matrix;
use crate::data::{RankedLists, limits};
use crate::dataset::excerpt::excerpt;
use crate::dataset::ids;
use crate::error::{Remedy, invalid, require};
use crate::formats::npy::{self, Npy};
use crate::formats::{bytes, extension};
use crate::{Error, Result, Run};

/// The leading lines, from which it is judged whether a text holds ids or row numbers.
const SAMPLE_LINES: usize = 50;
/// Stands for a value of an array that is not a row number.
const NOT_A_ROW: u32 = u32::MAX;

/// The content of a lists file.
pub struct ListsFile {
    pub lists: RankedLists,
    /// The ids of the rows, if they have an ids file.
    pub ids: Option<Vec<String>>,
}

/// Reads ranked lists, with the ids in `ids_file` or else in the file beside them.
///
/// # Errors
/// If the file holds neither lists nor a matrix, or the ids do not fit.
pub fn read(path: &Path, ids_file: Option<&Path>, run: &Run) -> Result<ListsFile> {
    let _task = run.task("read lists", 0);
    run.watch(path);
    let found_ids = ids::find(path, ids_file)?;
    let lists = match extension(path).as_str() {
        "npy" => Npy::parse(&bytes::read(path)?).and_then(|array| from_array(&array)),
        _ => from_text(&bytes::read_text(path, limits::FEATURE_TABLE_BYTES)?, found_ids.as_deref()),
    };
    let lists = lists.map_err(|error| error.in_file(path))?;
    let ids = match found_ids {
        Some(_) => Some(ids::of_rows(path, ids_file, lists.items())?),
        None => None,
    };
    Ok(ListsFile { lists, ids })
}

/// The lists in a file that may hold features instead.
///
/// # Errors
/// If an `.npy` file is not an array, or holds lists that its ids do not fit.
pub fn read_if_lists(path: &Path, run: &Run) -> Result<Option<ListsFile>> {
    match extension(path).as_str() {
        "npy" => {
            let bytes = bytes::read(path)?;
            let array = Npy::parse(&bytes).map_err(|error| error.in_file(path))?;
            let holds_lists = !array.is_float() && from_array(&array).is_ok();
            if holds_lists { read(path, None, run).map(Some) } else { Ok(None) }
        }
        "txt" => Ok(read(path, None, run).ok()),
        _ => Ok(None),
    }
}

fn from_array(array: &Npy) -> Result<RankedLists> {
    let (items, width) = npy::matrix_shape(&array.shape())?;
    if items == width
        && let Some(lists) = from_square_array(array, items)?
    {
        return Ok(lists);
    }
    let row_number = |value: f64| if f64::from(value as u32) == value { value as u32 } else { NOT_A_ROW };
    let (entries, _) = array.matrix(row_number)?.into_raw_vec_and_offset();
    if let Some(row) = entries.par_chunks(width.max(1)).position_first(|list| list.contains(&NOT_A_ROW)) {
        let problem = format!("row {row} (counting from 0) holds something other than row numbers, as features do");
        return Err(Error::usage(problem, Remedy::RunFirst("rank")));
    }
    RankedLists::new(entries, width)
}

/// The lists of a square array, if it is a matrix of distances or similarities.
fn from_square_array(array: &Npy, items: usize) -> Result<Option<RankedLists>> {
    // Floats are taken for a matrix, so too many of them can be refused before they are converted.
    if array.is_float() {
        matrix::check_size(items)?;
    }
    let values = array.matrix(|value| value as f32)?;
    matrix::rank(items, |row| Ok(values.row(row).iter().map(|&value| value.into()).collect()))
}

/// Reads a line for each item, of row numbers, of `ids`, or of a matrix. Long lines are cut to the shortest.
///
/// # Errors
/// If a word is none of those, or the lists break the rules of [`RankedLists`].
pub fn from_text(text: &str, ids: Option<&[String]>) -> Result<RankedLists> {
    let lines = text.split(['\n', '\r']).filter(|line| !line.trim().is_empty()).collect_vec();
    let items = lines.len();
    let widths: Vec<usize> = lines.par_iter().map(|line| line.split_ascii_whitespace().count()).collect();
    let depth = widths.iter().copied().min().unwrap_or(0);
    let looks_like_csv = depth == 1 && lines[0].contains([',', ';']);
    require!(!looks_like_csv, "put spaces between the entries of a line, or save an .npy file");

    if let Some(ids) = ids
        && holds_ids(&lines, ids)
    {
        let row_of: HashMap<&str, u32> = ids.iter().map(|id| id.trim()).zip(0..).collect();
        return from_words(&lines, depth, |word| row_of.get(word).copied(), not_an_id);
    }
    let is_square = widths.iter().all(|&width| width == items);
    if is_square && let Some(lists) = matrix::rank(items, |row| parse_matrix_row(row, lines[row]))? {
        return Ok(lists);
    }
    from_words(&lines, depth, |word| word.parse().ok(), |row, word| needs_ids(row, word, "a row number"))
}

/// Whether the words of `lines` are meant as `ids`.
fn holds_ids(lines: &[&str], ids: &[String]) -> bool {
    if lines.is_empty() || lines.len() != ids.len() {
        return false;
    }
    let mut sample = lines.iter().take(SAMPLE_LINES).flat_map(|line| line.split_ascii_whitespace());
    if sample.any(|word| word.parse::<f64>().is_err()) {
        return true;
    }
    // Ids may be numbers too; then each list starts with its own id.
    lines.iter().zip(ids).all(|(line, id)| line.split_ascii_whitespace().next() == Some(id.trim()))
}

fn parse_matrix_row(row: usize, line: &str) -> Result<Vec<f64>> {
    line.split_ascii_whitespace().map(|word| word.parse().map_err(|_| needs_ids(row, word, "a number"))).collect()
}

/// Turns the first `depth` words of each line into row numbers. `refuse` words the error for the first that is none.
fn from_words(
    lines: &[&str],
    depth: usize,
    row_number: impl Fn(&str) -> Option<u32> + Sync,
    refuse: impl Fn(usize, &str) -> Error + Sync,
) -> Result<RankedLists> {
    let parse_line = |row: usize, list: &mut [u32]| {
        for (word, entry) in lines[row].split_ascii_whitespace().zip(list) {
            *entry = row_number(word).ok_or_else(|| refuse(row, word))?;
        }
        Ok(())
    };
    let mut entries = vec![0; lines.len() * depth];
    let lists = entries.par_chunks_mut(depth.max(1)).enumerate();
    if let Some(error) = lists.find_map_first(|(row, list)| parse_line(row, list).err()) {
        return Err(error);
    }
    RankedLists::new(entries, depth)
}

fn not_an_id(row: usize, word: &str) -> Error {
    invalid!("line {} holds {:?}, which is not one of the ids", row + 1, excerpt(word))
}

/// The error for a word that is not the `expected` kind of number, and so may be an id.
fn needs_ids(row: usize, word: &str, expected: &str) -> Error {
    let problem = format!(
        "line {} holds {:?}, which is not {expected}, and lists of names need their lists file",
        row + 1,
        excerpt(word)
    );
    Error::usage(problem, Remedy::Give(&["ids"]))
}
