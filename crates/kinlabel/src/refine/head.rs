//! One mean for each class, compared after whitening by the spread within classes.

use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut2, Axis};
use rayon::prelude::*;

use kinlabel_kernels::dense::{self, Packed};
use kinlabel_kernels::{factor, rows};

const BAND: usize = 96;

/// Classifies a point on its own. It is both a step of the refinement and what a model file holds.
#[derive(Clone, Debug, PartialEq)]
pub struct Head {
    pub whitener: Array2<f32>,
    /// A row of unit length for each class, in the whitened space.
    pub means: Array2<f32>,
    /// The logarithm of each class's share of the items.
    pub log_shares: Array1<f32>,
    /// Turns cosines into log-odds.
    pub sharpness: f32,
}

/// The sum of each point's outer product with itself.
pub fn scatter(points: ArrayView2<f32>) -> Array2<f32> {
    dense::product(points.t(), points)
}

impl Head {
    /// Each row of `weights` sums to 1, and `scatter` is that of the points.
    pub fn fit(
        points: ArrayView2<f32>,
        scatter: &Array2<f32>,
        weights: ArrayView2<f32>,
        shrinkage: f32,
        sharpness: f32,
    ) -> Self {
        let (sums, count) = (dense::product(weights.t(), points), points.nrows() as f32);
        let masses = factor::mean_row(weights).mapv(|share| (share * count).max(1e-6));
        let means = &sums / &masses.view().insert_axis(Axis(1));
        let within = (scatter - dense::product(sums.t(), means.view())) / count;
        let whitener = factor::shrunk_whitener(within, shrinkage);
        let means = rows::mapped(dense::product(means.view(), whitener.view()).view(), rows::normalize);
        Self { whitener, means, log_shares: masses.mapv(|mass| (mass / count).ln()), sharpness }
    }

    /// Fills a row of `out` with each point's cosines to the classes, and passes it to `change`.
    pub fn cosines(
        &self,
        points: ArrayView2<f32>,
        mut out: ArrayViewMut2<f32>,
        change: impl Fn(usize, &mut [f32]) + Sync,
    ) {
        let (whitener, means) = (Packed::new(self.whitener.view()), Packed::new(self.means.t()));
        let bands = out.axis_chunks_iter_mut(Axis(0), BAND).into_par_iter().zip(points.axis_chunks_iter(Axis(0), BAND));
        bands.enumerate().for_each(|(band, (mut out, points))| {
            let mut whitened = Array2::zeros(points.dim());
            whitener.multiply(points, whitened.view_mut(), false);
            whitened.rows_mut().into_iter().for_each(|row| rows::normalize(row.into_slice().expect("standard layout")));
            means.multiply(whitened.view(), out.view_mut(), false);
            for (row, item) in out.rows_mut().into_iter().zip(BAND * band..) {
                change(item, row.into_slice().expect("standard layout"));
            }
        });
    }

    /// Turns a point's cosines into log-odds.
    pub fn sharpen(&self, cosines: &mut [f32]) {
        let log_shares = self.log_shares.as_slice().expect("standard layout");
        cosines.iter_mut().zip(log_shares).for_each(|(value, share)| *value = self.sharpness * *value + share);
    }
}
