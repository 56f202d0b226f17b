//! Kernel ridge regression on three views of the items: a graph convolution with a closed-form head.

use itertools::Itertools;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::data::{Features, Graph, Labels};
use crate::error::within;
use crate::run::Task;
use kinlabel_kernels::dense::{self, Packed};
use kinlabel_kernels::pool::Pool;
use kinlabel_kernels::{factor, rows, sparse, vectorized};

const BAND: usize = 48;

/// The `ridge` classifier.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RidgeParams {
    /// The penalty.
    pub penalty: f32,
    /// Steps of graph convolution.
    pub steps: usize,
    /// The share that each step takes from the neighbours.
    pub share: f32,
    /// With more labels than this, or than two a class, the kernel is taken only to that many of them.
    pub centres: usize,
}

impl Default for RidgeParams {
    fn default() -> Self {
        Self { penalty: 0.1, steps: 10, share: 0.9, centres: 1024 }
    }
}

impl RidgeParams {
    pub(crate) fn check(&self) -> Result<()> {
        within!("ridge", self, 1e-4..=1e4, penalty);
        within!("ridge", self, 0..=1000, steps);
        within!("ridge", self, 0.0..=1.0, share);
        within!("ridge", self, 1..=20_000, centres);
        Ok(())
    }
}

#[derive(Clone)]
pub struct Views {
    /// Of unit length.
    pub points: Features<'static>,
    /// The same after [`convolve`].
    pub convolved: Features<'static>,
    pub layout: Option<Features<'static>>,
}

pub fn convolve(points: &Features, graph: &Graph, params: &RidgeParams, task: &Task) -> Result<Features<'static>> {
    // In this order, and a few columns at a time, an item's neighbours are mostly in the cache.
    let order = graph.outgoing().walk();
    let operator = super::network::operator(graph).reordered(&order);
    let mut convolved = Array2::zeros(points.view().dim());
    for first in (0..points.dimensions()).step_by(64) {
        let columns = first..points.dimensions().min(first + 64);
        let mut part = Array2::zeros((order.len(), columns.len()));
        rows::for_each(&mut part, |at, out| out.copy_from_slice(&points.row(order[at] as usize)[columns.clone()]));
        let part = sparse::diffuse(&operator, part.view(), params.share, params.steps);
        order
            .iter()
            .zip(part.rows())
            .for_each(|(&item, row)| convolved.slice_mut(s![item as usize, columns.clone()]).assign(&row));
        task.advance(columns.len())?;
    }
    rows::for_each(&mut convolved, |_, row| rows::normalize(row));
    Features::from_array(convolved)
}

impl Views {
    pub fn select(&self, items: &[usize]) -> Result<Self> {
        let layout = self.layout.as_ref().map(|layout| layout.select(items)).transpose()?;
        Ok(Self { points: self.points.select(items)?, convolved: self.convolved.select(items)?, layout })
    }
}

/// The kernel between any items and a fixed few.
struct Kernel {
    views: [Packed; 2],
    /// A row for each axis.
    places: Option<Array2<f32>>,
    count: usize,
    scratch: Pool<Vec<f32>>,
}

impl Kernel {
    fn new(centres: &Views) -> Self {
        let places = centres.layout.as_ref().map(|layout| layout.view().t().as_standard_layout().into_owned());
        let views = [&centres.points, &centres.convolved].map(|view| Packed::new(view.view().t()));
        Self { views, places, count: centres.points.items(), scratch: Pool::default() }
    }

    /// Passes the kernel of each band of items to `take`, with that band of `out`.
    fn for_bands(
        &self,
        items: &Views,
        out: &mut Array2<f32>,
        take: impl Fn(ArrayView2<f32>, ArrayViewMut2<f32>) + Sync,
    ) {
        out.axis_chunks_iter_mut(Axis(0), BAND).into_par_iter().enumerate().for_each(|(band, out)| {
            let (range, shape) = (BAND * band..BAND * band + out.nrows(), (out.nrows(), self.count));
            self.scratch.with(|scratch| {
                scratch.resize(2 * shape.0 * shape.1, 0.0);
                for ((packed, view), cosines) in
                    self.views.iter().zip([&items.points, &items.convolved]).zip(scratch.chunks_mut(shape.0 * shape.1))
                {
                    packed.multiply(
                        view.view().slice(s![range.clone(), ..]),
                        ArrayViewMut2::from_shape(shape, cosines).expect("sized above"),
                        false,
                    );
                }
                // On the unit sphere, exp(-|a - b|^2 / 2) is exp(cosine - 1).
                rows::exp(scratch);
                let (kernel, other) = scratch.split_at_mut(shape.0 * shape.1);
                vectorized(
                    #[inline(always)]
                    || {
                        for ((kernel, other), item) in
                            kernel.chunks_mut(self.count).zip(other.chunks_mut(self.count)).zip(range)
                        {
                            kernel
                                .iter_mut()
                                .zip(&*other)
                                .for_each(|(sum, other)| *sum = (*sum + other) * (1.0 / std::f32::consts::E));
                            let (Some(places), Some(layout)) = (&self.places, &items.layout) else { continue };
                            other.fill(1.0);
                            for (axis, own) in layout.row(item).iter().enumerate() {
                                other
                                    .iter_mut()
                                    .zip(rows::row(places, axis))
                                    .for_each(|(sum, place)| *sum += (own - place) * (own - place));
                            }
                            kernel.iter_mut().zip(&*other).for_each(|(sum, squared)| *sum += 1.0 / squared);
                        }
                    },
                );
                take(ArrayView2::from_shape(shape, kernel).expect("sized above"), out);
            });
        });
    }

    fn matrix(&self, items: &Views) -> Array2<f32> {
        let mut matrix = Array2::zeros((items.points.items(), self.count));
        self.for_bands(items, &mut matrix, |kernel, mut out| out.assign(&kernel));
        matrix
    }
}

/// An item's best class by its scores.
#[derive(Clone, Copy, Debug)]
pub struct Opinion {
    pub class: usize,
    pub score: f32,
    /// Over the next class.
    pub lead: f32,
}

pub fn opinions(scores: &Array2<f32>) -> Vec<Opinion> {
    let opinion = |row: &[f32]| {
        let [class, next] = if row.len() > 1 { rows::top_two(row) } else { [0, 0] };
        Opinion { class, score: row[class], lead: row[class] - row[next] }
    };
    scores.as_slice().expect("standard layout").par_chunks(scores.ncols()).with_min_len(256).map(opinion).collect()
}

/// A score for each item and class, about 1 for the item's class and 0 for the others.
///
/// A labelled item has the scores that it would get without its own label.
pub fn scores(views: &Views, labels: &Labels, params: &RidgeParams) -> Result<Array2<f32>> {
    let (members, classes) = (labels.members(), labels.classes().len());
    let labelled = labels.labelled().map(|(item, _)| item).collect_vec();
    // Classes take turns, so that each has centres of its own.
    let turns = members.iter().flat_map(|members| members.iter().enumerate()).sorted();
    let centres = turns.take(params.centres.max(2 * classes)).map(|(_, &item)| item).sorted().collect_vec();
    crate::memory::require_room("the ridge", 32 * centres.len().pow(2))?;
    let targets = |items: &[usize]| {
        Array2::from_shape_fn((items.len(), classes), |(at, class)| f32::from(labels.class(items[at]) == Some(class)))
    };
    let chosen = views.select(&centres)?;
    let kernel = Kernel::new(&chosen);
    let among = kernel.matrix(&chosen);
    let squares = |matrix: &Array2<f32>| matrix.pow2().sum_axis(Axis(1));
    // The inverse of a matrix is its whitener times that whitener's transpose.
    let solved = |root: &Array2<f32>, right: Array2<f32>| {
        dense::product(root.view(), dense::product(root.t(), right.view()).view())
    };
    // A label's leverage is its own share in its item's scores.
    let (weights, leverages) = if centres.len() == labelled.len() {
        let root = factor::whitener(among.view(), params.penalty);
        (solved(&root, targets(&centres)), (1.0 - params.penalty * squares(&root)).to_vec())
    } else {
        // Nystrom's method: ordinary ridge regression on the whitened kernel to the centres.
        let whitener = factor::whitener(among.view(), 1e-3);
        let (mut gram, mut moments) = (Array2::zeros(among.dim()), Array2::zeros((centres.len(), classes)));
        for items in labelled.chunks(4096) {
            let mapped = dense::product(kernel.matrix(&views.select(items)?).view(), whitener.view());
            gram += &dense::product(mapped.t(), mapped.view());
            moments += &dense::product(mapped.t(), targets(items).view());
        }
        let root = factor::whitener(gram.view(), params.penalty);
        let mean_leverage = (centres.len() as f32 - params.penalty * squares(&root).sum()) / labelled.len() as f32;
        (dense::product(whitener.view(), solved(&root, moments).view()), vec![mean_leverage; labelled.len()])
    };
    let (weights, mut scores) = (Packed::new(weights.view()), Array2::zeros((labels.items(), classes)));
    kernel.for_bands(views, &mut scores, |kernel, out| weights.multiply(kernel, out, false));
    for ((item, class), leverage) in labels.labelled().zip(leverages) {
        scores[[item, class]] -= leverage;
        scores.row_mut(item).mapv_inplace(|score| score / (1.0 - leverage).max(1e-4));
    }
    Ok(scores)
}

#[cfg(test)]
mod tests {
    use super::*;
    use kinlabel_kernels::random_matrix;

    #[test]
    fn a_labelled_item_is_scored_as_if_it_had_no_label() {
        let view =
            |seed| Features::from_array(rows::mapped(random_matrix(30, 5, seed).view(), rows::normalize)).unwrap();
        let views = Views { points: view(1), convolved: view(2), layout: Some(view(3)) };
        let labels =
            Labels::new(&(0..30).map(|item| (item < 12).then(|| (item % 3).to_string())).collect_vec()).unwrap();
        let all = scores(&views, &labels, &RidgeParams::default()).unwrap();
        for item in 0..12 {
            let without = scores(&views, &labels.keeping(|other| other != item), &RidgeParams::default()).unwrap();
            assert!((&all.row(item) - &without.row(item)).abs().sum() < 1e-3, "item {item}");
        }
    }
}
