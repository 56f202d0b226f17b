//! What speaks for a row's predicted class. These features mean the same in any collection.

use kinlabel_kernels::{dense, rows};
use ndarray::{Array2, Axis};
use rayon::prelude::*;

use crate::Result;
use crate::data::Features;
use crate::pipeline::{Fit, Learner};
use crate::refine::Head;

/// Rows whose scores are held at a time.
const BATCH: usize = 16_384;
const ROWS_PER_TASK: usize = 256;
/// The head's margin counts in full up to about this many log-odds, and by its logarithm beyond.
const HEAD_MARGIN_SCALE: f32 = 3.0;

/// A row's two likeliest classes, and what speaks for the first. A margin is how far that class's score lies above
/// the best of the others.
#[derive(Clone, Copy, Debug)]
pub struct RowFeatures {
    pub class: usize,
    pub runner_up: usize,
    /// The ridge's margin, from -1 to 1.
    pub margin: f32,
    /// The ridge's largest score, from 0 to 1.
    pub familiarity: f32,
    /// The margin of the refinement's head.
    pub head_margin: f32,
    /// The mean cosine of its convolved point to those of its class.
    pub cohesion: f32,
    /// The margin of that.
    pub cluster_margin: f32,
}

/// What a fit has made of the classes, from which any row's features follow.
pub struct FittedClasses<'a> {
    learner: &'a Learner<'a>,
    fit: &'a Fit,
    pub head: Head,
    top_two: Vec<[usize; 2]>,
    /// The mean convolved point of each predicted class.
    means: Array2<f32>,
}

impl<'a> FittedClasses<'a> {
    pub fn new(learner: &'a Learner<'a>, fit: &'a Fit) -> Self {
        let all_rows = (0..fit.probabilities.nrows()).into_par_iter().with_min_len(ROWS_PER_TASK);
        let top_two: Vec<[usize; 2]> = all_rows.map(|row| rows::top_two(rows::row(&fit.probabilities, row))).collect();

        let means = class_means(learner.convolved(), &top_two, fit.probabilities.ncols());
        Self { learner, fit, head: learner.refiner().head(&fit.probabilities), top_two, means }
    }

    pub fn class(&self, row: usize) -> usize {
        self.top_two[row][0]
    }

    /// The mean of the `points` of each predicted class.
    pub fn means_of(&self, points: &Features) -> Array2<f32> {
        class_means(points, &self.top_two, self.means.nrows())
    }

    /// The weighted fraction of a row's neighbours that got its class.
    pub fn agreement(&self, row: usize) -> f32 {
        let neighbors = self.learner.refiner().averaging.row(row);
        neighbors.filter(|&(other, _)| self.class(other as usize) == self.class(row)).map(|(_, weight)| weight).sum()
    }

    pub fn features(&self, rows: &[usize]) -> Result<Vec<RowFeatures>> {
        let mut features = Vec::with_capacity(rows.len());
        for batch in rows.chunks(BATCH) {
            let mut log_odds = Array2::zeros((batch.len(), self.means.nrows()));
            self.head.log_odds(self.learner.refiner().points.select(batch)?.view(), log_odds.view_mut(), |_, _| {});
            let cosines = dense::product(self.learner.convolved().select(batch)?.view(), self.means.t());
            let of_row =
                |(at, &row): (usize, &usize)| self.of_row(row, rows::row(&log_odds, at), rows::row(&cosines, at));
            features.par_extend(batch.par_iter().enumerate().with_min_len(ROWS_PER_TASK).map(of_row));
        }
        Ok(features)
    }

    fn of_row(&self, row: usize, log_odds: &[f32], cosines: &[f32]) -> RowFeatures {
        let [class, runner_up] = self.top_two[row];
        let ridge = self.fit.margins[row];
        let margin = if ridge.class == class { ridge.margin } else { -ridge.margin };
        RowFeatures {
            class,
            runner_up,
            margin: margin.clamp(-1.0, 1.0),
            familiarity: ridge.score.clamp(0.0, 1.0),
            head_margin: (margin_of(class, log_odds) / HEAD_MARGIN_SCALE).asinh(),
            cohesion: cosines[class],
            cluster_margin: margin_of(class, cosines),
        }
    }
}

/// The mean of the points that each class is the first of the `top_two` for.
fn class_means(points: &Features, top_two: &[[usize; 2]], classes: usize) -> Array2<f32> {
    let mut means = Array2::zeros((classes, points.dimensions()));
    let mut sizes = vec![0.0; classes];
    for (row, &[class, _]) in top_two.iter().enumerate() {
        means.row_mut(class).scaled_add(1.0, &ndarray::aview1(points.row(row)));
        sizes[class] += 1.0;
    }
    for (mut mean, size) in means.axis_iter_mut(Axis(0)).zip(sizes) {
        mean /= f32::max(size, 1.0);
    }
    means
}

fn margin_of(class: usize, scores: &[f32]) -> f32 {
    let [best, next] = rows::top_two(scores);
    scores[class] - scores[if best == class { next } else { best }]
}
