//! Kernel ridge regression on one-hot labels Y, around a prior mean M:
//!
//! `scores = M + K (K_LL + lambda I)^-1 (Y - M_L)`
//!
//! K is the kernel from every row to the labelled rows L. Without a prior, M is 0.

use itertools::Itertools;
use kinlabel_kernels::dense::{self, Packed};
use kinlabel_kernels::{factor, rows};
use ndarray::{Array2, Axis};
use rayon::prelude::*;

use super::kernel::{Inputs, Kernel};
use super::params::RidgeParams;
use crate::data::{Labels, Prior, Supervision};
use crate::{Result, memory};

/// However few the centres, each class has this many if it has the labels.
const CENTRES_PER_CLASS: usize = 2;
/// The matrices of the solution, some in `f64`, for each pair of centres.
const BYTES_PER_PAIR: usize = 32;
/// Keeps the kernel among the centres invertible in Nystrom's method.
const NYSTROM_JITTER: f32 = 1e-3;
/// Labelled rows whose kernel is held at a time in Nystrom's method.
const NYSTROM_BATCH: usize = 4096;
/// Keeps a leverage near 1 from dividing by zero.
const LEAST_RESIDUAL: f32 = 1e-4;

/// The graph's weight is halved when this fraction of the rows has a label, or each class has this many labels.
const GRAPH_HALVED_AT_FRACTION: f32 = 0.1;
const GRAPH_HALVED_AT_LABELS: f32 = 40.0;

/// A row's best class by the ridge's scores.
#[derive(Clone, Copy, Debug)]
pub struct Margin {
    pub class: usize,
    pub score: f32,
    /// How far that score lies above the next.
    pub margin: f32,
}

struct Solution {
    /// A row for each centre, and a column for each class.
    weights: Array2<f32>,
    /// For each labelled row, the weight h of its own target in its own scores.
    leverages: Vec<f32>,
}

/// The weight of the graph in the kernel, from 0 to 1. The graph bridges the gaps between few labels, but with many it
/// only blurs what they say.
pub fn graph_weight(labels: &Labels) -> f32 {
    let count = labels.labelled().count() as f32;
    let by_fraction = count / labels.items() as f32 / GRAPH_HALVED_AT_FRACTION;
    let by_class = count / labels.classes().len() as f32 / GRAPH_HALVED_AT_LABELS;
    1.0 / (1.0 + by_fraction.powi(2) + by_class.powi(2))
}

/// A score for each row and class, about 1 for the row's class and 0 for the others.
///
/// A labelled row has the scores that it would get without its own label.
pub fn scores(
    inputs: &Inputs,
    supervision: &Supervision,
    graph_weight: f32,
    params: &RidgeParams,
) -> Result<Array2<f32>> {
    let labels = &supervision.labels;
    let labelled = labels.labelled().map(|(row, _)| row).collect_vec();
    if let (Some(prior), []) = (&supervision.prior, &labelled[..]) {
        return Ok(&prior.probabilities() * Prior::WEIGHT);
    }
    let centres = choose_centres(labels, params.centres);
    memory::require_room("the ridge", BYTES_PER_PAIR * centres.len().pow(2))?;

    let at_centres = inputs.select(&centres)?;
    let kernel = Kernel::new(&at_centres, graph_weight);
    let among_centres = kernel.matrix(&at_centres);
    let solution = if centres.len() == labelled.len() {
        solve_exactly(&among_centres, &targets(supervision, &labelled), params.penalty)
    } else {
        let targets = |rows: &[usize]| targets(supervision, rows);
        solve_by_nystrom(&among_centres, &kernel, inputs, &labelled, targets, params.penalty)?
    };

    let weights = Packed::new(solution.weights.view());
    let mut scores = Array2::zeros((labels.items(), labels.classes().len()));
    kernel.for_bands(inputs, &mut scores, |kernel, out| weights.multiply(kernel, out, false));
    // Leaving one out turns the fit f to a target t into (f - h t) / (1 - h).
    for (&row, leverage) in labelled.iter().zip(solution.leverages) {
        let mut fit = scores.row_mut(row);
        fit.scaled_add(-leverage, &targets(supervision, &[row]).row(0));
        fit /= (1.0 - leverage).max(LEAST_RESIDUAL);
    }
    if let Some(prior) = &supervision.prior {
        scores.scaled_add(Prior::WEIGHT, &prior.probabilities());
    }
    Ok(scores)
}

/// The weights that take the kernel to the `centres` closest to the `targets` of these `rows`, which have a column for
/// each class. The weights have a row for each centre.
pub fn regress(
    centres: &Inputs,
    inputs: &Inputs,
    rows: &[usize],
    targets: &Array2<f32>,
    params: &RidgeParams,
) -> Result<Array2<f32>> {
    let kernel = Kernel::new(centres, 1.0);
    let targets = |rows: &[usize]| targets.select(Axis(0), rows);
    Ok(solve_by_nystrom(&kernel.matrix(centres), &kernel, inputs, rows, targets, params.penalty)?.weights)
}

/// The best class of each row of `scores`.
pub fn margins(scores: &Array2<f32>) -> Vec<Margin> {
    const ROWS_PER_TASK: usize = 256;
    let margin = |row: &[f32]| {
        let [class, next] = if row.len() > 1 { rows::top_two(row) } else { [0, 0] };
        Margin { class, score: row[class], margin: row[class] - row[next] }
    };
    let rows = scores.as_slice().expect("standard layout").par_chunks(scores.ncols());
    rows.with_min_len(ROWS_PER_TASK).map(margin).collect()
}

/// At most about `most` labelled rows, in order. The classes take turns, so that each has centres of its own.
pub fn choose_centres(labels: &Labels, most: usize) -> Vec<usize> {
    let members = labels.members();
    let by_turn = members.iter().flat_map(|members| members.iter().enumerate()).sorted();
    by_turn.take(most.max(CENTRES_PER_CLASS * members.len())).map(|(_, &row)| row).sorted().collect()
}

/// `Y - M` for these labelled rows.
fn targets(supervision: &Supervision, rows: &[usize]) -> Array2<f32> {
    let Supervision { labels, prior } = supervision;
    let one_hot = |(at, class): (usize, usize)| f32::from(labels.class(rows[at]) == Some(class));
    let mut targets = Array2::from_shape_fn((rows.len(), labels.classes().len()), one_hot);
    if let Some(prior) = prior {
        targets.scaled_add(-Prior::WEIGHT, &prior.select(rows).probabilities());
    }
    targets
}

/// Every labelled row is a centre. The leverages are the diagonal of `I - lambda (K + lambda I)^-1`.
fn solve_exactly(kernel: &Array2<f32>, targets: &Array2<f32>, penalty: f32) -> Solution {
    let inverse = Inverse::of(kernel, penalty);
    Solution { weights: inverse.times(targets), leverages: (1.0 - penalty * inverse.diagonal()).to_vec() }
}

/// Nystrom's method: ordinary ridge regression on the whitened kernel to the centres. Every labelled row gets the mean
/// leverage.
fn solve_by_nystrom(
    among_centres: &Array2<f32>,
    kernel: &Kernel,
    inputs: &Inputs,
    labelled: &[usize],
    targets: impl Fn(&[usize]) -> Array2<f32>,
    penalty: f32,
) -> Result<Solution> {
    let centres = among_centres.nrows();
    let whitener = factor::whitener(among_centres.view(), NYSTROM_JITTER);
    let mut gram = Array2::zeros((centres, centres));
    let mut moments = Array2::zeros((centres, targets(&[]).ncols()));
    for rows in labelled.chunks(NYSTROM_BATCH) {
        let whitened = dense::product(kernel.matrix(&inputs.select(rows)?).view(), whitener.view());
        gram += &dense::product(whitened.t(), whitened.view());
        moments += &dense::product(whitened.t(), targets(rows).view());
    }
    let inverse = Inverse::of(&gram, penalty);
    let degrees_of_freedom = centres as f32 - penalty * inverse.diagonal().sum();
    Ok(Solution {
        weights: dense::product(whitener.view(), inverse.times(&moments).view()),
        leverages: vec![degrees_of_freedom / labelled.len() as f32; labelled.len()],
    })
}

/// `(A + lambda I)^-1`, held as the W for which it is `W W'`.
struct Inverse(Array2<f32>);

impl Inverse {
    fn of(matrix: &Array2<f32>, penalty: f32) -> Self {
        Self(factor::whitener(matrix.view(), penalty))
    }

    fn times(&self, right: &Array2<f32>) -> Array2<f32> {
        dense::product(self.0.view(), dense::product(self.0.t(), right.view()).view())
    }

    fn diagonal(&self) -> ndarray::Array1<f32> {
        self.0.pow2().sum_axis(Axis(1))
    }
}

#[cfg(test)]
mod tests {
    use kinlabel_kernels::random_matrix;

    use super::*;
    use crate::data::Features;

    fn problem(with_prior: bool) -> (Inputs, Supervision) {
        let unit = |seed| Features::from_array(rows::mapped(random_matrix(30, 5, seed).view(), rows::normalize));
        let inputs = Inputs { points: unit(1).unwrap(), convolved: unit(2).ok(), layout: unit(3).ok() };
        let labels = Labels::new(&(0..30).map(|row| (row < 12).then(|| (row % 3).to_string())).collect_vec()).unwrap();
        let prior = with_prior.then(|| Prior::new(random_matrix(30, 3, 4).abs().as_slice().unwrap(), 3).unwrap());
        (inputs, Supervision { labels, prior })
    }

    #[test]
    fn a_labelled_row_is_scored_as_if_it_had_no_label() {
        for (inputs, supervision) in [problem(false), problem(true)] {
            let all = scores(&inputs, &supervision, 1.0, &RidgeParams::default()).unwrap();
            for row in 0..12 {
                let others = supervision.keeping(|other| other != row);
                let without = scores(&inputs, &others, 1.0, &RidgeParams::default()).unwrap();
                assert!((&all.row(row) - &without.row(row)).abs().sum() < 1e-3, "row {row}");
            }
        }
    }

    #[test]
    fn the_scores_are_those_of_the_equation() {
        let (inputs, supervision) = problem(true);
        let layout = inputs.layout.as_ref().unwrap();
        let kernel = Array2::from_shape_fn((30, 12), |(i, j)| {
            let gaussian = |of: &Features| (-0.5 * rows::squared_distance(of.row(i), of.row(j))).exp();
            let cauchy = 1.0 / (1.0 + rows::squared_distance(layout.row(i), layout.row(j)));
            gaussian(&inputs.points) + 0.7 * (gaussian(inputs.convolved.as_ref().unwrap()) + cauchy)
        });
        let mean = &supervision.prior.as_ref().unwrap().probabilities() * 0.5;
        let residuals = Array2::from_shape_fn((12, 3), |(row, class)| f32::from(row % 3 == class) - mean[[row, class]]);
        let weights = factor::solve(kernel.slice(ndarray::s![..12, ..]), 0.1, residuals.view());
        let errors = scores(&inputs, &supervision, 0.7, &RidgeParams::default()).unwrap() - mean - kernel.dot(&weights);
        assert!(errors.slice(ndarray::s![12.., ..]).iter().all(|error| error.abs() < 1e-3), "{errors}");
    }
}
