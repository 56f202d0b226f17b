//! A small logistic regression, from a few features of a prediction to the probability that it is right.

use kinlabel_kernels::factor;
use ndarray::{Array1, Array2, Axis, aview1};

use crate::data::statistics::mean;

/// No number of labels could vouch for more than this.
pub const SUREST: f32 = 0.999;
const LEAST_SURE: f32 = 0.001;
const MOST_STEPS: usize = 50;
/// The fit ends when a step changes the weights by less than this in all.
const TOLERANCE: f32 = 1e-2;
/// With this floor under `p (1 - p)`, no step can overshoot by much, however wrong the prior is.
const LEAST_CURVATURE: f32 = 0.05;
/// To fit a mean, the first weight moves by at most this much, in this many halvings.
const LARGEST_SHIFT: f32 = 8.0;
const HALVINGS: usize = 16;

/// The weights w of `confidence = logistic(w . features)`. The first feature is always 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Calibration<const FEATURES: usize>(pub [f32; FEATURES]);

/// A prediction whose fate is known.
pub struct Observation<const FEATURES: usize> {
    pub features: [f32; FEATURES],
    /// The probability that it was right: 0 or 1 where that is certain.
    pub right: f32,
    pub weight: f32,
}

impl<const FEATURES: usize> Calibration<FEATURES> {
    pub fn confidence(&self, features: &[f32; FEATURES]) -> f32 {
        self.probability(features).clamp(LEAST_SURE, SUREST)
    }

    pub fn log_odds(&self, features: &[f32; FEATURES]) -> f32 {
        self.0.iter().zip(features).map(|(weight, feature)| weight * feature).sum()
    }

    fn probability(&self, features: &[f32; FEATURES]) -> f32 {
        1.0 / (1.0 + (-self.log_odds(features)).exp())
    }

    /// The likeliest weights after the observations, under a normal prior of this `precision` around the present ones.
    pub fn updated(self, observations: &[Observation<FEATURES>], precision: f32) -> Self {
        let mut fitted = self;
        for _ in 0..MOST_STEPS {
            let step = fitted.newton_step(&self, observations, precision);
            let size = step.abs().sum();
            let damping = 1.0 / size.max(1.0);
            for (weight, step) in fitted.0.iter_mut().zip(&step) {
                *weight += damping * step;
            }
            if size < TOLERANCE {
                break;
            }
        }
        fitted
    }

    /// The mean confidence of predictions with these `features`.
    pub fn mean(&self, features: &[[f32; FEATURES]]) -> f64 {
        mean(features.iter().map(|features| self.confidence(features).into()))
    }

    /// The same weights, with the first moved until that mean is `wanted`.
    pub fn with_mean(mut self, features: &[[f32; FEATURES]], wanted: f64) -> Self {
        if features.is_empty() {
            return self;
        }
        let mut step = LARGEST_SHIFT;
        for _ in 0..HALVINGS {
            step /= 2.0;
            self.0[0] += if self.mean(features) < wanted { step } else { -step };
        }
        self
    }

    fn newton_step(&self, prior: &Self, observations: &[Observation<FEATURES>], precision: f32) -> Array2<f32> {
        let mut gradient: Array1<f32> = (&aview1(&prior.0) - &aview1(&self.0)) * precision;
        let mut hessian = Array2::zeros((FEATURES, FEATURES));
        for Observation { features, right, weight } in observations {
            let probability = self.probability(features);
            gradient.scaled_add(weight * (right - probability), &aview1(features));
            let curvature = weight * (probability * (1.0 - probability)).max(LEAST_CURVATURE);
            for (mut row, feature) in hessian.rows_mut().into_iter().zip(features) {
                row.scaled_add(curvature * feature, &aview1(features));
            }
        }
        factor::solve(hessian.view(), precision, gradient.view().insert_axis(Axis(1)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_observations_outweigh_the_prior_and_none_leave_it() {
        let prior = Calibration([3.0, -1.0]);
        let truth = Calibration([-0.5, 2.0]);
        let observations: Vec<_> = (0..2000)
            .map(|at| [1.0, at as f32 / 1000.0 - 1.0])
            .map(|features| Observation { features, right: truth.confidence(&features), weight: 1.0 })
            .collect();
        let fitted = prior.updated(&observations, 1.0);
        assert!(fitted.0.iter().zip(truth.0).all(|(found, expected)| (found - expected).abs() < 0.05), "{fitted:?}");
        assert_eq!(prior.updated(&[], 1.0), prior);
    }
}
