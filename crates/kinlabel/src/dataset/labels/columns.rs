//! Finds the id column and the label column of a labels table.

use std::cmp::Reverse;

use itertools::Itertools;

use super::header::{self, Start, matches_an_item};
use super::matching::Matcher;
use crate::Result;
use crate::dataset::names::{self, CHOSEN_BY};
use crate::error::{LabelError, invalid};
use crate::formats::table::Row;

/// The most rows, spread over the table, from which the id column is judged.
const SAMPLE_ROWS: usize = 200;

/// Where the labels lie in a table.
#[derive(Clone, Copy)]
pub struct Layout {
    /// An index into the table's rows.
    pub header: Option<usize>,
    /// Likewise.
    pub first_data: usize,
    /// The column of ids, from 0.
    pub id: usize,
    /// The column of labels, from 0.
    pub label: usize,
}

impl Layout {
    /// `id` and `label` are the user's own choice of columns, by name or by number from 1.
    ///
    /// # Errors
    /// A [`LabelError`] if the two columns cannot be found; another error if a row is wider than the header.
    pub fn find(rows: &[Row], matcher: &Matcher, id: Option<&str>, label: Option<&str>) -> Result<Self> {
        let chosen = [id, label].into_iter().flatten().collect_vec();
        let Start { header, first_data } = header::find(rows, matcher, &chosen);
        let columns = Columns::new(header.map(|header| &rows[header]), &rows[first_data..], matcher);
        if columns.used.len() < 2 {
            return Err(LabelError::OneColumn.into());
        }

        let chosen_label = label.map(|name| columns.chosen(name)).transpose()?;
        let id = match id {
            Some(name) => columns.chosen(name)?,
            None => columns.guess_id(chosen_label).ok_or_else(|| columns.unclear("ids"))?,
        };
        let label = chosen_label.or_else(|| columns.guess_label(id)).ok_or_else(|| columns.unclear("labels"))?;
        if id == label {
            return Err(LabelError::SameColumn { column: id + 1 }.into());
        }
        columns.check_widths()?;
        Ok(Self { header, first_data, id, label })
    }

    /// The column with this heading, in the `rows` that this layout was found in.
    pub fn column_named(&self, rows: &[Row], name: &str) -> Option<usize> {
        names::find_column(&rows[self.header?], name)
    }

    /// Whether `row` repeats the header of `rows`, as in files that were joined end to end.
    pub fn repeats_header(&self, rows: &[Row], row: &Row) -> bool {
        let Some(header) = self.header else { return false };
        [self.id, self.label].into_iter().all(|column| rows[header].cell(column) == row.cell(column))
    }
}

/// The columns of a table whose header is known.
struct Columns<'a> {
    header: Option<&'a Row>,
    data: &'a [Row],
    matcher: &'a Matcher<'a>,
    width: usize,
    /// The columns that have a heading or a cell.
    used: Vec<usize>,
}

/// How much a column looks like the ids. The fields are compared in turn, so the first counts most.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct IdScore {
    is_named_and_matches: bool,
    /// A running number can match numbered files by chance, so text that matches comes before a name alone.
    matches_as_text: bool,
    is_named: bool,
    distinct_matches: usize,
}

impl<'a> Columns<'a> {
    fn new(header: Option<&'a Row>, data: &'a [Row], matcher: &'a Matcher<'a>) -> Self {
        let rows = || header.into_iter().chain(data);
        let width = rows().map(Row::width).max().unwrap_or(0);
        let used = (0..width).filter(|&column| rows().any(|row| !row.cell(column).is_empty())).collect();
        Self { header, data, matcher, width, used }
    }

    fn heading(&self, column: usize) -> &str {
        self.header.map_or("", |header| header.cell(column))
    }

    fn sample(&self) -> impl Iterator<Item = &Row> {
        self.data.iter().step_by(self.data.len() / SAMPLE_ROWS + 1)
    }

    /// The column that the user means: by its exact heading, by a heading like it, or by its number from 1.
    fn chosen(&self, name: &str) -> Result<usize, LabelError> {
        let exact = (0..self.width).find(|&column| self.heading(column) == name.trim());
        let similar = self.header.and_then(|header| names::find_column(header, name));
        let number = name.parse::<usize>().ok().filter(|number| (1..=self.width).contains(number));
        let found = exact.or(similar).or(number.map(|number| number - 1));
        found.ok_or_else(|| LabelError::MissingColumn { name: name.into(), columns: self.describe() })
    }

    /// The column that looks most like the ids, unless another does equally and names other items.
    fn guess_id(&self, label: Option<usize>) -> Option<usize> {
        let holds_labels = |column: usize| Some(column) == label || names::LABELS.contains(self.heading(column));
        let candidates = self.used.iter().copied().filter(|&column| !holds_labels(column));
        let best = candidates.max_set_by_key(|&column| self.id_score(column));
        // Without a header, two columns are the id and then the label.
        let is_bare_pair = self.header.is_none() && self.used.len() == 2;
        if !is_bare_pair && !self.name_the_same_items(&best) {
            return None;
        }
        best.into_iter().max_by_key(|&column| (self.unambiguous_matches(column), Reverse(column)))
    }

    fn id_score(&self, column: usize) -> IdScore {
        let cells = self.sample().map(|row| row.cell(column));
        let matches = cells.filter(|cell| matches_an_item(cell, self.matcher)).unique().collect_vec();
        let is_named = names::IDS.contains(self.heading(column));
        IdScore {
            is_named_and_matches: is_named && !matches.is_empty(),
            matches_as_text: matches.iter().any(|cell| cell.parse::<f64>().is_err()),
            is_named,
            distinct_matches: matches.len(),
        }
    }

    /// Whether, in each row of the sample, those of the `columns` that name one item name the same.
    fn name_the_same_items(&self, columns: &[usize]) -> bool {
        let item = |row: &Row, column: usize| self.matcher.item(row.cell(column)).ok();
        self.sample().all(|row| columns.iter().filter_map(|&column| item(row, column)).all_equal())
    }

    fn unambiguous_matches(&self, column: usize) -> usize {
        self.sample().filter(|row| self.matcher.item(row.cell(column)).is_ok()).count()
    }

    /// The only column that is named as labels are, or else the only other column.
    fn guess_label(&self, id: usize) -> Option<usize> {
        let is_candidate = |&column: &usize| column != id && self.heading(column) != CHOSEN_BY;
        let candidates = self.used.iter().copied().filter(is_candidate).collect_vec();
        let named = candidates.iter().copied().filter(|&column| names::LABELS.contains(self.heading(column)));
        match (&named.collect_vec()[..], &candidates[..]) {
            (&[only], _) | (_, &[only]) => Some(only),
            _ => None,
        }
    }

    /// Refuses a row that is wider than the header, since an unquoted delimiter would cut a label short in silence.
    fn check_widths(&self) -> Result<()> {
        let Some(header) = self.header else { return Ok(()) };
        match self.data.iter().find(|row| row.width() > header.cells.len()) {
            None => Ok(()),
            Some(row) => Err(invalid!(
                "line {} has {} cells but the header has {}; put quotes around a cell that holds the delimiter",
                row.line,
                row.width(),
                header.cells.len()
            )),
        }
    }

    fn unclear(&self, content: &'static str) -> LabelError {
        LabelError::UnclearColumn { content, columns: self.describe() }
    }

    /// Each column's number from 1, with its heading or else its first cell.
    fn describe(&self) -> Vec<(usize, String)> {
        let first_row = self.header.or(self.data.first());
        let first_cell = |column: usize| first_row.map_or("", |row| row.cell(column));
        self.used.iter().map(|&column| (column + 1, first_cell(column).into())).collect()
    }
}
