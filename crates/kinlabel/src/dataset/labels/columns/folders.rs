//! Finds the columns that say which folder a file lies in, since its name alone may be that of many files.

use std::borrow::Cow;

use itertools::Itertools;

use super::grid::Grid;
use super::header::{is_image_name, is_number};
use crate::dataset::labels::matching::{Match, Matcher};
use crate::dataset::names;
use crate::formats::csv::unguard;
use crate::formats::table::Row;

/// The most columns that one path is put together from.
const MOST_PARTS: usize = 4;

/// The path that these columns of a row make.
pub(super) fn path_in<'a>(row: &'a Row, columns: &[usize]) -> Cow<'a, str> {
    let cell = |column: &usize| unguard(row.cell(*column));
    match columns {
        [only] => cell(only).into(),
        [.., name] if cell(name).is_empty() => "".into(),
        _ => columns.iter().map(cell).filter(|part| !part.is_empty()).collect_vec().join("/").into(),
    }
}

/// The column whose heading says that it holds the folders of the files in the column `name`.
pub(super) fn named(grid: &Grid, name: usize) -> Option<usize> {
    if grid.sample().any(|row| row.cell(name).contains(['/', '\\'])) {
        return None;
    }
    let named = names::FOLDER_COLUMNS.iter().filter_map(|heading| grid.column_named(heading));
    named.filter(|&column| column != name).find(|&column| !grid.sample().any(|row| is_image_name(row.cell(column))))
}

/// While the `path` fits several items in some row, puts one of the `candidates` before it that narrows those down.
pub(super) fn add_those_that_help(path: &mut Vec<usize>, grid: &Grid, matcher: &Matcher, candidates: &[usize]) {
    let fitting =
        |columns: &[usize]| grid.sample().map(|row| count_fitting(&matcher.find(&path_in(row, columns)))).collect_vec();
    let mut now = fitting(path);
    while path.len() < MOST_PARTS && now.iter().any(|&items| items > 1) {
        let unused = candidates.iter().filter(|column| !path.contains(column));
        let longer = unused.map(|&column| [&[column], &path[..]].concat());
        let tried = longer.map(|columns| (fitting(&columns), columns));
        let narrows = |then: &[usize]| then.iter().zip(&now).filter(|&(then, now)| (1..*now).contains(then)).count();
        let best = tried.max_by_key(|(then, _)| narrows(then));
        let Some((then, columns)) = best.filter(|(then, _)| narrows(then) > 0) else { return };
        now = then;
        *path = columns;
    }
}

/// The number of items that an id fits with all of its folders.
fn count_fitting(found: &Match) -> usize {
    match found {
        Match::Item(_) => 1,
        Match::Several(items) => items.len(),
        Match::Nothing | Match::Below(..) | Match::Elsewhere => 0,
    }
}

/// The one of the `candidates` which shows that the table is also about other folders than the items' own, as a column
/// of sites does. Without it, those folders' rows would label the files of the same names here.
pub(super) fn of_sites(path: &[usize], grid: &Grid, matcher: &Matcher, candidates: &[usize]) -> Option<usize> {
    let has_folders_above = |row: &Row| matches!(matcher.find(&path_in(row, path)), Match::Below(..));
    if grid.sample().any(has_folders_above) {
        return None;
    }
    let root = matcher.root();
    candidates.iter().copied().filter(|column| !path.contains(column)).find(|&column| {
        let cells = grid.sample().map(|row| row.cell(column)).filter(|cell| !cell.is_empty() && !is_number(cell));
        let cells = cells.unique().collect_vec();
        // The folder `train` often holds the items for validation too.
        let is_a_site = |cell: &&str| root.is_named(cell) && names::split_word(cell).is_none();
        (cells.len() > 1 && cells.iter().any(is_a_site)) || cells.iter().any(|cell| root.has_sibling(cell))
    })
}
