//! How far each item's label can be trusted, from signs that mean the same in any collection.

use rayon::prelude::*;

use super::calibration::{Calibration, Case};
use super::cross::HeldOut;
use super::{mean, quantile};
use crate::data::{Labels, Sparse};
use crate::pipeline::learner::Fit;
use kinlabel_kernels::rows;

pub const SIGNS: usize = 4;
const PRIOR_PRECISION: f32 = 3.0;
/// As a share of the median familiarity.
const UNFAMILIAR_BELOW: f32 = 0.75;

/// An item's two likeliest classes, and what speaks for the first.
#[derive(Clone, Copy, Debug)]
pub struct Guess {
    pub class: usize,
    pub runner_up: usize,
    /// How like some labelled class the item is: the ridge's largest score.
    pub familiarity: f32,
    /// 1; the neighbours' agreement; the ridge's margin for this class; the familiarity.
    pub signs: [f32; SIGNS],
}

pub fn guesses(fit: &Fit, averaging: &Sparse) -> Vec<Guess> {
    let items = (0..fit.probabilities.nrows()).into_par_iter().with_min_len(256);
    let best: Vec<[usize; 2]> = items.clone().map(|item| rows::top_two(rows::row(&fit.probabilities, item))).collect();
    let guess = |item: usize| {
        let ([class, runner_up], opinion) = (best[item], fit.opinions[item]);
        let agreement =
            averaging.row(item).filter(|&(other, _)| best[other as usize][0] == class).map(|(_, weight)| weight).sum();
        let support = if opinion.class == class { opinion.lead } else { -opinion.lead };
        let familiarity = opinion.score.clamp(0.0, 1.0);
        Guess { class, runner_up, familiarity, signs: [1.0, agreement, support.clamp(-1.0, 1.0), familiarity] }
    };
    items.map(guess).collect()
}

/// Starts from weights that were fitted once (docs/method.md), and corrects them by the labels that were held out.
/// A test that `flatters` may only lower the confidence.
pub fn calibrate(guesses: &[Guess], labels: &Labels, held_out: &[&HeldOut], flatters: bool) -> Calibration<SIGNS> {
    // Where classes blend throughout a collection, or around its labels, every label is less sure.
    let agreement = |guess: &Guess| f64::from(guess.signs[1]);
    let (overall, at_labels) =
        (mean(guesses.iter().map(agreement)), mean(labels.labelled().map(|(item, _)| agreement(&guesses[item]))));
    let prior = Calibration([(-7.8 + 3.9 * overall + 2.15 * at_labels) as f32, 2.0, 1.6, 2.9]);
    // A class of few labels is much weaker without one of them, so its test says little of the final fit.
    let weights: Vec<f32> = labels.members().iter().map(|members| (1.0 - 1.0 / members.len() as f32).powi(8)).collect();
    let case = |case: &&HeldOut| Case {
        signs: case.guess.signs,
        right: f32::from(case.guess.class == case.label),
        weight: weights[case.label],
    };
    let updated = prior.updated(&held_out.iter().map(case).collect::<Vec<_>>(), PRIOR_PRECISION);
    let level = |by: Calibration<SIGNS>| mean(guesses.iter().map(|guess| f64::from(by.confidence(&guess.signs))));
    if flatters && level(updated) > level(prior) { prior } else { updated }
}

/// Whether each unlabelled item is unlike every labelled class.
pub fn unfamiliar(guesses: &[Guess], averaging: &Sparse, labels: &Labels) -> Vec<bool> {
    // A class without labels lies among its own kind, while a stray member of a known class does not.
    let around = |item: usize| {
        let (sum, weights) = averaging.row(item).fold((0.0, 0.0), |(sum, weights), (other, weight)| {
            (
                sum + weight
                    * if labels.class(other as usize).is_some() { 1.0 } else { guesses[other as usize].familiarity },
                weights + weight,
            )
        });
        (guesses[item].familiarity + sum) / (1.0 + weights)
    };
    let all: Vec<Option<f32>> =
        (0..guesses.len()).map(|item| labels.class(item).is_none().then(|| around(item))).collect();
    let least = UNFAMILIAR_BELOW * quantile(all.iter().flatten().copied().collect(), 0.5);
    all.into_iter().map(|familiarity| familiarity.is_some_and(|familiarity| familiarity < least)).collect()
}
