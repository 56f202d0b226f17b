//! Features as points whose squared distances are safe to take by matrix products.
//!
//! Such a product computes |x|² - 2 x·y + |y|², which overflows if the features are huge and cancels if they lie far
//! from the origin. So the points are scaled and centred as they are read.

use itertools::izip;
use kinlabel_kernels::{random, rows, vectorized};
use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;

use crate::data::{Features, Metric, RankedLists};

/// The centre is the median of this many points.
const CENTRE_SAMPLE: usize = 63;
// The least work that is handed to a thread.
const VALUES_PER_TASK: usize = 1 << 16;
const ROWS_PER_TASK: usize = 256;
const DISTANCES_PER_TASK: usize = 1024;

/// The features scaled, to unit length for the cosine, and moved near the origin. No copy is kept.
pub struct Points<'a> {
    features: ArrayView2<'a, f32>,
    frame: Frame,
    row_scales: Vec<RowScale>,
}

/// What two sets of points must share for the distances between them to make sense.
#[derive(Clone)]
struct Frame {
    metric: Metric,
    /// The power of two that scales every row, if the metric is Euclidean.
    scale: f32,
    centre: Vec<f32>,
}

/// A row's scale as two factors, since one float cannot bring every row to unit length.
#[derive(Clone, Copy)]
struct RowScale {
    power_of_two: f32,
    /// One over the row's length after the first factor, or 1 if the metric is Euclidean.
    inverse_length: f32,
}

impl RowScale {
    fn new(row: &[f32], frame: &Frame) -> Self {
        match frame.metric {
            Metric::Euclidean => Self { power_of_two: frame.scale, inverse_length: 1.0 },
            Metric::Cosine => Self::to_unit_length(row),
        }
    }

    fn to_unit_length(row: &[f32]) -> Self {
        let power_of_two = rows::power_of_two_scale(rows::max_abs(row));
        let squared_length = vectorized(
            #[inline(always)]
            || rows::sum_pairs(row, row, |x, _| (x * power_of_two) * (x * power_of_two)),
        );
        let inverse_length = if squared_length > 0.0 { squared_length.sqrt().recip() } else { 0.0 };
        Self { power_of_two, inverse_length }
    }

    #[inline(always)]
    fn apply(self, value: f32) -> f32 {
        value * self.power_of_two * self.inverse_length
    }
}

impl<'a> Points<'a> {
    /// Chooses a scale and a centre that suit `features`.
    pub fn new(features: &'a Features, metric: Metric) -> Self {
        let magnitude = features.values().par_chunks(VALUES_PER_TASK).map(rows::max_abs).reduce(|| 0.0, f32::max);
        let uncentred =
            Frame { metric, scale: rows::power_of_two_scale(magnitude), centre: vec![0.0; features.dimensions()] };
        let mut points = Self::in_frame(features, uncentred);
        // A median is one of the values, so whole numbers stay whole and their ties stay exact.
        let sample = points.gather(random::sample(points.len(), CENTRE_SAMPLE));
        points.frame.centre = sample.columns().into_iter().map(|column| median(column.to_vec())).collect();
        points
    }

    fn in_frame(features: &'a Features, frame: Frame) -> Self {
        let rows = features.values().par_chunks(features.dimensions()).with_min_len(ROWS_PER_TASK);
        let row_scales = rows.map(|row| RowScale::new(row, &frame)).collect();
        Self { features: features.view(), frame, row_scales }
    }

    /// Other features, scaled and moved as these are.
    pub fn in_same_frame<'b>(&self, features: &'b Features) -> Points<'b> {
        Points::in_frame(features, self.frame.clone())
    }

    /// The number of points.
    pub fn len(&self) -> usize {
        self.features.nrows()
    }

    /// The number of coordinates of each.
    pub fn dimensions(&self) -> usize {
        self.features.ncols()
    }

    /// Writes one point's coordinates to `out`.
    pub fn write(&self, item: usize, out: &mut [f32]) {
        let row = rows::row(self.features, item);
        let scale = self.row_scales[item];
        let coordinates = izip!(out, row, &self.frame.centre);
        vectorized(
            #[inline(always)]
            || {
                for (out, &value, centre) in coordinates {
                    *out = scale.apply(value) - centre;
                }
            },
        );
    }

    /// A row of coordinates for each of `items`.
    pub fn gather(&self, items: impl IntoIterator<Item = usize, IntoIter: ExactSizeIterator>) -> Array2<f32> {
        let items = items.into_iter();
        let shape = (items.len(), self.dimensions());
        let mut values = vec![0.0; items.len() * self.dimensions()];
        for (item, out) in items.zip(values.chunks_mut(self.dimensions())) {
            self.write(item, out);
        }
        Array2::from_shape_vec(shape, values).expect("sized above")
    }

    /// The distance between `item` and an item of `other`, taken directly and so without a product's cancellation.
    ///
    /// It is 1 - cos for the cosine. A Euclidean distance is that of the features times a fixed power of two.
    pub fn distance(&self, item: usize, other: &Points, other_item: usize) -> f32 {
        let left = rows::row(self.features, item);
        let left_scale = self.row_scales[item];
        let right = rows::row(other.features, other_item);
        let right_scale = other.row_scales[other_item];
        let squared = vectorized(
            #[inline(always)]
            || rows::sum_pairs(left, right, |x, y| (left_scale.apply(x) - right_scale.apply(y)).powi(2)),
        );
        match self.frame.metric {
            // Between unit vectors, |x - y|² = 2 (1 - cos).
            Metric::Cosine => squared / 2.0,
            Metric::Euclidean => squared.sqrt(),
        }
    }

    /// The distance from each item to each entry of its list, in the order of `lists.ids()`.
    pub fn distances(&self, lists: &RankedLists) -> Vec<f32> {
        let entries = lists.ids().par_iter().enumerate().with_min_len(DISTANCES_PER_TASK);
        entries.map(|(at, &other)| self.distance(at / lists.depth(), self, other as usize)).collect()
    }
}

/// The middle value, or the larger of the two in the middle.
fn median(mut values: Vec<f32>) -> f32 {
    let middle = values.len() / 2;
    values.select_nth_unstable_by(middle, f32::total_cmp);
    values[middle]
}
