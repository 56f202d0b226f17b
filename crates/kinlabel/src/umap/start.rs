//! The layout's starting positions: principal components, smoothed over the graph.
//!
//! Smoothing draws each cluster together, as a spectral start would, and needs no special case for a graph in pieces.

use ndarray::{Array2, Axis, s};
use rayon::prelude::*;

use crate::data::Sparse;
use crate::neighbors::Points;
use kinlabel_kernels::dense::Packed;
use kinlabel_kernels::{factor, sparse};

const SAMPLE: usize = 1024;
const SMOOTHING_STEPS: usize = 30;
/// The deviation on each axis, about that of umap-learn's finished layouts. Adam's steps would not widen a narrow start.
const SPREAD: f32 = 8.0;

pub fn positions(points: &Points, graph: &Sparse, dimensions: usize, seed: u64) -> Array2<f32> {
    let mut sample = points.gather(factor::sample(points.len(), SAMPLE));
    sample -= &factor::mean_row(sample.view());
    let axes = factor::principal_axes(sample.view(), dimensions);
    let (packed, mut layout) = (Packed::new(axes.view()), Array2::zeros((points.len(), dimensions)));
    layout.axis_chunks_iter_mut(Axis(0), 96).into_par_iter().enumerate().for_each(|(band, out)| {
        let rows = points.gather(96 * band..96 * band + out.nrows());
        packed.multiply(rows.view(), out.slice_move(s![.., ..axes.ncols()]), false);
    });
    // Edges count alike: those that leave a tight clump weigh almost nothing, yet they say where it belongs.
    let averaging = graph.map(|_, _, _| 1.0).with_loops().averaging();
    for _ in 0..SMOOTHING_STEPS {
        layout = sparse::product(&averaging, layout.view());
    }
    layout -= &factor::mean_row(layout.view());
    let mut random = fastrand::Rng::with_seed(seed);
    for mut axis in layout.columns_mut() {
        let deviation = axis.std(0.0).max(1e-20);
        // Points that start in one place would feel no force apart.
        axis.mapv_inplace(|value| SPREAD * value / deviation + 0.01 * (random.f32() - 0.5));
    }
    layout
}
