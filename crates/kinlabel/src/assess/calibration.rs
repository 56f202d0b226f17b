//! A small logistic regression from signs of an item to the probability that its label is right.

use ndarray::{Array2, aview1};

use kinlabel_kernels::factor;

/// A weight for each sign. The first sign is always 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Calibration<const SIGNS: usize>(pub [f32; SIGNS]);

pub struct Case<const SIGNS: usize> {
    pub signs: [f32; SIGNS],
    /// From 0 to 1.
    pub right: f32,
    pub weight: f32,
}

impl<const SIGNS: usize> Calibration<SIGNS> {
    fn log_odds(&self, signs: &[f32; SIGNS]) -> f32 {
        self.0.iter().zip(signs).map(|(weight, sign)| weight * sign).sum()
    }

    pub fn confidence(&self, signs: &[f32; SIGNS]) -> f32 {
        // No number of labels could vouch for more.
        (1.0 / (1.0 + (-self.log_odds(signs)).exp())).clamp(0.001, 0.999)
    }

    /// The likeliest weights after seeing the cases, under a normal prior of this precision around these.
    pub fn updated(self, cases: &[Case<SIGNS>], precision: f32) -> Self {
        let mut fitted = self;
        for _ in 0..50 {
            let mut curvature = Array2::zeros((SIGNS, SIGNS));
            let mut slope = (&aview1(&self.0) - &aview1(&fitted.0)) * precision;
            for Case { signs, right, weight } in cases {
                let confidence = 1.0 / (1.0 + (-fitted.log_odds(signs)).exp());
                slope.scaled_add(weight * (right - confidence), &aview1(signs));
                // With this floor no step can overshoot by much, however wrong the prior is.
                let weight = weight * (confidence * (1.0 - confidence)).max(0.05);
                curvature
                    .rows_mut()
                    .into_iter()
                    .zip(signs)
                    .for_each(|(mut row, sign)| row.scaled_add(weight * sign, &aview1(signs)));
            }
            let step = factor::solve(curvature.view(), precision, slope.view().insert_axis(ndarray::Axis(1)));
            let (size, damping) = (step.abs().sum(), 1.0 / step.abs().sum().max(1.0));
            fitted.0.iter_mut().zip(&step).for_each(|(weight, step)| *weight += damping * step);
            if size < 1e-2 {
                break;
            }
        }
        fitted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_cases_outweigh_the_prior_and_none_leave_it() {
        let (prior, truth) = (Calibration([3.0, -1.0]), Calibration([-0.5, 2.0]));
        let cases: Vec<_> = (0..2000)
            .map(|at| [1.0, at as f32 / 1000.0 - 1.0])
            .map(|signs| Case { signs, right: truth.confidence(&signs), weight: 1.0 })
            .collect();
        let fitted = prior.updated(&cases, 1.0);
        assert!(fitted.0.iter().zip(truth.0).all(|(found, expected)| (found - expected).abs() < 0.05), "{fitted:?}");
        assert_eq!(prior.updated(&[], 1.0), prior);
    }
}
