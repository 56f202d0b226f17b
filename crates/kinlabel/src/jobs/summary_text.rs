//! The closing summary, for a person.

use std::fmt;

use itertools::Itertools;

use super::summary::{Counts, Summary};
use crate::confidence::{ClassEstimate, Estimate, NewSite, TableAccuracy};
use crate::error::first_few;
use crate::understood::counted;

/// Weak classes, and suspect labels, that it names.
const SHOWN: usize = 5;

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_headline(out)?;
        if let Some(table) = &self.table {
            self.write_table(table, out)?;
        }
        if !self.groups.is_empty() {
            let groups = self.groups.iter().map(|group| format!("{} items like {}", group.size, group.examples[0]));
            writeln!(out, "Groups that no label reaches: {}", first_few(groups))?;
        }
        if let Some(estimate) = &self.estimate {
            write_estimate(estimate, out)?;
        }
        if let Some(reason) = &self.no_estimate {
            writeln!(out, "No accuracy estimate from the labels: {reason}")?;
        }
        if let Some(NewSite { accuracy, interval, tested, groups }) = self.new_site {
            let accuracy = with_interval(accuracy, interval);
            writeln!(
                out,
                "In groups without labels, such as new sites: {accuracy}, from {tested} labels in {groups} groups"
            )?;
        }
        if let Some(reason) = &self.no_new_site {
            writeln!(out, "No estimate for groups without labels: {reason}")?;
        }
        if !self.suspects.is_empty() {
            writeln!(out, "Given labels that look wrong: {}", self.suspects.len())?;
            for suspect in self.suspects.iter().take(SHOWN) {
                writeln!(out, "  {} is labelled {}, but {}", suspect.id, suspect.label, suspect.reason())?;
            }
        }
        Ok(())
    }
}

impl Summary {
    fn write_headline(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Counts { items, given, predicted, unsure, skipped } = self.counts;
        let counts = [(given, "given"), (predicted, "predicted"), (unsure, "unsure"), (skipped, "skipped")];
        let counts =
            counts.iter().filter(|(count, _)| *count > 0).map(|(count, status)| format!("{count} {status}")).join(", ");
        write!(out, "{} in {} classes: {counts}", counted(items, "item"), self.classes.len())?;
        if !self.groups.is_empty() {
            let grouped: usize = self.groups.iter().map(|group| group.size).sum();
            write!(out, "; {grouped} lie in {} that no label reaches", counted(self.groups.len(), "group"))?;
        }
        writeln!(out)
    }

    fn write_table(&self, table: &TableAccuracy, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let accuracy = with_interval(table.accuracy, table.interval);
        writeln!(
            out,
            "Accuracy of the whole table: {accuracy}, with about {} left",
            counted(table.errors_left, "error")
        )?;
        // Single precision hides the rounding of the division by 100.
        let target = (100.0 * table.target) as f32;
        let to_check = counted(table.to_check, "item");
        let is_confirmed = self.estimate.is_some() || table.interval[0] >= table.target;
        // Only `predict` has neither an estimate nor a reason, and `suggest` cannot use its model.
        let is_from_model = self.estimate.is_none() && self.no_estimate.is_none();
        match table.to_check {
            0 if is_confirmed => writeln!(out, "That meets the target of {target}%"),
            0 => writeln!(out, "That would meet the target of {target}%, but no test of labels confirms it"),
            _ if is_from_model => {
                writeln!(out, "To reach {target}%, check about {to_check}, the least confident first")
            }
            _ => writeln!(
                out,
                "To reach {target}%, check about {to_check}; `suggest` lists them with its option `check`"
            ),
        }
    }
}

fn with_interval(accuracy: f64, interval: [f64; 2]) -> String {
    let [low, high] = interval.map(|end| 100.0 * end);
    format!("{:.1}% (95% interval {low:.1}% to {high:.1}%)", 100.0 * accuracy)
}

fn write_estimate(estimate: &Estimate, out: &mut fmt::Formatter<'_>) -> fmt::Result {
    let accuracy = with_interval(estimate.accuracy, estimate.interval);
    writeln!(
        out,
        "Estimated accuracy of the predictions alone: {accuracy}, from {} labels held out in turn",
        estimate.tested
    )?;
    if !estimate.untested.is_empty() {
        writeln!(out, "Classes whose labels are too few or too alike to test: {}", first_few(&estimate.untested))?;
    }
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
