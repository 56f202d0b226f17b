//! What a job found, in short: `summary.json`, and the same for a person.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::cache::Key;
use crate::confidence::{ClassEstimate, Estimate};
use crate::data::{Predictions, Status};
use crate::error::first_few;
use crate::formats::bytes;
use crate::understood::counted;
use crate::{Result, Run, Understood};

const VERSION: u32 = 1;
/// Weak classes, and suspect labels, that the closing summary names.
const SHOWN: usize = 5;
/// Seconds are written with four decimals.
const STEPS_PER_SECOND: f64 = 1e4;

/// Counts, the accuracy estimate, doubts, notices and times. Its `Display` is the closing summary.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Summary {
    /// The version of this format.
    pub version: u32,
    /// How each file or folder was read.
    pub inputs: Vec<Understood>,
    /// The number of items, and of those with each status.
    pub counts: Counts,
    /// The same for each class.
    pub classes: BTreeMap<String, Counts>,
    /// Files and folders beside the images that are not images.
    pub passed_over: usize,
    /// The accuracy of the predictions, if it can be estimated.
    pub estimate: Option<Estimate>,
    /// Otherwise, why not.
    pub no_estimate: Option<String>,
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
}

/// Items that are like each other and unlike every labelled class.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Group {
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

    /// Takes the inputs, notices and times of the run so far.
    pub(crate) fn take_log(&mut self, run: &Run) {
        self.inputs = run.inputs();
        self.notices = run.notices();
        let rounded = |seconds: f64| (seconds * STEPS_PER_SECOND).round() / STEPS_PER_SECOND;
        self.seconds = run.seconds().into_iter().map(|(stage, seconds)| (stage.into(), rounded(seconds))).collect();
    }

    /// The text of `summary.json`.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("plain data") + "\n"
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Counts { items, given, predicted, unsure, skipped } = self.counts;
        let counts = [(given, "given"), (predicted, "predicted"), (unsure, "unsure"), (skipped, "skipped")];
        let counts =
            counts.iter().filter(|(count, _)| *count > 0).map(|(count, status)| format!("{count} {status}")).join(", ");
        writeln!(out, "{} in {} classes: {counts}", counted(items, "item"), self.classes.len())?;
        if let Some(estimate) = &self.estimate {
            write_estimate(estimate, out)?;
        }
        if let Some(reason) = &self.no_estimate {
            writeln!(out, "No accuracy estimate: {reason}")?;
        }
        if !self.suspects.is_empty() {
            writeln!(out, "Given labels that look wrong: {}", self.suspects.len())?;
            for Suspect { id, label, likelier, .. } in self.suspects.iter().take(SHOWN) {
                writeln!(out, "  {id} is labelled {label}, but looks like {likelier}")?;
            }
        }
        if !self.groups.is_empty() {
            let groups =
                first_few(self.groups.iter().map(|group| format!("{} items like {}", group.size, group.examples[0])));
            writeln!(out, "Groups that no label reaches: {groups}")?;
        }
        Ok(())
    }
}

fn write_estimate(estimate: &Estimate, out: &mut fmt::Formatter<'_>) -> fmt::Result {
    let accuracy = 100.0 * estimate.accuracy;
    let [low, high] = estimate.interval.map(|end| 100.0 * end);
    let labels = if estimate.audited { "random labels" } else { "labels" };
    writeln!(
        out,
        "Estimated accuracy: {accuracy:.1}% (95% interval {low:.1}% to {high:.1}%), from {} {labels} held out in turn",
        estimate.tested
    )?;
    let with_mistakes = estimate.classes.iter().filter(|class| class.recall < 1.0);
    let weakest = with_mistakes.sorted_by(|a, b| a.recall.total_cmp(&b.recall)).take(SHOWN);
    let describe = |ClassEstimate { label, tested, recall, .. }: &ClassEstimate| {
        format!("{label} ({:.0} of {tested} right)", recall * *tested as f64)
    };
    match weakest.map(describe).join(", ") {
        weakest if weakest.is_empty() => Ok(()),
        weakest => writeln!(out, "Weakest classes: {weakest}"),
    }
}
