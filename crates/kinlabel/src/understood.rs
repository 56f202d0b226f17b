//! What a run understood of an input. It says so before any long work, so that a misreading shows at once.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use itertools::Itertools;
use serde::Serialize;

/// The largest classes, which are named when an input is described to a person.
const CLASSES_SHOWN: usize = 20;

/// How one file or folder was read. Its `Display` says so in a few lines.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Understood {
    /// What it holds, such as `images`, `features`, `labels` or `items`.
    pub content: &'static str,
    /// Its path, as it was given.
    pub source: String,
    /// How many items it speaks of or, for a list of classes, how many classes.
    pub items: usize,
    /// The sheets of a workbook that were read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sheets: Vec<String>,
    /// The columns or arrays that were read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<ColumnUse>,
    /// The number of labels of each class.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub classes: BTreeMap<String, usize>,
    /// What was left out, each in a phrase such as "3 rows whose ids match no item".
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub passed_over: Vec<String>,
}

/// What some columns were taken for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ColumnUse {
    /// Such as `ids`, `labels` or `features`.
    pub role: &'static str,
    /// Which they are, such as `column "species"`.
    pub from: String,
}

impl Understood {
    pub(crate) fn new(content: &'static str, source: &Path, items: usize) -> Self {
        Self { content, source: source.display().to_string(), items, ..Self::default() }
    }

    /// Records where the values of one `role` came from, unless that is recorded already.
    pub(crate) fn took(&mut self, role: &'static str, from: impl Into<String>) {
        let column = ColumnUse { role, from: from.into() };
        if !self.columns.contains(&column) {
            self.columns.push(column);
        }
    }
}

impl fmt::Display for Understood {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = if self.content == "classes" { self.items.to_string() } else { counted(self.items, "item") };
        write!(out, "{}: {count} from {}", self.content, self.source)?;
        if !self.sheets.is_empty() {
            write!(out, "\n  sheets: {}", self.sheets.iter().map(|sheet| format!("{sheet:?}")).join(", "))?;
        }
        for ColumnUse { role, from } in &self.columns {
            write!(out, "\n  {role}: {from}")?;
        }
        if !self.classes.is_empty() {
            let largest = self.classes.iter().sorted_by_key(|&(_, count)| Reverse(count)).take(CLASSES_SHOWN);
            write!(out, "\n  classes: {}", largest.map(|(class, count)| format!("{class:?} {count}")).join(", "))?;
            if self.classes.len() > CLASSES_SHOWN {
                write!(out, " and {} more", self.classes.len() - CLASSES_SHOWN)?;
            }
        }
        for phrase in &self.passed_over {
            write!(out, "\n  passed over: {phrase}")?;
        }
        Ok(())
    }
}

/// A count with its noun, which must form its plural with an s: "1 row", "2 rows".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    if count == 1 { format!("1 {noun}") } else { format!("{count} {noun}s") }
}
