//! The prepared space: the principal components of the features' directions, partly whitened.
//!
//! A row f becomes the point `unit(unit(unit(f) - centre) axes)`, where `unit` scales to length 1. Measurements,
//! and rows of few features, keep their length instead: see [`Space::scales`].

use kinlabel_kernels::dense::{self, Packed};
use kinlabel_kernels::{factor, random, rows, sparse};
use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::evidence;
use crate::data::{Features, Metric, Sparse};
use crate::error::within;
use crate::neighbors::{Neighbors, SearchParams};
use crate::{Result, Run, memory};

/// Rows from which the axes are taken.
const SAMPLE: usize = 8192;
/// Rows from which it is judged whether the features are measurements.
const EVIDENCE_SAMPLE: usize = 1024;
/// With fewer features than this, a row's length says too much to be thrown away.
const DIRECTIONS_FROM: usize = 16;
/// The constant that is put beside a standardised row of about length 1, so that its direction tells its length.
/// A larger one crowds all directions together, and a smaller one tells lengths apart less well.
const LIFT: f32 = 0.5;
/// Other rows that each is compared with, for the whitening.
const NEIGHBORS: usize = 10;
/// In a small collection even near neighbours are of other classes, so there is one neighbour for this many rows.
const ROWS_PER_NEIGHBOR: usize = 100;
/// Rows that a thread maps at a time.
const BAND: usize = 96;
/// Keeps identical rows from dividing by zero.
const LEAST_SPREAD: f32 = 1e-12;
/// The square of a larger value would overflow.
const LARGEST_VALUE: f32 = 1e18;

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
pub struct Space {
    /// Whether each feature is first replaced by its square root.
    pub roots: bool,
    /// For measurements or few features, `[a, b]`: a row becomes `[(a f - centre) b, 1]`, whose direction still tells its length.
    pub scales: Option<[f32; 2]>,
    pub centre: Array1<f32>,
    /// A column for each component.
    pub axes: Array2<f32>,
}

impl Space {
    pub fn fit(features: &Features, params: &SpaceParams, run: &Run) -> Result<Self> {
        let sample = features.view().select(Axis(0), &random::sample(features.items(), SAMPLE));
        if evidence::are_measurements(evidence_sample(features).view()) {
            return Self::standardising(features, sample, params.components);
        }
        if features.dimensions() < DIRECTIONS_FROM {
            return Ok(Self::keeping_lengths(features, sample));
        }
        let mut space = Self::of_principal_axes(sample.view(), params.components)?;
        let neighbors = (sample.nrows() / ROWS_PER_NEIGHBOR).min(NEIGHBORS);
        if neighbors > 0 && params.whitening > 0.0 {
            let points = space.apply(&Features::from_array(sample)?)?;
            let noise = neighbor_covariance(&points, neighbors, run)?;
            let whitener = factor::shrunk_whitener(noise, 1.0 - params.whitening);
            space.axes = dense::product(space.axes.view(), whitener.view());
        }
        Ok(space)
    }

    /// For few features: they are centred and scaled to a mean squared length of 1, and nothing is reduced.
    fn keeping_lengths(features: &Features, sample: Array2<f32>) -> Self {
        let safe_scale = rows::power_of_two_scale(rows::max_abs(features.values()));
        let sample = sample * safe_scale;
        let centre = factor::mean_row(sample.view());
        let scales = Some([safe_scale, root_mean_square_length(&(sample - &centre)).recip()]);
        Self { roots: false, scales, centre, axes: Array2::eye(features.dimensions() + 1) }
    }

    /// For measurements: as for few features, but each column is first given the same spread.
    ///
    /// A point is normalised last of all, so the axes can carry the scale of each column.
    fn standardising(features: &Features, sample: Array2<f32>, components: usize) -> Result<Self> {
        let dimensions = features.dimensions();
        let mut space = Self::keeping_lengths(features, sample.clone());
        let [before, after] = space.scales.expect("it keeps lengths");
        let centred = (sample * before - &space.centre) * after;
        let weight = |spread: f32| if spread > 0.0 { spread.max(LEAST_SPREAD).recip() } else { 0.0 };
        let weights = evidence::spreads(centred.view()).mapv(weight);
        let standardised = centred * &weights;
        let weights = weights / root_mean_square_length(&standardised);

        let is_reduced = dimensions > components;
        let axes =
            if is_reduced { factor::principal_axes(standardised.view(), components)? } else { Array2::eye(dimensions) };
        let kept = axes.ncols();
        space.axes = Array2::zeros((dimensions + 1, kept + 1));
        space.axes.slice_mut(s![..dimensions, ..kept]).assign(&(axes * weights.insert_axis(Axis(1))));
        space.axes[[dimensions, kept]] = LIFT;
        Ok(space)
    }

    /// Whether it was fitted to measurements. Only then do rows keep their length and yet have axes of their own.
    pub fn standardises(&self) -> bool {
        self.scales.is_some() && self.axes != Array2::<f32>::eye(self.axes.nrows())
    }

    fn of_principal_axes(sample: ArrayView2<f32>, components: usize) -> Result<Self> {
        let dimensions = sample.ncols();
        // Counts and ReLU outputs have long tails, which the root evens out.
        let roots = sample.iter().all(|&value| value >= 0.0);
        let mut space = Self { roots, scales: None, centre: Array1::zeros(dimensions), axes: Array2::zeros((0, 0)) };
        space.centre = factor::mean_row(space.centred(sample).view());
        space.axes = factor::principal_axes(space.centred(sample).view(), components)?;
        // Identical rows have no axis at all.
        if space.axes.is_empty() {
            space.axes = Array2::zeros((dimensions, 1));
        }
        Ok(space)
    }

    /// Each row's point, which depends on no other row.
    pub fn apply(&self, features: &Features) -> Result<Features<'static>> {
        memory::require_room("preparing the features", size_of::<f32>() * features.items() * self.axes.ncols())?;
        let axes = Packed::new(self.axes.view());
        let values = features.view();
        let mut points = Array2::zeros((features.items(), self.axes.ncols()));
        let bands = points.axis_chunks_iter_mut(Axis(0), BAND).into_par_iter();
        bands
            .zip(values.axis_chunks_iter(Axis(0), BAND))
            .for_each(|(out, band)| axes.multiply(self.centred(band).view(), out, false));
        rows::for_each(&mut points, |_, point| rows::normalize(point));
        Features::from_array(points)
    }

    /// The rows of unit length that the axes are applied to.
    fn centred(&self, features: ArrayView2<f32>) -> Array2<f32> {
        let width = features.ncols() + usize::from(self.scales.is_some());
        let mut centred = Array2::ones((features.nrows(), width));
        rows::for_each(&mut centred, |row, out| {
            match self.scales {
                Some(scales) => self.centre_values(rows::row(features, row), scales, out),
                None => self.centre_direction(rows::row(features, row), out),
            }
            rows::normalize(out);
        });
        centred
    }

    /// Leaves the last value of `out` as it is.
    fn centre_values(&self, row: &[f32], [before, after]: [f32; 2], out: &mut [f32]) {
        for (out, value, centre) in itertools::izip!(out, row, &self.centre) {
            *out = ((value * before - centre) * after).clamp(-LARGEST_VALUE, LARGEST_VALUE);
        }
    }

    fn centre_direction(&self, row: &[f32], out: &mut [f32]) {
        for (out, &value) in out.iter_mut().zip(row) {
            *out = if self.roots { value.abs().sqrt().copysign(value) } else { value };
        }
        rows::normalize(out);
        ndarray::aview_mut1(out).scaled_add(-1.0, &self.centre);
    }
}

fn root_mean_square_length(rows: &Array2<f32>) -> f32 {
    (rows.pow2().sum() / rows.nrows() as f32).sqrt().max(LEAST_SPREAD)
}

/// Some of the rows, rescaled if their squares could overflow or vanish.
fn evidence_sample(features: &Features) -> Array2<f32> {
    let sample = features.view().select(Axis(0), &random::sample(features.items(), EVIDENCE_SAMPLE));
    let largest = sample.fold(0.0, |largest, value| value.abs().max(largest));
    if (LEAST_SPREAD..LEAST_SPREAD.recip()).contains(&largest) {
        sample
    } else {
        sample * rows::power_of_two_scale(largest)
    }
}

/// The covariance of the differences between neighbours. Most are of one class, so this is mostly noise.
///
/// The sum of `(x_a - x_b)' (x_a - x_b)` over the pairs is `X' L X`, where L is the Laplacian of their graph.
fn neighbor_covariance(points: &Features, neighbors: usize, run: &Run) -> Result<Array2<f32>> {
    let lists = Neighbors::find(points, Metric::Cosine, neighbors + 1, &SearchParams::default(), &run.part())?.lists;
    let pairs = lists.rows().flat_map(|list| list[1..].iter().flat_map(|&other| [(list[0], other), (other, list[0])]));
    let laplacian = Sparse::from_entries(points.items(), pairs.flat_map(|(a, b)| [(a, a, 1.0), (a, b, -1.0)]));
    let sum = dense::product(points.view().t(), sparse::product(&laplacian, points.view()).view());
    Ok(sum / (points.items() * neighbors) as f32)
}
