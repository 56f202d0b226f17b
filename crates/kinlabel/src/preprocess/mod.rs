//! The prepared space in which the default method works: principal components of the features' directions.

use ndarray::{Array1, Array2, ArrayView2, Axis};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::data::{Features, Metric, Sparse};
use crate::error::within;
use crate::neighbors::{Neighbors, SearchParams};
use crate::{Result, Run};
use kinlabel_kernels::dense::{self, Packed};
use kinlabel_kernels::{factor, rows, sparse};

/// Items from which the axes are taken.
const SAMPLE: usize = 8192;
/// With fewer features than this, a row's length says too much to be thrown away.
const DIRECTIONS_FROM: usize = 16;
/// Other items that each is compared with, for the whitening.
const NEIGHBORS: usize = 10;
const BAND: usize = 96;

/// How features are prepared.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SpaceParams {
    /// The most principal components that are kept.
    pub components: usize,
    /// From 0 to 1, how far the directions in which neighbours differ are scaled down.
    pub whitening: f32,
}

impl Default for SpaceParams {
    fn default() -> Self {
        Self { components: 256, whitening: 0.5 }
    }
}

impl SpaceParams {
    pub(crate) fn check(&self) -> Result<()> {
        within!("space", self, 1..=4096, components);
        within!("space", self, 0.0..=0.99, whitening);
        Ok(())
    }
}

/// A map from features to points of unit length.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Space {
    /// Whether each feature is first replaced by its root.
    pub roots: bool,
    /// With few features, the factors before and after centring. Rows then keep their length, by gaining a last value
    /// of 1; otherwise they are scaled to unit length before centring.
    pub scales: Option<[f32; 2]>,
    pub centre: Array1<f32>,
    /// A column for each component.
    pub axes: Array2<f32>,
}

impl Space {
    pub fn fit(features: &Features, params: &SpaceParams, run: &Run) -> Result<Self> {
        let (sample, dimensions) =
            (features.view().select(Axis(0), &factor::sample(features.items(), SAMPLE)), features.dimensions());
        if dimensions < DIRECTIONS_FROM {
            let taming = rows::taming_factor(rows::magnitude(features.values()));
            let (sample, axes) = (sample * taming, Array2::eye(dimensions + 1));
            let centre = factor::mean_row(sample.view());
            let spread = ((sample - &centre).pow2().sum() / features.items().min(SAMPLE) as f32).sqrt();
            return Ok(Self { roots: false, scales: Some([taming, spread.max(1e-12).recip()]), centre, axes });
        }
        // Counts and ReLU outputs have long tails, which the root evens out.
        let roots = sample.iter().all(|&value| value >= 0.0);
        let mut space = Self { roots, scales: None, centre: Array1::zeros(dimensions), axes: Array2::zeros((0, 0)) };
        space.centre = factor::mean_row(space.scaled(sample.view()).view());
        space.axes = factor::principal_axes(space.scaled(sample.view()).view(), params.components);
        if space.axes.is_empty() {
            space.axes = Array2::zeros((dimensions, 1));
        }
        // In a small collection even near neighbours are of other classes.
        let neighbors = (sample.nrows() / 100).min(NEIGHBORS);
        if neighbors > 0 && params.whitening > 0.0 {
            let differences = neighbor_covariance(&space.apply(&Features::from_array(sample)?)?, neighbors, run)?;
            space.axes =
                dense::product(space.axes.view(), factor::shrunk_whitener(differences, 1.0 - params.whitening).view());
        }
        Ok(space)
    }

    fn scaled(&self, features: ArrayView2<f32>) -> Array2<f32> {
        let (mut out, centre) =
            (Array2::ones((features.nrows(), features.ncols() + usize::from(self.scales.is_some()))), &self.centre);
        rows::for_each(&mut out, |item, out| {
            let values = out.iter_mut().zip(rows::row(features, item));
            if let Some([before, after]) = self.scales {
                values
                    .zip(centre)
                    .for_each(|((out, value), centre)| *out = ((value * before - centre) * after).clamp(-1e18, 1e18));
            } else {
                values.for_each(|(out, &value)| {
                    *out = if self.roots { value.abs().sqrt().copysign(value) } else { value }
                });
                rows::normalize(out);
                ndarray::aview_mut1(out).scaled_add(-1.0, centre);
            }
            rows::normalize(out);
        });
        out
    }

    /// Each item's point, which depends on no other item.
    pub fn apply(&self, features: &Features) -> Result<Features<'static>> {
        crate::memory::require_room("preparing the features", 4 * features.items() * self.axes.ncols())?;
        let (packed, mut points) =
            (Packed::new(self.axes.view()), Array2::zeros((features.items(), self.axes.ncols())));
        let values = features.view();
        points
            .axis_chunks_iter_mut(Axis(0), BAND)
            .into_par_iter()
            .zip(values.axis_chunks_iter(Axis(0), BAND))
            .for_each(|(out, band)| {
                packed.multiply(self.scaled(band).view(), out, false);
            });
        rows::for_each(&mut points, |_, point| rows::normalize(point));
        Features::from_array(points)
    }
}

/// The covariance of the differences between neighbours. Most are of one class, so this is mostly noise.
fn neighbor_covariance(points: &Features, neighbors: usize, run: &Run) -> Result<Array2<f32>> {
    let lists = Neighbors::find(points, Metric::Cosine, neighbors + 1, &SearchParams::default(), &run.part())?.lists;
    let pairs = lists.rows().flat_map(|list| list[1..].iter().flat_map(|&other| [(list[0], other), (other, list[0])]));
    // The sum over pairs is the quadratic form of the graph's Laplacian.
    let laplacian = Sparse::from_entries(points.items(), pairs.flat_map(|(a, b)| [(a, a, 1.0), (a, b, -1.0)]));
    Ok(dense::product(points.view().t(), sparse::product(&laplacian, points.view()).view())
        / (points.items() * neighbors) as f32)
}

/// The features scaled to unit length, centred and scaled again.
pub(crate) fn centred(features: &Features) -> Result<Features<'static>> {
    let mut points = rows::mapped(features.view(), rows::normalize);
    points -= &factor::mean_row(points.view());
    rows::for_each(&mut points, |_, point| rows::normalize(point));
    Features::from_array(points)
}
