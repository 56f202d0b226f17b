//! How far each item's label can be trusted, from signs that mean the same in any collection.

use rayon::prelude::*;

use super::calibration::Calibration;
use super::mean;
use crate::data::Sparse;
use crate::kernels::rows;
use crate::pipeline::learner::Fit;

pub const SIGNS: usize = 5;

/// An item's two likeliest classes, and what speaks for the first.
#[derive(Clone, Copy, Debug)]
pub struct Guess {
    pub class: usize,
    pub runner_up: usize,
    /// How like some labelled class the item is: the ridge's largest score.
    pub familiarity: f32,
    /// 1; the neighbours' agreement; the classifier's margin; the ridge's margin for this class; the familiarity.
    pub signs: [f32; SIGNS],
}

pub fn guesses(fit: &Fit, averaging: &Sparse) -> Vec<Guess> {
    let items = (0..fit.probabilities.nrows()).into_par_iter().with_min_len(256);
    let best: Vec<[usize; 2]> = items.clone().map(|item| rows::top_two(rows::row(&fit.probabilities, item))).collect();
    let guess = |item: usize| {
        let ([class, runner_up], row, opinion) = (best[item], rows::row(&fit.probabilities, item), fit.opinions[item]);
        let agreement = averaging.row(item).filter(|&(other, _)| best[other as usize][0] == class).map(|(_, weight)| weight).sum();
        let margin = ((row[class] + 1e-3) / (row[runner_up] + 1e-3)).ln() / 7.0;
        let support = if opinion.class == class { opinion.lead } else { -opinion.lead };
        let familiarity = opinion.score.clamp(0.0, 1.0);
        Guess { class, runner_up, familiarity, signs: [1.0, agreement, margin, support.clamp(-1.0, 1.0), familiarity] }
    };
    items.map(guess).collect()
}

/// The calibration before any label is tested. Where classes blend throughout a collection, every label is less sure.
///
/// docs/method.md says how these weights were fitted and checked.
pub fn prior(guesses: &[Guess]) -> Calibration<SIGNS> {
    let agreement = mean(guesses.iter().map(|guess| f64::from(guess.signs[1]))) as f32;
    Calibration([-4.0 + 2.0 * agreement, 1.5, 1.5, 2.0, 1.0])
}

/// Below this familiarity an item is unlike every labelled class.
pub fn least_familiarity(familiarities: impl Iterator<Item = f32>) -> f32 {
    crate::tune("NOVEL", 0.6) * super::quantile(familiarities.collect(), 0.5)
}
