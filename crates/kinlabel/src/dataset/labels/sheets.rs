//! Decides which sheets of a workbook hold labels.

use foldhash::HashSet;
use itertools::Itertools;

use super::columns::{Context, Evidence, Grid, IdColumns, LabelColumns, Layout};
use crate::Result;
use crate::dataset::names;
use crate::error::LabelError;
use crate::formats::table::Sheet;

/// A sheet that holds labels.
pub(super) struct LabelSheet<'a> {
    pub name: Option<&'a str>,
    pub grid: Grid<'a>,
    pub layout: Layout<'a>,
}

/// A sheet that names items, but in which no column is evidently their labels.
struct Doubtful<'a> {
    name: Option<&'a str>,
    grid: Grid<'a>,
    error: LabelError,
}

/// The sheets that label the items, each with its own columns. The others are notes, summaries and other facts.
///
/// # Errors
/// If there is none, or it is not evident whether one holds labels.
pub(super) fn with_labels<'a>(sheets: &'a [Sheet], context: &Context<'a>) -> Result<Vec<LabelSheet<'a>>> {
    let mut found = Vec::new();
    let mut doubtful = Vec::new();
    let mut first_error = None;
    for sheet in sheets {
        let name = sheet.name.as_deref();
        let grid = Grid::new(&sheet.rows, context.matcher, &context.chosen_names());
        match Layout::find(&grid, context) {
            Ok(layout) => found.push(LabelSheet { name, grid, layout }),
            Err(error @ LabelError::UnclearColumn { .. }) if sheets.len() > 1 => {
                first_error = first_error.or(Some(error.clone()));
                doubtful.push(Doubtful { name, grid, error });
            }
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    // A summary's counts match numbered items too, so they count only if no sheet has anything better.
    let found = found.into_iter().max_set_by_key(LabelSheet::strength);
    let found = without_strangers(found, &mut doubtful);
    check_doubtful(doubtful, &found, context)?;
    match first_error {
        Some(error) if found.is_empty() => Err(error.into()),
        _ => Ok(found),
    }
}

impl LabelSheet<'_> {
    fn strength(&self) -> Evidence {
        match (self.layout.ids.evidence, self.unnamed_column()) {
            (Evidence::Heading, None) => Evidence::NamedNumbers,
            (Evidence::Heading, Some(_)) => Evidence::Nothing,
            (evidence, _) => evidence.min(Evidence::NamedNumbers),
        }
    }

    /// The label column, if it was taken only because there is no other.
    fn unnamed_column(&self) -> Option<usize> {
        match self.layout.labels {
            LabelColumns::One { column, is_named: false } => Some(column),
            _ => None,
        }
    }

    /// The headings and the cells of the label columns.
    fn words(&self) -> HashSet<String> {
        let of_column = |column: usize| self.grid.cells(column).chain([self.grid.heading(column)]);
        let words = self.layout.labels.columns().into_iter().flat_map(of_column);
        words.filter(|word| !word.is_empty()).unique().map(String::from).collect()
    }
}

/// Doubts each sheet whose second column has nothing in common with the labels of the others. It may be a list of sites.
fn without_strangers<'a>(sheets: Vec<LabelSheet<'a>>, doubtful: &mut Vec<Doubtful<'a>>) -> Vec<LabelSheet<'a>> {
    if sheets.len() < 2 {
        return sheets;
    }
    let words = sheets.iter().map(LabelSheet::words).collect_vec();
    let is_stranger = |own: usize| (0..words.len()).all(|other| other == own || words[other].is_disjoint(&words[own]));
    let mut kept = Vec::new();
    for (own, sheet) in sheets.into_iter().enumerate() {
        match sheet.unnamed_column().filter(|_| is_stranger(own)) {
            None => kept.push(sheet),
            Some(column) if names::BOOKKEEPING.contains(sheet.grid.heading(column)) => {}
            Some(column) => {
                let error = sheet.grid.unclear("labels", &[column]);
                doubtful.push(Doubtful { name: sheet.name, grid: sheet.grid, error });
            }
        }
    }
    kept
}

/// Refuses a doubtful sheet about other items than the labelled ones. One about the same items tells other facts of them.
fn check_doubtful(doubtful: Vec<Doubtful>, found: &[LabelSheet], context: &Context) -> Result<(), LabelError> {
    if doubtful.is_empty() {
        return Ok(());
    }
    let items_in = |ids: &IdColumns, grid: &Grid| {
        context.matcher.find_all(&ids.in_each_row(grid)).iter().filter_map(|found| found.item()).collect_vec()
    };
    let labelled: HashSet<usize> = found.iter().flat_map(|sheet| items_in(&sheet.layout.ids, &sheet.grid)).collect();
    for Doubtful { name, grid, error } in doubtful {
        let as_ids = grid.used.iter().flat_map(|&column| IdColumns::find(&grid, context.matcher, Some(column), None));
        let items = as_ids.filter(|ids| ids.evidence >= Evidence::NamedNumbers).flat_map(|ids| items_in(&ids, &grid));
        let items = items.collect_vec();
        let says_labels = !LabelColumns::likely(&grid, &grid.used).is_empty();
        if !items.is_empty() && (says_labels || !items.iter().any(|item| labelled.contains(item))) {
            return Err(LabelError::InSheet { sheet: name.unwrap_or_default().into(), error: error.into() });
        }
    }
    Ok(())
}
