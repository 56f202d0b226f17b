//! Decides which sheets of a workbook hold labels.

use foldhash::HashSet;
use itertools::Itertools;

use super::columns::{Context, Evidence, Grid, IdColumns, LabelColumns, Layout};
use crate::Result;
use crate::error::LabelError;
use crate::formats::table::Sheet;

/// A sheet that holds labels.
pub(super) struct LabelSheet<'a> {
    pub name: Option<&'a str>,
    pub grid: Grid<'a>,
    pub layout: Layout<'a>,
}

/// The sheets that name the items, each with its own columns. The others are notes and summaries.
///
/// # Errors
/// If there is none, or it is not evident which column of one holds the labels.
pub(super) fn with_labels<'a>(sheets: &'a [Sheet], context: &Context<'a>) -> Result<Vec<LabelSheet<'a>>> {
    let is_alone = sheets.len() == 1;
    let mut found = Vec::new();
    let mut first_error = None;
    for sheet in sheets {
        let name = sheet.name.as_deref();
        let grid = Grid::new(&sheet.rows, context.matcher, &context.chosen_names());
        match Layout::find(&grid, context) {
            Ok(layout) => found.push(LabelSheet { name, grid, layout }),
            Err(error @ LabelError::UnclearColumn { .. }) if !is_alone && names_items(&grid, context) => {
                return Err(LabelError::InSheet { sheet: name.unwrap_or_default().into(), error: error.into() }.into());
            }
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    // A summary's counts match numbered items too, so they count only if no sheet has anything better.
    let found = found.into_iter().max_set_by_key(LabelSheet::strength);
    if let ([], Some(error)) = (&found[..], first_error) {
        return Err(error.into());
    }
    check_unnamed_columns(&found)?;
    Ok(found)
}

/// Whether any column is evidently one of ids.
fn names_items(grid: &Grid, context: &Context) -> bool {
    let evidence = |&column: &usize| IdColumns::find(grid, context.matcher, Some(column), None).map(|ids| ids.evidence);
    grid.used.iter().flat_map(evidence).any(|evidence| evidence > Evidence::Numbers)
}

impl LabelSheet<'_> {
    fn strength(&self) -> Evidence {
        match self.layout.ids.evidence {
            Evidence::Heading if self.unnamed_column().is_none() => Evidence::NamedNumbers,
            evidence => evidence.min(Evidence::NamedNumbers),
        }
    }

    /// The label column, if it was taken only because there is no other.
    fn unnamed_column(&self) -> Option<usize> {
        match self.layout.labels {
            LabelColumns::One { column, is_named: false } => Some(column),
            _ => None,
        }
    }

    /// The heading and the cells of the label column, or the classes that have columns of their own.
    fn words(&self) -> HashSet<&str> {
        let mut words: HashSet<&str> = match &self.layout.labels {
            LabelColumns::One { column, .. } => self.grid.cells(*column).chain([self.grid.heading(*column)]).collect(),
            LabelColumns::OneForEachClass(classes) => classes.iter().map(|(_, class)| class.as_str()).collect(),
        };
        words.remove("");
        words
    }
}

/// Refuses a sheet whose second column has nothing in common with the labels of the others. It may be a list of sites.
fn check_unnamed_columns(sheets: &[LabelSheet]) -> Result<()> {
    if sheets.len() < 2 {
        return Ok(());
    }
    let words = sheets.iter().map(LabelSheet::words).collect_vec();
    for (own, sheet) in sheets.iter().enumerate() {
        let Some(column) = sheet.unnamed_column() else { continue };
        if (0..sheets.len()).all(|other| other == own || words[other].is_disjoint(&words[own])) {
            let error = sheet.grid.unclear("labels", &[column]).into();
            return Err(LabelError::InSheet { sheet: sheet.name.unwrap_or_default().into(), error }.into());
        }
    }
    Ok(())
}
