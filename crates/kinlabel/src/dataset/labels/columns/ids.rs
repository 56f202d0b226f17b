//! Finds the columns that name the items, by which of them match.

use std::borrow::Cow;

use itertools::Itertools;
use rayon::prelude::*;

use super::folders::{self, path_in};
use super::grid::Grid;
use super::header::{is_image_name, is_number};
use crate::dataset::labels::matching::{Match, Matcher};
use crate::dataset::names;
use crate::error::LabelError;
use crate::formats::csv::unguard;
use crate::formats::notation::counts_from;
use crate::formats::table::Row;

/// A camera's counter has fewer digits than this, and so have the row numbers of most tables.
const LONG_NUMBER: usize = 7;
/// A column that matches this many times fewer items than another is no rival to it.
const RIVAL_WITHIN: usize = 2;

/// Why a column might hold the ids, from the weakest reason to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    Nothing,
    /// Its numbers match. A count or a row number does that too.
    Numbers,
    /// Its heading is a known one, but it matches no item.
    Heading,
    /// Its heading is a known one, and its numbers match numbered files.
    NamedNumbers,
    /// It holds names of images, though none of the sample is an item.
    FileNames,
    /// Its numbers match, and are too long to do so by chance.
    LongNumbers,
    /// Its text matches, or its heading is a known one and its numbers are ids to the letter.
    Matches,
}

/// The columns that make up an id: any that hold its folders, and last the one that holds its name.
pub struct IdColumns {
    pub columns: Vec<usize>,
    pub evidence: Evidence,
}

/// How one column's sample fits the items.
struct Candidate {
    column: usize,
    evidence: Evidence,
    matches: Vec<Match>,
    /// The number of different cells that match.
    distinct: usize,
}

impl IdColumns {
    /// `chosen` is the user's choice of the id column, and `label` that of the label column.
    pub fn find(
        grid: &Grid,
        matcher: &Matcher,
        chosen: Option<usize>,
        label: Option<usize>,
    ) -> Result<Self, LabelError> {
        // ImageJ calls its column of file names `Label`.
        let holds_labels = |column| names::LABELS.contains(grid.heading(column)) && !holds_file_names(grid, column);
        let columns = grid.used.iter().copied().filter(|&column| Some(column) != label && !holds_labels(column));
        let columns = columns.collect_vec();
        let mut ids = match chosen {
            Some(column) => Self { columns: vec![column], evidence: Candidate::new(grid, matcher, column).evidence },
            None => Self::guess(grid, matcher, &columns)?,
        };
        folders::add_those_that_help(&mut ids.columns, grid, matcher, &columns);
        // Of two columns, the other holds the labels.
        if chosen.is_none() && grid.used.len() > ids.columns.len() + 1 {
            ids.columns.splice(..0, folders::of_sites(&ids.columns, grid, matcher, &columns));
        }
        Ok(ids)
    }

    /// The column that holds the file's name, or the whole id.
    pub fn name(&self) -> usize {
        self.columns[self.columns.len() - 1]
    }

    pub fn in_each_row<'a>(&self, grid: &Grid<'a>) -> Vec<Cow<'a, str>> {
        grid.data.par_iter().map(|row| path_in(row, &self.columns)).collect()
    }

    pub fn describe(&self, grid: &Grid) -> String {
        self.columns.iter().map(|&column| grid.describe(column)).join(" / ")
    }

    fn guess(grid: &Grid, matcher: &Matcher, columns: &[usize]) -> Result<Self, LabelError> {
        let candidates = columns.iter().map(|&column| Candidate::new(grid, matcher, column)).collect_vec();
        let strongest = candidates.iter().max_set_by_key(|candidate| candidate.evidence);
        let most = strongest.iter().map(|candidate| candidate.distinct).max().unwrap_or(0);
        let rivals = strongest.into_iter().filter(|rival| RIVAL_WITHIN * rival.distinct >= most).collect_vec();
        let unclear = || grid.unclear("ids", &rivals.iter().map(|rival| rival.column).collect_vec());

        // Without a header, two columns are the id and then the label.
        let is_bare_pair = grid.header.is_none() && grid.used.len() == 2;
        let disagree = |row: usize| !rivals.iter().filter_map(|rival| rival.matches[row].item()).all_equal();
        if !is_bare_pair && (0..grid.sample().count()).any(disagree) {
            return Err(unclear());
        }
        // `max_by_key` takes the last of equals.
        let best = rivals.iter().rev().max_by_key(|rival| rival.items().unique().count()).ok_or_else(unclear)?;
        // If nothing matches in a pair of columns, the unmatched ids tell more than this error would.
        if best.evidence == Evidence::Nothing && (grid.used.len() > 2 || best.distinct > 0) {
            return Err(grid.unclear("ids", &[]));
        }

        let whole_path = candidates.iter().find(|other| other.is_longer_form_of(best, grid, matcher));
        let name = whole_path.unwrap_or(best).column;
        let folder = folders::named(grid, name);
        Ok(Self { columns: folder.into_iter().chain([name]).collect(), evidence: best.evidence })
    }
}

impl Candidate {
    fn new(grid: &Grid, matcher: &Matcher, column: usize) -> Self {
        let cells = grid.sample().map(|row| unguard(row.cell(column))).collect_vec();
        let matches = cells.iter().map(|cell| matcher.find(cell)).collect_vec();
        let matching = cells.iter().zip(&matches).filter(|(_, found)| **found != Match::Nothing);
        let matches_by_name = matching.clone().any(|(cell, found)| !matches_as_number(cell, found));
        let matching = matching.map(|(cell, _)| *cell).unique().collect_vec();

        let is_named = names::IDS.contains(grid.heading(column));
        let evidence = match &matching[..] {
            [] if holds_file_names(grid, column) => Evidence::FileNames,
            [] if is_named => Evidence::Heading,
            [] => Evidence::Nothing,
            _ if matches_by_name => Evidence::Matches,
            _ if is_named && matching.iter().all(|cell| matcher.is_exact(cell)) => Evidence::Matches,
            _ if matching.iter().all(|cell| cell.len() >= LONG_NUMBER && is_number(cell)) => Evidence::LongNumbers,
            _ if is_named => Evidence::NamedNumbers,
            _ if only_numbers_the_rows(grid, column, matcher) => Evidence::Nothing,
            _ => Evidence::Numbers,
        };
        Self { column, evidence, matches, distinct: matching.len() }
    }

    fn items(&self) -> impl Iterator<Item = usize> {
        self.matches.iter().filter_map(Match::item)
    }

    /// Whether this column has the other's names with their folders, which say more of which file is meant.
    fn is_longer_form_of(&self, other: &Self, grid: &Grid, matcher: &Matcher) -> bool {
        let extends = |row: &Row| {
            let folders = row.cell(self.column).strip_suffix(row.cell(other.column));
            folders.is_some_and(|folders| folders.ends_with(['/', '\\']))
        };
        // A column such as `thumbnail` or `original_path` has them in a folder of its own.
        let cells = grid.sample().map(|row| row.cell(self.column)).collect_vec();
        let leads_here = || matcher.find_all(&cells).iter().any(|found| found.item().is_some());
        self.distinct > 0
            && grid.sample().all(extends)
            && (names::IDS.contains(grid.heading(self.column)) || leads_here())
    }
}

fn holds_file_names(grid: &Grid, column: usize) -> bool {
    2 * grid.sample().filter(|row| is_image_name(row.cell(column))).count() > grid.sample().count()
}

/// Whether all that matched of a cell is a number, such as the day of `2024/05/03`.
fn matches_as_number(cell: &str, found: &Match) -> bool {
    match found {
        Match::Below(..) => cell.rsplit(['/', '\\']).next().is_some_and(is_number),
        _ => is_number(cell),
    }
}

/// Whether a column is the running number of pandas or R, and the items are not numbered in the same way. R counts from
/// 1, so its row names are one more than the row numbers that count as ids.
fn only_numbers_the_rows(grid: &Grid, column: usize, matcher: &Matcher) -> bool {
    let heading = grid.heading(column);
    let is_unnamed = grid.header.is_some() && (heading.is_empty() || names::ROW_NUMBERS.contains(heading));
    let first_item = ["0", "1"].into_iter().position(|id| matcher.is_exact(id));
    // Of two columns, this one is all that could name numbered files.
    let could_be_ids = |first: usize| first_item.map_or(grid.used.len() == 2, |own| own == first);
    is_unnamed && (0..=1).any(|first| counts_from(grid.cells(column), first) && !could_be_ids(first))
}
