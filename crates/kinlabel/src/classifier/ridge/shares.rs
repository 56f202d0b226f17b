//! Five labels of each class tell the ridge that the classes are equally common, and it then inflates a rare one.
//! Where its own predictions show that a few classes prevail, the scores are shifted towards those.

use kinlabel_kernels::{factor, random};
use ndarray::{Array1, Array2, Axis};

use crate::classifier::baselines;
use crate::data::Supervision;
use crate::data::statistics::concentration;

/// The rows from which the shares are taken.
const SAMPLE: usize = 4096;
const ROUNDS: usize = 3;
/// A class's score gains this much of what its share of the predictions has over its share of the labels.
const SHIFT: f32 = 0.65;
/// The shift is whole from this concentration of the shares. Below it, uneven shares are mostly the ridge's errors.
const WHOLE_FROM: f32 = 0.17;
/// A prior has put its own uneven shares into the scores already, so then the shift begins only here.
const BEGINS_WITH_PRIOR: f32 = 0.2;

/// Leaves the `scores` alone unless every class has a label.
pub fn favour_common_classes(scores: &mut Array2<f32>, Supervision { labels, prior }: &Supervision) {
    let begins_at = if prior.is_some() { BEGINS_WITH_PRIOR } else { 0.0 };
    let sizes: Array1<f32> = labels.members().iter().map(|members| members.len() as f32).collect();
    if sizes.iter().any(|&size| size == 0.0) {
        return;
    }
    let of_labels = &sizes / sizes.sum();
    let sample = scores.select(Axis(0), &random::sample(scores.nrows(), SAMPLE));
    let mut shift = Array1::zeros(sizes.len());
    for _ in 0..ROUNDS {
        let shares = factor::mean_row(baselines::softmax_of_scores(&sample + &shift).view());
        let strength = SHIFT * ((concentration(shares.view()) - begins_at) / WHOLE_FROM).clamp(0.0, 1.0);
        shift = (shares - &of_labels) * strength;
    }
    *scores += &shift;
}
