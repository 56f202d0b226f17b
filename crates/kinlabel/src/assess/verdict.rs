//! Fits the labels, and says how far the result and the labels themselves can be trusted.

use std::sync::Arc;

use itertools::Itertools;
use ndarray::Array2;

use super::confidence::{self, Guess};
use super::cross::{self, HeldOut};
use super::estimate::{self, Estimate};
use super::mean;
use crate::Result;
use crate::data::{ChosenBy, Labels, Sparse, components};
use crate::pipeline::Switch;
use crate::pipeline::learner::Learner;
use crate::pipeline::stages::Stages;
use crate::refine::Refiner;

/// A label is suspect if a slip to a random class, at these odds, explains it better than its item does.
const SLIPS: f32 = 0.15;
const SMALLEST_GROUP: usize = 10;

/// Everything that is concluded about the rows of a collection.
pub struct Verdict {
    pub probabilities: Array2<f32>,
    pub guesses: Vec<Guess>,
    pub confidence: Vec<f32>,
    /// Whether each row is unlike every labelled class.
    pub unfamiliar: Vec<bool>,
    pub estimate: Result<Estimate, String>,
    /// Labelled rows that look wrong, each with its likelier class and the confidence in that, the surest first.
    pub suspects: Vec<(usize, usize, f32)>,
    /// Linked unfamiliar rows: the largest group first, and in each the most central row first.
    pub groups: Vec<Vec<usize>>,
    pub refiner: Arc<Refiner>,
}

pub fn judge(stages: Stages, labels: &Labels, chosen_by: &[Option<ChosenBy>]) -> Result<Verdict> {
    let (Stages { settings, run, .. }, learner) = (stages, Learner::with_evidence(stages)?);
    let refiner = learner.refiner.clone().expect("made with evidence");
    let tests = settings.estimate == Switch::On;
    let validation =
        if tests { cross::validate(&learner, &refiner, labels, settings, run)? } else { Default::default() };
    let fit = learner.fit(labels, settings.seed, run)?;
    let guesses = confidence::guesses(&fit, &refiner.averaging);

    let (fair, audited) = estimate::representative(&validation.cases, chosen_by);
    let calibration = confidence::calibrate(&guesses, labels, &fair, validation.flatters && !audited);
    let unfamiliar = confidence::unfamiliar(&guesses, &refiner.averaging, labels);
    let classes = labels.classes().len() as f32;
    let confidence = |guess: &Guess| calibration.confidence(&guess.signs).max(1.0 / classes);

    let suspect = |case: &HeldOut| {
        let sure = confidence(&case.guess);
        let (as_given, by_slip) = ((1.0 - sure) * case.share_of_rest, SLIPS / (classes - 1.0));
        (case.guess.class != case.label && as_given < by_slip).then_some((case.item, case.guess.class, sure))
    };
    let open = (0..labels.items()).filter(|&row| labels.class(row).is_none()).map(|row| &guesses[row]);
    let estimate = || estimate::estimate(&validation, labels, chosen_by, open, confidence);
    Ok(Verdict {
        confidence: guesses.iter().map(confidence).collect(),
        estimate: if tests { estimate() } else { Err("not asked for; use --estimate on".into()) },
        suspects: validation.cases.iter().filter_map(suspect).sorted_by(|a, b| b.2.total_cmp(&a.2)).collect(),
        groups: groups(&refiner.averaging, &unfamiliar, labels),
        probabilities: fit.probabilities,
        guesses,
        unfamiliar,
        refiner,
    })
}

fn groups(averaging: &Sparse, unfamiliar: &[bool], labels: &Labels) -> Vec<Vec<usize>> {
    // Only rows that lie mostly among their like count, so that stray ones do not chain groups together.
    let among = |row: usize| {
        averaging.row(row).filter(|&(other, _)| unfamiliar[other as usize]).map(|(_, weight)| weight).sum::<f32>()
    };
    let inside = (0..unfamiliar.len()).map(|row| unfamiliar[row] && among(row) >= 0.7).collect_vec();
    let links =
        averaging.entries().filter(|&(a, b, _)| inside[a as usize] && inside[b as usize]).map(|(a, b, _)| (a, b));
    let large = components(unfamiliar.len(), links)
        .into_iter()
        .filter(|group| group.len() >= SMALLEST_GROUP.max(unfamiliar.len() / 2000));
    // Where labels disagree, items are unfamiliar too; but there, labels are as near as anywhere.
    let beside_label =
        |row: usize| f64::from(averaging.columns(row).iter().any(|&other| labels.class(other as usize).is_some()));
    let usual = mean((0..labels.items()).map(beside_label));
    let unreached = large.filter(|group| mean(group.iter().map(|&row| beside_label(row as usize))) < usual / 2.0);
    let central_first = |group: Vec<u32>| {
        let rows = group.into_iter().map(|row| row as usize);
        rows.sorted_by_key(|&row| std::cmp::Reverse(averaging.columns(row).len())).collect_vec()
    };
    unreached.map(central_first).sorted_by_key(|group| std::cmp::Reverse(group.len())).collect()
}
