//! Tells a table of measurements from an embedding, by the numbers alone.
//!
//! An embedding's columns share one unit, and a row's direction says nearly all. Measurements each have a unit of
//! their own, or differ in how large they are. Comparing their directions would lose either.

use itertools::Itertools;
use kinlabel_kernels::{dense, factor, rows};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};

use crate::data::statistics::{mean, median, quantile};

/// Columns are on different scales if the widest spreads this many times as far as the narrow ones. In the
/// transformers that were measured the ratio stays below 4.
const UNEVEN_RATIO: f32 = 6.0;
/// The fraction of the columns that count as narrow. An embedding may have a few that hardly vary.
const NARROW_FRACTION: f32 = 0.125;
/// Where spreads differ for another reason, the widest must be this many times the median. ResNet-50's reaches 30.
const GROSS_RATIO: f32 = 200.0;
/// With fewer rows, spreads differ and lengths fall into groups by chance.
const FEWEST_ROWS: usize = 20;
/// This many columns without a negative value are counts or ReLU outputs, of which the rare ones spread little.
const ACTIVATIONS_FROM: usize = 256;
/// The leading columns that must look like principal components.
const LEADING_COMPONENTS: usize = 6;
/// A column is centred if its mean is below this fraction of its spread.
const CENTRED_BELOW: f32 = 0.2;
/// How far rounding can move the length of a normalised row.
const LENGTH_TOLERANCE: f32 = 1e-5;
/// Lengths stand out if their logarithm varies this many times as much as the directions do along any one axis. In
/// the backbones that were measured the ratio stays below 0.7.
const LENGTHS_STAND_OUT: f32 = 2.0;
/// Directions are only noise if no axis has this many times the variance that noise would give the strongest.
const STRUCTURE_FROM: f32 = 2.0;
/// Lengths are in groups if some run of them is spread this many times as thinly as is usual on each side of it.
const GAP_RATIO: f32 = 4.0;
/// Such a run holds one row in this many, and at least [`SHORTEST_RUN`].
const ROWS_PER_RUN: usize = 20;
const SHORTEST_RUN: usize = 10;
/// The lengths in such a run must differ by about this fraction.
const NARROWEST_GAP: f32 = 0.1;
/// A gap is one of size alone if one row in this many is nearest in direction to a row across it.
const ROWS_PER_CROSSING: usize = 20;

/// Whether these rows should be standardised, and keep their lengths.
pub fn are_measurements(sample: ArrayView2<f32>) -> bool {
    let lengths = sample.map_axis(Axis(1), |row| row.dot(&row).sqrt());
    !are_normalised(&lengths, sample.ncols()) && (has_uneven_columns(sample) || differs_in_size(sample, &lengths))
}

/// How far each column's values lie from its median, as a root mean square; 0 for a constant column.
///
/// Values at the median do not count, so that a column which is mostly zero does not seem to have a finer unit.
pub fn spreads(sample: ArrayView2<f32>) -> Array1<f32> {
    let spread = |column: ArrayView1<f32>| {
        let column = column.to_vec();
        let middle = median(column.clone());
        let squares = column.iter().filter(|&&value| value != middle).map(|&value| f64::from(value - middle).powi(2));
        mean(squares).sqrt() as f32
    };
    ndarray::Zip::from(sample.columns()).par_map_collect(spread)
}

/// Whether all rows have one short length, as normalised rows and joined views have.
fn are_normalised(lengths: &Array1<f32>, dimensions: usize) -> bool {
    let is_like_first = |length: &f32| (length - lengths[0]).abs() <= LENGTH_TOLERANCE * lengths[0];
    lengths[0].powi(2) <= dimensions as f32 && lengths.iter().all(is_like_first)
}

fn has_uneven_columns(sample: ArrayView2<f32>) -> bool {
    let spreads = spreads(sample);
    let varying = spreads.iter().copied().filter(|&spread| spread > 0.0).collect_vec();
    let widest = rows::max_abs(&varying);
    let are_activations = sample.ncols() >= ACTIVATIONS_FROM && sample.iter().all(|&value| value >= 0.0);
    if sample.nrows() < FEWEST_ROWS || are_activations || are_principal_components(sample, &spreads) {
        return widest > GROSS_RATIO * median(varying);
    }
    widest > UNEVEN_RATIO * quantile(varying, NARROW_FRACTION)
}

/// Whether the leading columns are centred and come widest first. The narrow ones that follow are then mostly noise.
fn are_principal_components(sample: ArrayView2<f32>, spreads: &Array1<f32>) -> bool {
    let means = factor::mean_row(sample);
    let mut leading = means.iter().zip(spreads).take(LEADING_COMPONENTS);
    let are_centred = leading.all(|(mean, spread)| mean.abs() < CENTRED_BELOW * spread);
    let (leading, rest) = spreads.view().split_at(Axis(0), LEADING_COMPONENTS.min(spreads.len() / 2));
    let widest_of_rest = rest.fold(0.0, |widest, &spread| spread.max(widest));
    // The spreads are those of a sample, so neighbouring components may have changed places.
    are_centred && leading.mean().is_some_and(|spread| spread > widest_of_rest)
}

/// Whether the rows' lengths tell something that their directions do not.
///
/// Lengths that merely vary, as the totals of counts do, are a nuisance beside directions that have structure.
fn differs_in_size(sample: ArrayView2<f32>, lengths: &Array1<f32>) -> bool {
    let kept = lengths.iter().positions(|length| length.is_normal()).collect_vec();
    if kept.len() < FEWEST_ROWS {
        return false;
    }
    let log_lengths = lengths.select(Axis(0), &kept).mapv(f32::ln);
    let directions = rows::mapped(sample.select(Axis(0), &kept).view(), rows::normalize);
    lengths_are_all_that_varies(&directions, &log_lengths) || has_gap_of_size(&directions, &log_lengths)
}

fn lengths_are_all_that_varies(directions: &Array2<f32>, log_lengths: &Array1<f32>) -> bool {
    let centred = directions - &factor::mean_row(directions.view());
    let (count, dimensions) = (centred.nrows() as f32, centred.ncols() as f32);
    let mean_variance = centred.pow2().sum() / (count * dimensions);
    let Ok(axis) = factor::principal_axes(centred.view(), 1) else { return false };
    let strongest = dense::product(centred.view(), axis.view()).pow2().sum() / count;
    // The largest eigenvalue of a covariance of pure noise (Marchenko and Pastur, 1967). Rounding is noise too.
    let strongest_in_noise = mean_variance * (1.0 + (dimensions / count).sqrt()).powi(2) + f32::EPSILON;
    log_lengths.var(0.0) > LENGTHS_STAND_OUT * strongest && strongest < STRUCTURE_FROM * strongest_in_noise
}

/// Whether the lengths fall into groups, and rows of different groups point the same way.
fn has_gap_of_size(directions: &Array2<f32>, log_lengths: &Array1<f32>) -> bool {
    let Some(gap) = widest_gap(log_lengths) else { return false };
    let mut cosines = dense::product(directions.view(), directions.t());
    cosines.diag_mut().fill(f32::MIN);
    let crosses = |&row: &usize| {
        let nearest = rows::argmax(rows::row(&cosines, row));
        (log_lengths[row] < gap) != (log_lengths[nearest] < gap)
    };
    (0..log_lengths.len()).filter(crosses).count() * ROWS_PER_CROSSING >= log_lengths.len()
}

/// A value in the deepest valley of the density of the logarithms in `values`, if they have a clear one.
fn widest_gap(values: &Array1<f32>) -> Option<f32> {
    let sorted = values.iter().copied().sorted_by(f32::total_cmp).collect_vec();
    let run = (sorted.len() / ROWS_PER_RUN).max(SHORTEST_RUN);
    let widths = sorted.windows(run).map(|run| run[run.len() - 1] - run[0]).collect_vec();
    let usual = |widths: &[f32]| if widths.is_empty() { f32::INFINITY } else { median(widths.into()) };
    let is_valley = |&at: &usize| widths[at] > GAP_RATIO * usual(&widths[..at]).max(usual(&widths[at + 1..]));
    let wide_enough = (0..widths.len()).filter(|&at| widths[at] > NARROWEST_GAP);
    let valley = wide_enough.filter(is_valley).max_by(|&a, &b| widths[a].total_cmp(&widths[b]))?;
    let steps = sorted[valley..][..run].iter().tuple_windows();
    let (below, above) = steps.max_by(|(a, b), (c, d)| (*b - *a).total_cmp(&(*d - *c)))?;
    Some(below.midpoint(*above))
}
