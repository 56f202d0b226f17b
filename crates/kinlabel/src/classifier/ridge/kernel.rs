//! The ridge's kernel. For points x, convolved points z and places y in the projection:
//!
//! `k(i, j) = exp(x_i . x_j - 1) + g exp(z_i . z_j - 1) + g / (1 + |y_i - y_j|^2)`
//!
//! On the unit sphere the first two are Gaussian kernels of width 1, and the third is UMAP's heavy-tailed one. The
//! last two come from the graph, and g is their weight.

use std::ops::Range;

use kinlabel_kernels::dense::Packed;
use kinlabel_kernels::pool::Pool;
use kinlabel_kernels::{rows, vectorized};
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};
use rayon::prelude::*;

use crate::Result;
use crate::data::Features;

/// Rows whose kernel a thread holds at a time.
const BAND: usize = 48;

/// What the ridge reads of each row.
#[derive(Clone)]
pub struct Inputs {
    /// x, of unit length.
    pub points: Features<'static>,
    /// z, of unit length. Without it the kernel has only its first term.
    pub convolved: Option<Features<'static>>,
    /// y. Without it the kernel lacks its last term.
    pub layout: Option<Features<'static>>,
}

impl Inputs {
    /// For rows that lie in no graph.
    pub fn without_graph(points: Features<'static>) -> Self {
        Self { points, convolved: None, layout: None }
    }

    pub fn select(&self, rows: &[usize]) -> Result<Self> {
        Ok(Self {
            points: self.points.select(rows)?,
            convolved: self.convolved.as_ref().map(|convolved| convolved.select(rows)).transpose()?,
            layout: self.layout.as_ref().map(|layout| layout.select(rows)).transpose()?,
        })
    }
}

/// The kernel between any rows and a fixed few, the centres.
pub struct Kernel {
    points: Packed,
    convolved: Option<Packed>,
    /// A row for each axis of the projection, and a column for each centre.
    layout: Option<Array2<f32>>,
    /// g.
    graph_weight: f32,
    centres: usize,
    scratch: Pool<Vec<f32>>,
}

impl Kernel {
    pub fn new(centres: &Inputs, graph_weight: f32) -> Self {
        Self {
            points: Packed::new(centres.points.view().t()),
            convolved: centres.convolved.as_ref().map(|convolved| Packed::new(convolved.view().t())),
            layout: centres.layout.as_ref().map(|layout| layout.view().t().as_standard_layout().into_owned()),
            graph_weight,
            centres: centres.points.items(),
            scratch: Pool::default(),
        }
    }

    /// A row for each of `inputs`, and a column for each centre.
    pub fn matrix(&self, inputs: &Inputs) -> Array2<f32> {
        let mut matrix = Array2::zeros((inputs.points.items(), self.centres));
        self.for_bands(inputs, &mut matrix, |kernel, mut out| out.assign(&kernel));
        matrix
    }

    /// Passes the kernel of each band of rows to `take`, with that band of `out`. The whole matrix is never held.
    pub fn for_bands(
        &self,
        inputs: &Inputs,
        out: &mut Array2<f32>,
        take: impl Fn(ArrayView2<f32>, ArrayViewMut2<f32>) + Sync,
    ) {
        out.axis_chunks_iter_mut(Axis(0), BAND).into_par_iter().enumerate().for_each(|(number, out)| {
            let band = BAND * number..BAND * number + out.nrows();
            self.scratch.with(|scratch| take(self.of_band(inputs, band, scratch), out));
        });
    }

    fn of_band<'a>(&self, inputs: &Inputs, band: Range<usize>, scratch: &'a mut Vec<f32>) -> ArrayView2<'a, f32> {
        let shape = (band.len(), self.centres);
        let size = band.len() * self.centres;
        let cosines = |rows: &Features, centres: &Packed, out: &mut [f32]| {
            let out = ArrayViewMut2::from_shape(shape, out).expect("sized for the band");
            centres.multiply(rows.view().slice(s![band.clone(), ..]), out, false);
        };
        scratch.resize(2 * size, 0.0);
        let (kernel, second) = scratch.split_at_mut(size);
        cosines(&inputs.points, &self.points, kernel);
        rows::exp(kernel);
        match (&inputs.convolved, &self.convolved) {
            (Some(convolved), Some(centres)) => {
                cosines(convolved, centres, second);
                rows::exp(second);
            }
            _ => second.fill(0.0),
        }

        let weight = self.graph_weight;
        vectorized(
            #[inline(always)]
            || {
                let lines = kernel.chunks_mut(self.centres).zip(second.chunks_mut(self.centres));
                for ((kernel, second), row) in lines.zip(band) {
                    for (sum, second) in kernel.iter_mut().zip(&*second) {
                        *sum = (*sum + weight * second) * (1.0 / std::f32::consts::E);
                    }
                    if let (Some(centres), Some(layout)) = (&self.layout, &inputs.layout) {
                        add_layout_term(kernel, weight, layout.row(row), centres, second);
                    }
                }
            },
        );
        ArrayView2::from_shape(shape, kernel).expect("sized for the band")
    }
}

/// Adds `weight / (1 + |place - centre|^2)` for each centre. `denominators` is working memory.
#[inline(always)]
fn add_layout_term(kernel: &mut [f32], weight: f32, place: &[f32], centres: &Array2<f32>, denominators: &mut [f32]) {
    denominators.fill(1.0);
    for (axis, own) in place.iter().enumerate() {
        for (denominator, centre) in denominators.iter_mut().zip(rows::row(centres, axis)) {
            *denominator += (own - centre) * (own - centre);
        }
    }
    for (sum, denominator) in kernel.iter_mut().zip(&*denominators) {
        *sum += weight / denominator;
    }
}
