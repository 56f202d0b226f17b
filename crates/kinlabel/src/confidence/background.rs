//! What the collection as a whole looks like under a fit.

use itertools::Itertools;
use kinlabel_kernels::{dense, random, rows};
use ndarray::Array2;

use super::features::{FittedClasses, RowFeatures};
use crate::Result;
use crate::data::statistics::mean;
use crate::data::{Features, Labels};
use crate::pipeline::Learner;

/// The locality is taken within a sample, since neighbours lie closer in a larger collection.
const SAMPLE_PER_CLASS: usize = 50;
const LARGEST_SAMPLE: usize = 2000;
const NEAREST: usize = 5;
/// The labels, and the other rows, from which the coverage is taken.
const COVERAGE_SAMPLE: usize = 1000;

/// All but the locality are means over the rows whose confidence is wanted.
pub struct Background {
    pub margin: f64,
    pub cohesion: f64,
    pub agreement: f64,
    /// A convolved point's cosine to the nearest label, less that of a label to the nearest other.
    pub coverage: f64,
    /// A point's cosine to its nearest points, less that to its class. It is large where each class is many tight
    /// clusters, such as the frames of one camera.
    pub locality: f64,
}

impl Background {
    /// `features` has those of each row. The means are over the unlabelled rows that `counts` accepts, or else over all.
    pub fn new(
        learner: &Learner,
        fitted: &FittedClasses,
        features: &[RowFeatures],
        counts: impl Fn(usize) -> bool,
        labels: &Labels,
    ) -> Result<Self> {
        let counted = labels.unlabelled().filter(|&row| counts(row)).collect_vec();
        let rows = if counted.is_empty() { (0..features.len()).collect() } else { counted };
        let labelled = labels.labelled().map(|(row, _)| row).collect_vec();
        Ok(Self {
            margin: mean(rows.iter().map(|&row| features[row].margin.into())),
            cohesion: mean(rows.iter().map(|&row| features[row].cohesion.into())),
            agreement: mean(rows.iter().map(|&row| fitted.agreement(row).into())),
            coverage: coverage(learner.convolved(), &rows, &labelled)?,
            locality: locality(&learner.refiner().points, fitted, labels.classes().len())?,
        })
    }
}

fn cosines(points: &Features, rows: &[usize], others: &[usize]) -> Result<Array2<f32>> {
    Ok(dense::product(points.select(rows)?.view(), points.select(others)?.view().t()))
}

fn coverage(points: &Features, rows: &[usize], labelled: &[usize]) -> Result<f64> {
    if labelled.len() < 2 {
        return Ok(0.0);
    }
    let sample =
        |rows: &[usize]| random::sample(rows.len(), COVERAGE_SAMPLE).into_iter().map(|at| rows[at]).collect_vec();
    let labelled = sample(labelled);
    // A label's nearest is itself, so it takes the one of rank 1.
    let to_label = |rows: &[usize], rank: usize| -> Result<f64> {
        let cosines = cosines(points, rows, &labelled)?;
        let of_row = |at: usize| cosines[[at, rows::top_two(rows::row(&cosines, at))[rank]]];
        Ok(mean((0..rows.len()).map(of_row).map(f64::from)))
    };
    Ok(to_label(&sample(rows), 0)? - to_label(&labelled, 1)?)
}

fn locality(points: &Features, fitted: &FittedClasses, classes: usize) -> Result<f64> {
    let means = fitted.means_of(points);
    let sample = random::sample(points.items(), (SAMPLE_PER_CLASS * classes).min(LARGEST_SAMPLE));
    let cosines = cosines(points, &sample, &sample)?;
    let of_row = |(at, &row): (usize, &usize)| {
        let nearest = rows::row(&cosines, at).iter().k_largest_by(1 + NEAREST, |a, b| a.total_cmp(b)).skip(1);
        let to_class = rows::dot(points.row(row), rows::row(&means, fitted.class(row)));
        mean(nearest.map(|&cosine| f64::from(cosine - to_class)))
    };
    Ok(mean(sample.iter().enumerate().map(of_row)))
}
