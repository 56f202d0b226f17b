//! What a job found, in short: `summary.json`.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::cache::Key;
use crate::confidence::{Estimate, NewSite, TableAccuracy, Uncertainty};
use crate::data::{ClassCount, Predictions, Status};
use crate::formats::bytes;
use crate::{Result, Run, Understood};

const VERSION: u32 = 1;
/// Seconds are written with four decimals.
const STEPS_PER_SECOND: f64 = 1e4;

/// Counts, the accuracy estimate, doubts, notices and times. Its `Display` is the closing summary.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Summary {
    /// The version of this format.
    pub version: u32,
    /// How right the whole table is. There is none if guesses were taken as labels, or in a review that has too few.
    pub table: Option<TableAccuracy>,
    /// How each file or folder was read.
    pub inputs: Vec<Understood>,
    /// The number of items, and of those with each status.
    pub counts: Counts,
    /// The same for each class.
    pub classes: BTreeMap<String, Counts>,
    /// The lines of `counts.csv`, which `summary.json` does not repeat.
    #[serde(skip)]
    pub class_counts: Vec<ClassCount>,
    /// Files and folders beside the images that are not images.
    pub passed_over: usize,
    /// The accuracy of the predictions, if it can be estimated.
    pub estimate: Option<Estimate>,
    /// Otherwise, why not.
    pub no_estimate: Option<String>,
    /// The accuracy to expect in a group without labels, if the items have groups and it can be estimated.
    pub new_site: Option<NewSite>,
    /// If they have groups and it cannot, why not.
    pub no_new_site: Option<String>,
    /// The number of items that are unlike every labelled class.
    pub unfamiliar: usize,
    /// Given labels that look wrong, the surest first.
    pub suspects: Vec<Suspect>,
    /// Groups of items that no label reaches, the largest first.
    pub groups: Vec<Group>,
    /// Every notice of the run.
    pub notices: Vec<String>,
    /// Seconds spent on each stage that ran.
    pub seconds: BTreeMap<String, f64>,
    /// Only in a summary that was written beside its predictions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) origin: Option<Origin>,
}

/// What wrote a table of predictions. A file's time cannot show an edit: it is coarse, and copying resets it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Origin {
    pub command: String,
    blake3: String,
}

impl Origin {
    pub fn of(command: &str, table: &Path) -> Result<Self> {
        Ok(Self { command: command.into(), blake3: Key::of_many_bytes(&bytes::read(table)?).hex() })
    }

    pub fn recorded_in(summary: &Path) -> Option<Self> {
        let mut summary: serde_json::Value = serde_json::from_slice(&bytes::read(summary).ok()?).ok()?;
        serde_json::from_value(summary.get_mut("origin")?.take()).ok()
    }
}

/// A number of items, by status.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[allow(missing_docs, reason = "each counts the status of its name")]
pub struct Counts {
    pub items: usize,
    pub given: usize,
    pub predicted: usize,
    pub unsure: usize,
    pub skipped: usize,
}

/// A given label that looks wrong.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Suspect {
    /// The item.
    pub id: String,
    /// The label that it was given.
    pub label: String,
    /// The class that it gets without that label.
    pub likelier: String,
    /// The confidence in that class.
    pub confidence: f32,
    /// An identical item that has that class as its label, if this is the reason.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub copy: Option<String>,
}

impl Suspect {
    pub(super) fn reason(&self) -> String {
        match &self.copy {
            Some(copy) => format!("is identical to {copy}, which is labelled {}", self.likelier),
            None => format!("looks like {}", self.likelier),
        }
    }
}

/// Items that are like each other and unlike every labelled class.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Group {
    /// What they have in the column `unlabelled_group` of the predictions.
    pub number: usize,
    /// How many there are.
    pub size: usize,
    /// The ids of the most central few.
    pub examples: Vec<String>,
}

impl Counts {
    fn add(&mut self, status: Status) {
        self.items += 1;
        match status {
            Status::Given => self.given += 1,
            Status::Predicted => self.predicted += 1,
            Status::Unsure => self.unsure += 1,
            Status::Skipped => self.skipped += 1,
        }
    }
}

impl Summary {
    pub(crate) fn new(predictions: &Predictions, passed_over: usize) -> Self {
        let mut counts = Counts::default();
        let mut classes = vec![Counts::default(); predictions.classes.len()];
        for item in &predictions.items {
            counts.add(item.status);
            if let Some(class) = item.label {
                classes[class].add(item.status);
            }
        }
        Self {
            version: VERSION,
            counts,
            classes: predictions.classes.iter().cloned().zip(classes).collect(),
            passed_over,
            ..Self::default()
        }
    }

    /// `target` is in percent.
    pub(crate) fn take_accuracy(&mut self, predictions: &Predictions, uncertainty: &Uncertainty, target: f64) {
        self.table = Some(TableAccuracy::new(predictions, uncertainty, target));
        self.unfamiliar =
            predictions.row_of.iter().flatten().filter(|&&row| uncertainty.is_unfamiliar(row as usize)).count();
    }

    /// Takes the inputs, notices and times of the run so far.
    pub(crate) fn take_log(&mut self, run: &Run) {
        self.inputs = run.inputs();
        self.notices = run.notices();
        let rounded = |seconds: f64| (seconds * STEPS_PER_SECOND).round() / STEPS_PER_SECOND;
        self.seconds = run.seconds().into_iter().map(|(stage, seconds)| (stage.into(), rounded(seconds))).collect();
    }

    /// The lines of `counts.csv`, as a JSON list.
    pub fn class_counts_json(&self) -> String {
        serde_json::to_string(&self.class_counts).expect("plain data")
    }

    /// The text of `summary.json`.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("plain data") + "\n"
    }
}
