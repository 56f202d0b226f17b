//! The rounds of the refinement. From the classifier's probabilities P0, each round fits a [`Head`] to P and takes
//!
//! `Q = softmax(log-odds of the head + anchor ln P0 + ln(prior) / 2)`, then `P = (1 - smoothing) Q + smoothing A Q`,
//!
//! where A averages a row's neighbours. Labelled rows keep their labels throughout.

use kinlabel_kernels::{rows, sparse};
use ndarray::Array2;

use super::head::{self, Head};
use super::params::RefineParams;
use crate::Result;
use crate::data::{Features, Labels, Prior, Sparse, Supervision};
use crate::run::Task;

/// Added to P0, so that the classifier can rule out no class.
const START_FLOOR: f32 = 1e-6;
/// Added to Q, because subnormal numbers would slow every later product.
const ROUND_FLOOR: f32 = 1e-12;
/// What one more label that spoke wholly for the refinement would add to the squared distance from the start.
const PSEUDO_LABEL: f64 = 2.0;
/// The refinement's weight is at most the prior's evenness to this power.
const EVENNESS_POWER: i32 = 4;

/// The classifier's probabilities, P0.
pub struct Start {
    pub probabilities: Array2<f32>,
    /// Whether each labelled row's were made without its own label, and so are a fair test of the classifier.
    pub leaves_one_out: bool,
    /// The least weight that they keep in the result.
    pub least_weight: f32,
}

/// What the refinement needs that does not depend on labels.
pub struct Refiner {
    pub points: Features<'static>,
    /// A.
    pub averaging: Sparse,
    scatter: Array2<f32>,
    params: RefineParams,
}

impl Refiner {
    pub fn new(points: Features<'static>, graph: &Sparse, params: &RefineParams) -> Self {
        Self {
            scatter: head::scatter(points.view()),
            points,
            averaging: graph.row_normalized(),
            params: params.clone(),
        }
    }

    /// The same for these rows alone.
    pub fn select(&self, rows: &[usize]) -> Result<Self> {
        let order: Vec<u32> = rows.iter().map(|&row| row as u32).collect();
        Ok(Self::new(self.points.select(rows)?, &self.averaging.reordered(&order), &self.params))
    }

    pub fn head(&self, probabilities: &Array2<f32>) -> Head {
        Head::fit(self.points.view(), &self.scatter, probabilities.view(), &self.params)
    }

    /// Improves a classifier's probabilities.
    ///
    /// One mean does not suit a class that is several clusters. A start that leaves one out can show that, and is
    /// then mixed back into the result. So it is if the prior expects one class to prevail: the centred points then
    /// differ mostly within that class, and the rounds would share it out among the others.
    pub fn refine(&self, start: Start, supervision: &Supervision, task: &Task) -> Result<Array2<f32>> {
        let Supervision { labels, prior } = supervision;
        let log_start = rows::mapped(start.probabilities.view(), |row| {
            for value in row {
                *value = (*value + START_FLOOR).ln();
            }
        });
        let mut assigned = Array2::zeros(log_start.dim());
        let mut probabilities = start.probabilities;
        clamp_labels(&mut probabilities, labels);
        let by_prior = prior.as_ref().map_or(0.0, |prior| 1.0 - prior.evenness().powi(EVENNESS_POWER));
        let least_start_weight = start.least_weight.max(by_prior);
        for round in 1..=self.params.rounds {
            self.assign(&self.head(&probabilities), &log_start, prior.as_ref(), &mut assigned);
            let start_weight = match (round == self.params.rounds, start.leaves_one_out) {
                (false, _) => 0.0,
                (true, false) => least_start_weight,
                (true, true) => best_start_weight(&assigned, &log_start, labels).max(least_start_weight),
            };
            clamp_labels(&mut assigned, labels);
            self.smooth(&assigned, &mut probabilities);
            mix_with_start(&mut probabilities, &log_start, start_weight);
            clamp_labels(&mut probabilities, labels);
            task.advance(1)?;
        }
        Ok(probabilities)
    }

    /// Writes Q into `assigned`.
    fn assign(&self, head: &Head, log_start: &Array2<f32>, prior: Option<&Prior>, assigned: &mut Array2<f32>) {
        let anchor = self.params.anchor;
        head.log_odds(self.points.view(), assigned.view_mut(), |row, values| {
            for (value, log_start) in values.iter_mut().zip(rows::row(log_start, row)) {
                *value += anchor * log_start;
            }
            if let Some(prior) = prior {
                values.iter_mut().zip(prior.log_odds(row)).for_each(|(value, of_prior)| *value += of_prior);
            }
            rows::softmax(values);
            for value in values {
                *value += ROUND_FLOOR;
            }
        });
    }

    /// Writes P into `smoothed`.
    fn smooth(&self, assigned: &Array2<f32>, smoothed: &mut Array2<f32>) {
        let smoothing = self.params.smoothing;
        let own_part = (assigned.view(), 1.0 - smoothing);
        sparse::multiply_add(&self.averaging, smoothing, assigned.view(), Some(own_part), smoothed.view_mut());
    }
}

/// Gives each labelled row probability 1 for its label.
pub fn clamp_labels(probabilities: &mut Array2<f32>, labels: &Labels) {
    for (row, class) in labels.labelled() {
        probabilities.row_mut(row).fill(0.0);
        probabilities[[row, class]] = 1.0;
    }
}

fn start_probability(log_start: f32) -> f32 {
    (log_start.exp() - START_FLOOR).max(0.0)
}

/// `P <- (1 - weight) P + weight P0`. P is first scaled to sum to 1, as a row without neighbours does not.
fn mix_with_start(probabilities: &mut Array2<f32>, log_start: &Array2<f32>, weight: f32) {
    rows::for_each(probabilities, |row, values| {
        let scale = (1.0 - weight) / ndarray::aview1(values).sum();
        for value in values.iter_mut() {
            *value *= scale;
        }
        if weight > 0.0 {
            for (value, &log_start) in values.iter_mut().zip(rows::row(log_start, row)) {
                *value += weight * start_probability(log_start);
            }
        }
    });
}

/// The weight of P0 in the mixture with Q that has the least squared error on the labels Y:
/// `(P0 - Q) . (Y - Q) / |P0 - Q|^2`, shrunk towards 0. A label that is alone in its class is no test.
fn best_start_weight(assigned: &Array2<f32>, log_start: &Array2<f32>, labels: &Labels) -> f32 {
    let members = labels.members();
    let mut along_error = 0.0;
    let mut squared_distance = PSEUDO_LABEL;
    for (row, label) in labels.labelled().filter(|&(_, class)| members[class].len() > 1) {
        for (class, (&refined, &log_start)) in assigned.row(row).iter().zip(log_start.row(row)).enumerate() {
            let towards_start = f64::from(start_probability(log_start) - refined);
            let error = f64::from(f32::from(class == label) - refined);
            along_error += towards_start * error;
            squared_distance += towards_start * towards_start;
        }
    }
    (along_error / squared_distance).clamp(0.0, 1.0) as f32
}
