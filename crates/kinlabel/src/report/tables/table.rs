//! A table of accuracies. Its JSON is what `assets/evaluation.js` reads.

use itertools::Itertools;
use serde::Serialize;

use crate::data::statistics::mean;
use crate::evaluate::Score;

#[derive(Serialize)]
pub struct Table {
    pub title: String,
    /// A heading for each of a row's names, and then one for each of its cells.
    pub header: Vec<String>,
    pub rows: Vec<Row>,
}

#[derive(Serialize)]
pub struct Row {
    /// The values of the options that the row stands for.
    pub names: Vec<String>,
    /// `None` where nothing was evaluated.
    pub cells: Vec<Option<Cell>>,
}

/// An accuracy and its standard deviation, in percent.
#[derive(Clone, Copy, Serialize)]
pub struct Cell {
    pub accuracy: f64,
    pub std: f64,
    /// Whether it is printed in bold.
    pub best: bool,
}

impl Table {
    /// The header and then each row, with the text passed through `escape` and the cells through `show`.
    pub fn lines(&self, escape: fn(&str) -> String, show: fn(Cell) -> String) -> Vec<Vec<String>> {
        let mut lines = vec![self.header.iter().map(|heading| escape(heading)).collect()];
        for row in &self.rows {
            let names = row.names.iter().map(|name| escape(name));
            let cells = row.cells.iter().map(|cell| cell.map_or("-".into(), show));
            lines.push(names.chain(cells).collect());
        }
        lines
    }
}

impl Cell {
    pub fn of(score: &Score) -> Self {
        Self { accuracy: score.accuracy, std: score.std, best: false }
    }

    /// The mean accuracy and the mean deviation of the `cells`, if there are any.
    pub fn mean(cells: impl IntoIterator<Item = Self>) -> Option<Self> {
        let cells = cells.into_iter().collect_vec();
        if cells.is_empty() {
            return None;
        }
        Some(Self {
            accuracy: mean(cells.iter().map(|cell| cell.accuracy)),
            std: mean(cells.iter().map(|cell| cell.std)),
            best: false,
        })
    }
}

/// Marks the cells with the highest accuracy, to the two decimals that are printed. A lone cell is not marked.
pub fn mark_best<'a>(cells: impl IntoIterator<Item = &'a mut Option<Cell>>) {
    let cells = cells.into_iter().flatten().collect_vec();
    if cells.len() < 2 {
        return;
    }
    for cell in cells.into_iter().max_set_by_key(|cell| (100.0 * cell.accuracy).round() as i64) {
        cell.best = true;
    }
}

/// Marks the best cells in each column of the `rows`.
pub fn mark_best_of_columns(rows: &mut [Row]) {
    let columns = rows.first().map_or(0, |row| row.cells.len());
    for column in 0..columns {
        mark_best(rows.iter_mut().map(|row| &mut row.cells[column]));
    }
}
