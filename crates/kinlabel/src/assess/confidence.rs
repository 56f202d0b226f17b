//! How far each item's label can be trusted, from signs that mean the same in any collection.

use rayon::prelude::*;

use super::calibration::Calibration;
use super::{mean, quantile};
use crate::data::{Labels, Sparse};
use crate::kernels::rows;
use crate::pipeline::learner::Fit;

pub const SIGNS: usize = 4;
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

/// The calibration before any label is tested. Where classes blend throughout a collection, every label is less sure.
///
/// docs/method.md says how these weights were fitted and checked.
pub fn prior(guesses: &[Guess]) -> Calibration<SIGNS> {
    let agreement = mean(guesses.iter().map(|guess| f64::from(guess.signs[1]))) as f32;
    Calibration([-4.8 + 3.0 * agreement, 1.5, 3.0, 2.0])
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
