//! Features as points whose squared distances are safe to take by matrix products.

use ndarray::{Array2, ArrayView2, ArrayViewMut2, s};
use rayon::prelude::*;

use crate::data::{Features, Metric, RankedLists};
use kinlabel_kernels::dense::Packed;
use kinlabel_kernels::top::Nearest;
use kinlabel_kernels::{factor, rows, vectorized};

/// The features scaled, to unit length for the cosine, and moved near the origin. No copy is kept.
pub struct Points<'a> {
    features: ArrayView2<'a, f32>,
    frame: Frame,
    /// Two factors for each row, since one float cannot bring every row to unit length.
    factors: Vec<[f32; 2]>,
}

#[derive(Clone)]
struct Frame {
    metric: Metric,
    scale: f32,
    centre: Vec<f32>,
}

impl<'a> Points<'a> {
    pub fn new(features: &'a Features, metric: Metric) -> Self {
        let magnitude = features.values().par_chunks(1 << 16).map(rows::magnitude).reduce(|| 0.0, f32::max);
        let frame = Frame { metric, scale: rows::taming_factor(magnitude), centre: vec![0.0; features.dimensions()] };
        let mut points = Self::in_frame(features, frame);
        // A median is one of the values, so whole numbers stay whole and their ties stay exact.
        let sample = points.gather(factor::sample(points.len(), 63));
        for (centre, column) in points.frame.centre.iter_mut().zip(sample.columns()) {
            *centre = *column.to_vec().select_nth_unstable_by(column.len() / 2, f32::total_cmp).1;
        }
        points
    }

    fn in_frame(features: &'a Features, frame: Frame) -> Self {
        let factors = |row: &[f32]| match frame.metric {
            Metric::Euclidean => [frame.scale, 1.0],
            Metric::Cosine => {
                let taming = rows::taming_factor(rows::magnitude(row));
                let squared = vectorized(
                    #[inline(always)]
                    || rows::sum_pairs(row, row, |a, _| (a * taming) * (a * taming)),
                );
                [taming, if squared > 0.0 { squared.sqrt().recip() } else { 0.0 }]
            }
        };
        let factors = features.values().par_chunks(features.dimensions()).with_min_len(256).map(factors).collect();
        Self { features: features.view(), frame, factors }
    }

    /// Other features, scaled and moved as these are.
    pub fn alike<'b>(&self, features: &'b Features) -> Points<'b> {
        Points::in_frame(features, self.frame.clone())
    }

    pub fn len(&self) -> usize {
        self.features.nrows()
    }

    pub fn dimensions(&self) -> usize {
        self.features.ncols()
    }

    pub fn write(&self, item: usize, out: &mut [f32]) {
        let (row, [first, second]) = (rows::row(self.features, item), self.factors[item]);
        let moved = itertools::izip!(out, row, &self.frame.centre);
        vectorized(
            #[inline(always)]
            || moved.for_each(|(out, value, centre)| *out = value * first * second - centre),
        );
    }

    pub fn gather(&self, items: impl IntoIterator<Item = usize, IntoIter: ExactSizeIterator>) -> Array2<f32> {
        let items = items.into_iter();
        let mut out = vec![0.0; items.len() * self.dimensions()];
        let shape = (items.len(), self.dimensions());
        items.zip(out.chunks_mut(self.dimensions())).for_each(|(item, out)| self.write(item, out));
        Array2::from_shape_vec(shape, out).expect("sized above")
    }

    /// The distance in the metric's own units between `item` and an item of `other`, without a product's cancellation.
    pub fn distance(&self, item: usize, other: &Points, other_item: usize) -> f32 {
        let ([a, b], [c, d]) = (self.factors[item], other.factors[other_item]);
        let (left, right) = (rows::row(self.features, item), rows::row(other.features, other_item));
        let squared = vectorized(
            #[inline(always)]
            || rows::sum_pairs(left, right, |x, y| (x * a * b - y * c * d).powi(2)),
        );
        match self.frame.metric {
            Metric::Cosine => squared / 2.0,
            Metric::Euclidean => squared.sqrt(),
        }
    }

    /// The distance to each listed item.
    pub fn distances(&self, lists: &RankedLists) -> Vec<f32> {
        let distance = |(at, &other): (usize, &u32)| self.distance(at / lists.depth(), self, other as usize);
        lists.ids().par_iter().enumerate().with_min_len(1024).map(distance).collect()
    }

    /// Rows `[x, 1, |x|^2]`, whose product with a [`Block`] is the squared distance.
    pub fn queries<'b>(&self, items: &[u32], buffer: &'b mut Vec<f32>) -> ArrayView2<'b, f32> {
        let dimensions = self.dimensions();
        buffer.resize(items.len() * (dimensions + 2), 0.0);
        for (&item, out) in items.iter().zip(buffer.chunks_mut(dimensions + 2)) {
            let (point, rest) = out.split_at_mut(dimensions);
            self.write(item as usize, point);
            rest.copy_from_slice(&[1.0, rows::dot(point, point)]);
        }
        ArrayView2::from_shape((items.len(), dimensions + 2), buffer).expect("sized above")
    }
}

/// Candidates, packed for products with any number of queries.
pub struct Block {
    packed: Packed,
    pub ids: Vec<u32>,
}

impl Block {
    /// The most candidates in a block: a band of distances to them stays in the inner caches.
    pub const SIZE: usize = 512;

    pub fn new(points: ArrayView2<f32>, ids: Vec<u32>) -> Self {
        let dimensions = points.ncols();
        let mut extended = Array2::ones((ids.len(), dimensions + 2));
        extended.slice_mut(s![.., ..dimensions]).zip_mut_with(&points, |out, value| *out = -2.0 * value);
        for index in 0..ids.len() {
            extended[[index, dimensions]] = rows::dot(rows::row(points, index), rows::row(points, index));
        }
        Self { packed: Packed::new(extended.t()), ids }
    }

    pub fn of(points: &Points, ids: &[u32]) -> Self {
        Self::new(points.gather(ids.iter().map(|&id| id as usize)).view(), ids.to_vec())
    }

    /// A row of squared distances for each query.
    pub fn distances<'b>(&self, queries: ArrayView2<f32>, buffer: &'b mut Vec<f32>) -> std::slice::Chunks<'b, f32> {
        let shape = (queries.nrows(), self.ids.len());
        buffer.resize(buffer.len().max(shape.0 * shape.1), 0.0);
        self.packed.multiply(queries, ArrayViewMut2::from_shape(shape, buffer).expect("sized above"), false);
        buffer[..shape.0 * shape.1].chunks(shape.1)
    }

    pub fn offer(&self, distances: &[f32], nearest: &mut Nearest) {
        nearest.offer(distances, |at| self.ids[at]);
    }
}
