//! Chooses the values of a deep picture, one with more than 8 bits to a sample, that become black and white.
//!
//! The file's number type says little: a sensor may fill 12 of 16 bits, and a thermal picture a few hundred values
//! around 30,000. The extremes say little too, because one hot pixel or a no-data value sets them. So the range is
//! taken from percentiles, and widened to a usual one such as 0 to 65535 if it fills enough of that. A photo then
//! looks as it does in any viewer.

use itertools::Itertools;
use ndarray::{ArrayView2, s};

/// What stands for white: floats end at 1 or 255, and sensors fill 8, 10, 12, 14 or all of a file's 16 bits.
const NOMINAL_WHITES: [f64; 6] = [1.0, 255.0, 1023.0, 4095.0, 16383.0, 65535.0];
/// Samples that span less than this fraction of their nominal range, as thermal ones do, are stretched.
const MIN_SPAN: f64 = 0.25;
/// The fraction of the values that may be outliers at each end. One hot column in 256 is less.
const TAIL: f64 = 0.005;
/// The percentiles are taken from about this many pixels.
const PIXELS_SAMPLED: usize = 1 << 17;
/// A picture with fewer distinct values is a mask or a drawing, in which any value may lie far from the others.
const MIN_DISTINCT_VALUES: usize = 16;
/// Gaussian noise spans 4.6 times the mean difference of neighbouring pixels, between the percentiles. A picture that
/// spans no more than this many times that is taken for noise.
const NOISE_SPAN: f64 = 8.0;

/// The number types of deep pictures.
pub trait Sample: Copy + Into<f64> {}

impl<T: Copy + Into<f64>> Sample for T {}

/// The values that become black and white.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Levels {
    pub black: f64,
    pub white: f64,
}

impl Levels {
    /// From 0 to the largest value of an unsigned integer.
    pub fn of_bits(bits: u8) -> Self {
        Self { black: 0.0, white: f64::from(bits).exp2() - 1.0 }
    }

    /// The levels for channels that share one scale. `samples` has a row for each pixel, in reading order.
    pub fn of_picture<T: Sample>(samples: ArrayView2<T>, no_data: Option<f64>) -> Self {
        let is_data = |value: &f64| value.is_finite() && Some(*value) != no_data;
        // An odd step seldom divides the width, so it seldom keeps to a few columns.
        let step = (samples.nrows() / PIXELS_SAMPLED) | 1;
        let sampled = samples.slice(s![..;step, ..]);
        let sorted =
            sampled.iter().map(|&sample| sample.into()).filter(is_data).sorted_by(f64::total_cmp).collect_vec();
        let values = without_fill(&sorted);
        let Some(body) = Self::of_percentiles(values) else { return Self::of_bits(u8::BITS as u8) };

        // In a sparse picture, such as one of fluorescent spots, the percentiles span only the background's noise.
        if body.span() > NOISE_SPAN * body.mean_difference(samples, step, is_data) {
            return body.widened();
        }
        let dark_fill = (values[0] > sorted[0]).then_some(sorted[0]);
        let is_signal = |value: &f64| is_data(value) && Some(*value) != dark_fill;
        // A hot pixel stands alone, but a spot has neighbours.
        let spots = neighbours(samples, 1, is_signal).fold(body, |range, (a, b)| range.reaching(a.max(b), a.min(b)));
        if spots.span() > 0.0 {
            return spots.widened();
        }
        let all = samples.iter().map(|&sample| sample.into()).filter(is_signal);
        all.fold(body, |range, value| range.reaching(value, value)).widened()
    }

    /// The levels for opacity. 12-bit pictures in 16-bit files may end theirs at either.
    pub fn of_alpha<T: Sample>(samples: ArrayView2<T>) -> Self {
        let highest = samples.fold(0.0, |highest: f64, &sample| highest.max(sample.into()));
        Self { black: 0.0, white: nominal_white(highest).unwrap_or(highest) }
    }

    /// Values past the levels are clipped, and NaN is black.
    pub fn to_byte(self, value: f64) -> u8 {
        ((value - self.black) * (255.0 / self.span()) + 0.5) as u8
    }

    fn span(self) -> f64 {
        self.white - self.black
    }

    fn of_percentiles(sorted: &[f64]) -> Option<Self> {
        let outliers = (TAIL * sorted.len() as f64) as usize;
        Some(Self { black: *sorted.get(outliers)?, white: sorted[sorted.len() - 1 - outliers] })
    }

    fn reaching(self, low: f64, high: f64) -> Self {
        Self { black: self.black.min(low), white: self.white.max(high) }
    }

    /// The smallest nominal range that holds these levels, unless they span too little of it.
    fn widened(self) -> Self {
        let fills = |white: &f64| self.span() == 0.0 || self.span() >= MIN_SPAN * white;
        match nominal_white(self.white).filter(fills) {
            Some(white) if self.black >= 0.0 => Self { black: 0.0, white },
            _ => self,
        }
    }

    /// How much neighbouring pixels differ, once they are clipped to these levels.
    fn mean_difference<T: Sample>(self, samples: ArrayView2<T>, step: usize, is_data: impl Fn(&f64) -> bool) -> f64 {
        let clip = |value: f64| value.clamp(self.black, self.white);
        let mut sum = 0.0;
        let mut count = 0.0_f64;
        for (a, b) in neighbours(samples, step, is_data) {
            sum += (clip(a) - clip(b)).abs();
            count += 1.0;
        }
        sum / count.max(1.0)
    }
}

fn nominal_white(highest: f64) -> Option<f64> {
    NOMINAL_WHITES.into_iter().find(|&white| highest <= white)
}

/// Leaves out the lowest value, or the highest, if it lies further from the others than they span. That is a no-data
/// value that the file does not declare, such as -9999 or the zeros around a satellite's swath.
fn without_fill(sorted: &[f64]) -> &[f64] {
    if sorted.iter().dedup().count() < MIN_DISTINCT_VALUES {
        return sorted;
    }
    let lowest = sorted[0];
    let highest = sorted[sorted.len() - 1];
    let start = sorted.partition_point(|&value| value <= lowest);
    let end = sorted.partition_point(|&value| value < highest);
    let Some(others) = Levels::of_percentiles(&sorted[start..end]) else { return sorted };
    let start = if others.black - lowest > others.span() { start } else { 0 };
    let end = if highest - others.white > others.span() { end } else { sorted.len() };
    &sorted[start..end]
}

/// Each valid sample of every `step`th pixel, with the same channel's sample in the next pixel.
fn neighbours<T: Sample>(
    samples: ArrayView2<T>,
    step: usize,
    is_valid: impl Fn(&f64) -> bool,
) -> impl Iterator<Item = (f64, f64)> {
    let pixels = samples.slice_move(s![..-1;step, ..]);
    let next_pixels = samples.slice_move(s![1..;step, ..]);
    let pairs = pixels.into_iter().zip(next_pixels).map(|(&a, &b)| (a.into(), b.into()));
    pairs.filter(move |(a, b)| is_valid(a) && is_valid(b))
}

#[cfg(test)]
mod tests {
    use super::*;

    const PIXELS: usize = 10_000;

    fn levels(values: &[f64], no_data: Option<f64>) -> [f64; 2] {
        let found = Levels::of_picture(ArrayView2::from_shape((values.len(), 1), values).unwrap(), no_data);
        [found.black, found.white]
    }

    /// Rises from `low` to `high` in each row of 101 pixels.
    fn ramps(low: f64, high: f64) -> Vec<f64> {
        (0..PIXELS).map(|pixel| low + (high - low) * (pixel % 101) as f64 / 100.0).collect()
    }

    /// Values from 100 to 130, unrelated to their neighbours.
    fn noise() -> Vec<f64> {
        (0..PIXELS).map(|pixel| (100 + pixel * pixel * 7919 % 1009 % 31) as f64).collect()
    }

    #[test]
    fn a_picture_that_fills_a_usual_range_keeps_it() {
        assert_eq!(levels(&ramps(5000.0, 50_000.0), None), [0.0, 65535.0]);
        assert_eq!(levels(&ramps(200.0, 3000.0), None), [0.0, 4095.0]);
        assert_eq!(levels(&ramps(0.1, 0.8), None), [0.0, 1.0]);
    }

    #[test]
    fn hot_and_dead_pixels_do_not_set_the_range() {
        let mut thermal = ramps(29_000.0, 30_000.0);
        thermal[500..506].copy_from_slice(&[65535.0, 60_000.0, 50_000.0, 0.0, 7.0, f64::NAN]);
        assert_eq!(levels(&thermal, None), [29_000.0, 30_000.0]);
    }

    #[test]
    fn no_data_does_not_set_the_range_whether_or_not_it_is_declared() {
        let with_border = |fill| [vec![fill; PIXELS], ramps(2000.0, 2500.0)].concat();
        for fill in [-9999.0, 0.0, 65535.0, f32::MIN.into(), 9.97e36, f64::NAN, f64::INFINITY] {
            assert_eq!(levels(&with_border(fill), None), [2000.0, 2500.0], "{fill}");
        }
        assert_eq!(levels(&with_border(1900.0), Some(1900.0)), [2000.0, 2500.0]);
    }

    #[test]
    fn a_few_spots_set_the_range_of_a_sparse_picture_but_a_hot_pixel_does_not() {
        let mut sparse = noise();
        sparse[700..704].copy_from_slice(&[1500.0, 3000.0, 2900.0, 1400.0]);
        sparse[5000] = 65535.0;
        assert_eq!(levels(&sparse, None), [0.0, 4095.0]);
        sparse[8000..].fill(-9999.0);
        assert_eq!(levels(&sparse, None), [0.0, 4095.0]);
    }

    #[test]
    fn masks_and_flat_pictures_keep_their_values() {
        let mut dot = vec![0.0; PIXELS];
        dot[77] = 1000.0;
        assert_eq!(levels(&dot, None), [0.0, 1023.0]);
        assert_eq!(levels(&[30_000.0], None), [0.0, 65535.0]);
        assert_eq!(levels(&[f64::NAN; 4], None), [0.0, 255.0]);
    }
}
