//! The part of a model that scores points: `log-odds = head_weight head(x) + examples(x)`.

use itertools::Itertools;
use kinlabel_kernels::rows;
use ndarray::{Array2, s};

use super::examples::Examples;
use crate::Result;
use crate::data::Features;
use crate::refine::Head;

/// Points whose intermediate scores are held at a time.
const BATCH: usize = 8192;

#[derive(Clone, Debug, PartialEq)]
pub struct Scorer {
    pub head: Head,
    pub head_weight: f32,
    /// A model has none if it learnt from the names alone, or is of an earlier version.
    pub examples: Option<Examples>,
}

/// A point's two likeliest classes, and what speaks for the first.
#[derive(Clone, Copy)]
pub struct PointFeatures {
    pub class: usize,
    pub runner_up: usize,
    /// In log-odds.
    margin: f32,
    /// By the head.
    pub cosine: f32,
    /// To the examples of the class, and to those of the runner-up; 0 where there are none.
    pub likeness: f32,
    pub likeness_to_runner_up: f32,
}

impl PointFeatures {
    pub const COUNT: usize = 4;

    /// With a leading 1 for the intercept.
    pub fn vector(&self) -> [f32; Self::COUNT] {
        [1.0, self.margin.ln_1p(), self.cosine, self.likeness]
    }
}

impl Scorer {
    /// Each point's log-odds for every class, and the features of its best.
    pub fn score(&self, points: &Features<'static>) -> Result<(Array2<f32>, Vec<PointFeatures>)> {
        let mut log_odds = Array2::zeros((points.items(), self.head.means.nrows()));
        let mut features = Vec::with_capacity(points.items());
        for first in (0..points.items()).step_by(BATCH) {
            let batch = first..points.items().min(first + BATCH);
            let (of_batch, more) = self.score_batch(&points.select(&batch.clone().collect_vec())?)?;
            log_odds.slice_mut(s![batch, ..]).assign(&of_batch);
            features.extend(more);
        }
        Ok((log_odds, features))
    }

    fn score_batch(&self, points: &Features<'static>) -> Result<(Array2<f32>, Vec<PointFeatures>)> {
        let mut of_head = Array2::zeros((points.items(), self.head.means.nrows()));
        self.head.log_odds(points.view(), of_head.view_mut(), |_, _| {});
        let mut log_odds = &of_head * self.head_weight;
        let comparison = self.examples.as_ref().map(|examples| examples.compare(points)).transpose()?;
        if let Some(comparison) = &comparison {
            log_odds += &comparison.scores;
        }

        let features_of = |row: usize| {
            let own = rows::row(&log_odds, row);
            let [class, runner_up] = rows::top_two(own);
            let likeness = |class: usize| comparison.as_ref().map_or(0.0, |found| found.likenesses[[row, class]]);
            PointFeatures {
                class,
                runner_up,
                margin: own[class] - own[runner_up],
                cosine: self.head.cosine(class, of_head[[row, class]]),
                likeness: likeness(class),
                likeness_to_runner_up: likeness(runner_up),
            }
        };
        let features = (0..points.items()).map(features_of).collect();
        Ok((log_odds, features))
    }
}
