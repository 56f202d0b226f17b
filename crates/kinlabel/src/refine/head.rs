//! One mean for each class, compared by cosine after whitening by the covariance within classes:
//!
//! `log-odds(x, c) = beta cos(x W, m_c W) + ln(frequency of c)`
//!
//! The points are centred, so the mean of a class that fills the collection is short, and its direction is noise.
//! The more one class prevails, the more the cosine gives way to the Gaussian rule `(r cos - r^2 / 2) / rms(r)`, where r
//! is the length of the mean.

use kinlabel_kernels::dense::{self, Packed};
use kinlabel_kernels::{factor, rows};
use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut2, Axis};
use rayon::prelude::*;

use super::params::RefineParams;
use crate::data::statistics::concentration;

/// Rows that a thread scores at a time.
const BAND: usize = 96;
/// Keeps a class that no row has from dividing by zero.
const LEAST_CLASS_SIZE: f32 = 1e-6;
/// The Gaussian rule takes over between these concentrations of the classes' frequencies.
const GAUSSIAN_BEGINS: f32 = 0.05;
const GAUSSIAN_ALONE: f32 = 0.25;
/// Keeps identical points from dividing by zero.
const LEAST_LENGTH: f32 = 1e-12;

/// Classifies a point on its own. It is both a step of the refinement and what a model file holds.
#[derive(Clone, Debug, PartialEq)]
pub struct Head {
    /// W.
    pub whitener: Array2<f32>,
    /// `m_c W` for each class, scaled to the weight of its cosine. That is 1 unless a class prevails.
    pub means: Array2<f32>,
    /// What each class's log-odds have beside the cosine's part.
    pub intercepts: Array1<f32>,
    /// beta.
    pub inverse_temperature: f32,
}

/// The sum of each point's outer product with itself.
pub fn scatter(points: ArrayView2<f32>) -> Array2<f32> {
    dense::product(points.t(), points)
}

impl Head {
    /// Each point counts towards each class by its probability. `scatter` is that of the points.
    pub fn fit(
        points: ArrayView2<f32>,
        scatter: &Array2<f32>,
        probabilities: ArrayView2<f32>,
        params: &RefineParams,
    ) -> Self {
        let count = points.nrows() as f32;
        let sums = dense::product(probabilities.t(), points);
        let sizes = factor::mean_row(probabilities).mapv(|frequency| (frequency * count).max(LEAST_CLASS_SIZE));
        let means = &sums / &sizes.view().insert_axis(Axis(1));
        let within_classes = (scatter - dense::product(sums.t(), means.view())) / count;
        let whitener = factor::shrunk_whitener(within_classes, params.shrinkage);
        let whitened = dense::product(means.view(), whitener.view());
        let frequencies = sizes / count;

        // Lengths are in units of a typical whitened point's.
        let unit = ((dense::product(scatter.view(), whitener.view()) * &whitener).sum() / count).sqrt();
        let lengths = whitened.pow2().sum_axis(Axis(1)).sqrt() / unit.max(LEAST_LENGTH);
        let usual_length = lengths.pow2().mean().unwrap_or_default().sqrt().max(LEAST_LENGTH);
        let beyond = concentration(frequencies.view()) - GAUSSIAN_BEGINS;
        let gaussian = (beyond / (GAUSSIAN_ALONE - GAUSSIAN_BEGINS)).clamp(0.0, 1.0);
        let weights = lengths.mapv(|length| 1.0 - gaussian + gaussian * length / usual_length);
        let penalties = lengths.pow2() * (params.inverse_temperature * gaussian / (2.0 * usual_length));
        Self {
            means: rows::mapped(whitened.view(), rows::normalize) * weights.insert_axis(Axis(1)),
            whitener,
            intercepts: frequencies.ln() - penalties,
            inverse_temperature: params.inverse_temperature,
        }
    }

    /// Fills each row of `out` with a point's log-odds, and passes it to `finish` while it is in the processor's cache.
    pub fn log_odds(
        &self,
        points: ArrayView2<f32>,
        mut out: ArrayViewMut2<f32>,
        finish: impl Fn(usize, &mut [f32]) + Sync,
    ) {
        let whitener = Packed::new(self.whitener.view());
        let means = Packed::new(self.means.t());
        let intercepts = self.intercepts.as_slice().expect("standard layout");
        let bands = out.axis_chunks_iter_mut(Axis(0), BAND).into_par_iter().zip(points.axis_chunks_iter(Axis(0), BAND));
        bands.enumerate().for_each(|(band, (mut out, points))| {
            let mut whitened = Array2::zeros(points.dim());
            whitener.multiply(points, whitened.view_mut(), false);
            for point in whitened.rows_mut() {
                rows::normalize(point.into_slice().expect("standard layout"));
            }
            means.multiply(whitened.view(), out.view_mut(), false);
            for (cosines, row) in out.rows_mut().into_iter().zip(BAND * band..) {
                let values = cosines.into_slice().expect("standard layout");
                for (value, intercept) in values.iter_mut().zip(intercepts) {
                    *value = self.inverse_temperature * *value + intercept;
                }
                finish(row, values);
            }
        });
    }

    /// The weighted cosine that gave these log-odds to `class`.
    pub fn cosine(&self, class: usize, log_odds: f32) -> f32 {
        (log_odds - self.intercepts[class]) / self.inverse_temperature
    }
}
