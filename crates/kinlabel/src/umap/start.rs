//! The layout's starting positions: principal components, smoothed over the graph.
//!
//! Smoothing draws each cluster together, as a spectral start would, and needs no special case for a graph in pieces.

use kinlabel_kernels::dense::Packed;
use kinlabel_kernels::{factor, random, sparse};
use ndarray::{Array2, Axis, s};
use rayon::prelude::*;

use crate::Result;
use crate::data::Sparse;
use crate::neighbors::Points;

/// The points from which the principal axes are found.
const PCA_SAMPLE: usize = 1024;
/// Points that one thread projects at a time.
const BAND_SIZE: usize = 96;
const SMOOTHING_STEPS: usize = 30;
/// The standard deviation on each axis, about that of umap-learn's finished layouts. Adam's steps would not widen a
/// narrow start.
const SPREAD: f32 = 8.0;
/// Keeps an axis without any variance from dividing by zero.
const MIN_DEVIATION: f32 = 1e-20;
/// The width of the uniform noise on each coordinate. Points that start in one place would feel no force apart.
const JITTER: f32 = 0.01;

/// A row of `dimensions` coordinates for each point.
pub fn positions(points: &Points, graph: &Sparse, dimensions: usize, seed: u64) -> Result<Array2<f32>> {
    let components = principal_components(points, dimensions)?;
    let mut layout = smoothed(components, graph);
    spread_out(&mut layout, seed);
    Ok(layout)
}

/// If the points span fewer than `dimensions` directions, the last columns are zero.
fn principal_components(points: &Points, dimensions: usize) -> Result<Array2<f32>> {
    let mut sample = points.gather(random::sample(points.len(), PCA_SAMPLE));
    sample -= &factor::mean_row(sample.view());
    let axes = factor::principal_axes(sample.view(), dimensions)?;
    let packed_axes = Packed::new(axes.view());

    let mut components = Array2::zeros((points.len(), dimensions));
    let bands = components.axis_chunks_iter_mut(Axis(0), BAND_SIZE).into_par_iter();
    bands.enumerate().for_each(|(band, out)| {
        let first = band * BAND_SIZE;
        let rows = points.gather(first..first + out.nrows());
        packed_axes.multiply(rows.view(), out.slice_move(s![.., ..axes.ncols()]), false);
    });
    Ok(components)
}

/// Moves each point to the mean of itself and its neighbours, several times.
fn smoothed(mut layout: Array2<f32>, graph: &Sparse) -> Array2<f32> {
    // Edges count alike: those that leave a tight clump weigh almost nothing, yet they say where it belongs.
    let averaging = graph.map(|_, _, _| 1.0).with_self_loops().row_normalized();
    for _ in 0..SMOOTHING_STEPS {
        layout = sparse::product(&averaging, layout.view());
    }
    layout
}

/// Centres each axis, scales it to [`SPREAD`] and adds the jitter.
fn spread_out(layout: &mut Array2<f32>, seed: u64) {
    *layout -= &factor::mean_row(layout.view());
    let mut random = fastrand::Rng::with_seed(seed);
    for mut axis in layout.columns_mut() {
        let deviation = axis.std(0.0).max(MIN_DEVIATION);
        axis.mapv_inplace(|value| SPREAD * value / deviation + JITTER * (random.f32() - 0.5));
    }
}
