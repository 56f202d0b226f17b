//! All that is known of the columns of a labels table.

use itertools::Itertools;

use super::grid::Grid;
use super::ids::{Evidence, IdColumns};
use super::labels::LabelColumns;
use super::link::Link;
use super::status::StatusColumn;
use crate::data::Column;
use crate::dataset::labels::matching::Matcher;
use crate::dataset::labels::source::LabelSource;
use crate::dataset::names;
use crate::error::LabelError;

/// What a table is read against.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub matcher: &'a Matcher<'a>,
    /// What else is known of the items, which the table may name them by.
    pub item_columns: &'a [Column],
    /// The user's choice of a column, by name or by number from 1.
    pub id_column: Option<&'a str>,
    /// Likewise.
    pub label_column: Option<&'a str>,
}

impl<'a> Context<'a> {
    pub fn new(source: &'a LabelSource, matcher: &'a Matcher<'a>, item_columns: &'a [Column]) -> Self {
        Self {
            matcher,
            item_columns,
            id_column: source.id_column.as_deref(),
            label_column: source.label_column.as_deref(),
        }
    }

    pub fn chosen_names(&self) -> Vec<&str> {
        [self.id_column, self.label_column].into_iter().flatten().collect()
    }
}

/// Where the labels lie in a table.
pub struct Layout<'a> {
    pub ids: IdColumns,
    /// Present if the id column holds keys, and not ids.
    pub link: Option<Link<'a>>,
    pub labels: LabelColumns,
    pub status: Option<StatusColumn>,
}

impl<'a> Layout<'a> {
    /// # Errors
    /// If it is not evident which columns hold the ids and the labels, or a chosen one is missing.
    pub fn find(grid: &Grid, context: &Context<'a>) -> Result<Self, LabelError> {
        if grid.used.len() < 2 {
            return Err(LabelError::OneColumn);
        }
        let chosen_label = context.label_column.map(|name| grid.chosen(name)).transpose()?;
        let mut label = chosen_label;
        let mut id = context.id_column.map(|name| grid.chosen(name)).transpose()?;
        // Our own predictions may carry any columns of the items after their own.
        if grid.column_named(names::RUNNER_UP).is_some() {
            id = id.or(grid.column_named("id"));
            label = label.or(grid.column_named("label").filter(|_| LabelColumns::corrections(grid).next().is_none()));
        }

        let (ids, link) = Self::find_ids(grid, context, id, label)?;
        if let Some(column) = label.filter(|column| ids.columns.contains(column)) {
            return Err(LabelError::SameColumn { column: column + 1 });
        }
        let mut status = StatusColumn::find(grid, chosen_label);
        let taken = ids.columns.iter().copied().chain(status.map(|status| status.column)).collect_vec();
        let labels = LabelColumns::find(grid, &taken, label)?;
        if let LabelColumns::One { column, is_named: false } = labels {
            status = status.or(StatusColumn::of_guessed_labels(grid, column));
        }
        Ok(Self { ids, link, labels, status })
    }

    /// The table's own ids or, if those match no items by name, its link to them.
    fn find_ids(
        grid: &Grid,
        context: &Context<'a>,
        id: Option<usize>,
        label: Option<usize>,
    ) -> Result<(IdColumns, Option<Link<'a>>), LabelError> {
        let own = IdColumns::find(grid, context.matcher, id, label);
        if !own.as_ref().is_ok_and(|own| own.evidence >= Evidence::FileNames)
            && let Some(link) = Link::find(grid, context.item_columns, id)
        {
            return Ok((IdColumns { columns: vec![link.column], evidence: Evidence::Matches }, Some(link)));
        }
        Ok((own?, None))
    }

    /// The columns that play no part.
    pub fn unused(&self, grid: &Grid) -> Vec<usize> {
        let mut taken = [self.ids.columns.clone(), self.labels.columns()].concat();
        taken.extend(self.status.map(|status| status.column));
        taken.extend(grid.column_named(names::CHOSEN_BY));
        grid.used.iter().copied().filter(|column| !taken.contains(column)).collect()
    }

    /// The id column and the label column, if those two are all that a row's label depends on.
    pub fn plain(&self) -> Option<(usize, usize)> {
        match (&self.ids.columns[..], &self.labels, &self.link, self.status) {
            (&[id], &LabelColumns::One { column, .. }, None, None) => Some((id, column)),
            _ => None,
        }
    }
}
