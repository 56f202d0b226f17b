//! Reads the labels in one table whose columns are known.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::columns::{Grid, LabelColumns, Layout};
use super::entries::{Batch, Origin};
use super::label_studio;
use super::matching::{Match, Matcher};
use super::source::LabelRows;
use super::unlabelled::is_name;
use crate::Result;
use crate::data::ChosenBy;
use crate::dataset::names;
use crate::error::{first_few, require};
use crate::formats::csv::unguard;
use crate::formats::table::Row;

/// A line whose id starts with this, and matches no item, is a comment.
const COMMENT: char = '#';
/// What people type for "the same as above".
const DITTO: &str = "\"";

/// A table, and how it is to be read.
pub(super) struct LabelTable<'a> {
    pub grid: Grid<'a>,
    pub layout: Layout<'a>,
    pub origin: Origin,
    /// Whether a label is its cell to the letter, as in a table from memory.
    pub is_literal: bool,
}

/// The number of rows that give no label, by the reason.
#[derive(Default)]
struct LeftOut<'a> {
    without_label: usize,
    remarks: usize,
    /// By their status.
    guesses: BTreeMap<&'a str, usize>,
    without_key: usize,
}

impl LabelTable<'_> {
    /// Adds the labels to `batch`, each with its cell in `extra_column`. `rows` is the user's choice of those.
    pub fn read(
        &self,
        batch: &mut Batch,
        matcher: &Matcher,
        rows: Option<LabelRows>,
        extra_column: Option<&str>,
    ) -> Result<()> {
        let Self { grid, layout, .. } = self;
        self.describe(batch);
        let filter = match layout.status {
            Some(status) if status.rows(rows)? == LabelRows::Given => Some(status),
            _ => None,
        };
        let ids = layout.ids.in_each_row(grid);
        let matches = if layout.link.is_none() { matcher.find_all(&ids) } else { vec![Match::Nothing; ids.len()] };
        let extra = self.extra_cell(extra_column);
        let kind_column = grid.column_named(names::OBSERVATION_TYPE).filter(|_| self.is_of_species());
        batch.entries.reserve(ids.len());

        let mut left_out = LeftOut::default();
        let mut labels = Vec::new();
        for ((row, id), found) in grid.data.iter().zip(&ids).zip(&matches) {
            self.labels_in(row, kind_column, &mut labels)?;
            if labels.is_empty() {
                left_out.without_label += 1;
            } else if *found == Match::Nothing && (id.starts_with(COMMENT) || names::TOTALS.contains(id)) {
                left_out.remarks += 1;
            } else if let Some(status) = filter.filter(|status| !status.is_confirmed(row)) {
                *left_out.guesses.entry(row.cell(status.column)).or_default() += 1;
            } else if layout.link.is_some() && !is_name(id) {
                left_out.without_key += 1;
            } else {
                let mut add = |found: &Match| {
                    for label in &labels {
                        batch.add(id, found, label, extra(row), self.origin.at(row.line));
                    }
                };
                match layout.link.as_ref().map(|link| link.items(id)) {
                    None | Some([]) => add(found),
                    Some(linked) => linked.iter().for_each(|&item| add(&Match::Item(item))),
                }
            }
        }
        self.describe_left_out(batch, &left_out);
        if let Some(Match::Below(prefix, _)) = matches.iter().find(|found| matches!(found, Match::Below(..))) {
            batch.understood.took("folders left off the ids", format!("such as {prefix:?}"));
        }
        Ok(())
    }

    fn describe_left_out(&self, batch: &mut Batch, left_out: &LeftOut) {
        let Self { grid, layout, .. } = self;
        let unused = layout.unused(grid);
        let headings = first_few(unused.iter().map(|&column| grid.title(column)));
        batch.pass_over(unused.len(), "other column", &format!("({headings})"));
        batch.pass_over(grid.header.unwrap_or(grid.first_data), "row", "above the table");
        batch.pass_over(left_out.without_label, "row", "without a label");
        batch.pass_over(left_out.remarks, "row", "of comments or totals");
        let statuses = first_few(left_out.guesses.iter().map(|(status, count)| format!("{status:?} {count}")));
        batch.pass_over(left_out.guesses.values().sum(), "row", &format!("that nobody confirmed: {statuses}"));
        batch.pass_over(left_out.without_key, "row", &format!("with nothing in {}", layout.ids.describe(grid)));
    }

    fn describe(&self, batch: &mut Batch) {
        let Self { grid, layout, .. } = self;
        let role = if layout.link.is_some() { "joined to the items by" } else { "ids" };
        batch.understood.took(role, layout.ids.describe(grid));
        batch.understood.took("labels", layout.labels.describe(grid));
        if let Some(status) = layout.status {
            batch.understood.took("statuses", grid.describe(status.column));
        }
    }

    fn is_of_species(&self) -> bool {
        self.layout.labels.columns().iter().all(|&column| names::LABELS.contains(self.grid.heading(column)))
    }

    /// Replaces `labels` with those of a row. `kind_column` says what a row without a species shows, such as `blank`.
    fn labels_in<'r>(&'r self, row: &'r Row, kind_column: Option<usize>, labels: &mut Vec<Cow<'r, str>>) -> Result<()> {
        labels.clear();
        match &self.layout.labels {
            LabelColumns::OneForEachClass(classes) => {
                let ticked = classes.iter().filter(|(column, _)| names::TICKS.contains(row.cell(*column)));
                labels.extend(ticked.map(|(_, class)| class.into()));
            }
            &LabelColumns::Binomial { genus, species } => {
                let [genus, species] = [genus, species].map(|column| row.cell(column));
                let is_whole = is_name(genus) && is_name(species) && !species.starts_with(genus);
                labels.push(if is_whole { format!("{genus} {species}").into() } else { species.into() });
            }
            LabelColumns::One { column, .. } if self.is_literal => labels.extend(row.cells.get(*column).map(Cow::from)),
            LabelColumns::One { column, .. } => {
                let own = unguard(row.cell(*column));
                let kind = kind_column.map(|column| row.cell(column));
                let cell =
                    kind.filter(|kind| !is_name(own) && names::CLASSES_WITHOUT_SPECIES.contains(kind)).unwrap_or(own);
                require!(
                    cell != DITTO,
                    "the label on {} is a ditto mark; write out the class",
                    self.origin.at(row.line)
                );
                match label_studio::class_names_in(cell) {
                    Some(names) => labels.extend(names.into_iter().map(Cow::from)),
                    None => labels.push(cell.into()),
                }
                require!(
                    !labels.iter().any(|label| label.bytes().any(|byte| matches!(byte, b'\n' | b'\r'))),
                    "the label on {} runs over several lines; check its quotes, or put it on one",
                    self.origin.at(row.line)
                );
            }
        }
        labels.retain(|label| !label.is_empty());
        Ok(())
    }

    /// Finds a row's cell in the further column that is named so.
    ///
    /// Predictions do not say which labels were picked, corrected or guessed, so none of them is a fair test of
    /// accuracy. They all count as picked by eye.
    fn extra_cell(&self, name: Option<&str>) -> impl Fn(&Row) -> Option<String> + use<> {
        let column = name.and_then(|name| self.grid.column_named(name));
        let is_picked =
            name == Some(names::CHOSEN_BY) && self.layout.status.is_some_and(|status| status.marks_predictions());
        move |row| match column.map_or("", |column| row.cell(column)) {
            "" => is_picked.then(|| ChosenBy::Review.to_string()),
            cell => Some(cell.into()),
        }
    }
}
