//! Makes a scorer that imitates a fit without its graph, and finds out how far it can be trusted.
//!
//! A scorer looks surer than it is on the rows that it was made from. So trial scorers are made with some rows hidden,
//! or whole sites if those are known, and are judged on the hidden ones.

use itertools::Itertools;
use kinlabel_kernels::random;
use ndarray::{Array2, Axis};

use super::examples::Examples;
use super::scorer::{PointFeatures, Scorer};
use crate::Result;
use crate::classifier::calibration::{Calibration, Observation};
use crate::config::Settings;
use crate::data::statistics::{median, quantile};
use crate::data::{Features, Labels, RowPrediction, Sites};
use crate::refine::{self, Head};

/// The rows that are imitated beside the labelled ones, and the most of those that a trial sees.
const SAMPLE: usize = 4096;
/// One part in this many is hidden from a trial.
const FOLDS: usize = 4;
/// Without sites, only a class with this many labels has any hidden.
const HIDDEN_FROM: usize = 8;
/// The weights of the head and of the examples that are tried. The first wins a tie.
const BLENDS: [(f32, f32); 3] = [(1.0, 0.0), (0.5, 20.0), (0.1, 20.0)];
/// Where the calibration starts: a larger margin is surer. It matters only in tiny collections.
const STARTING_CALIBRATION: Calibration<{ PointFeatures::COUNT }> = Calibration([-1.0, 1.5, 0.0, 0.0]);
const STARTING_PRECISION: f32 = 1.0;
/// Where the fit is wrong, the truth is taken to be one of this many other classes.
const PLAUSIBLE_RIVALS: usize = 2;
/// An item is unlike a class without examples below this fraction of the median cosine.
const UNFAMILIAR_BELOW: f32 = 0.5;
/// The least likeness may shut out this fraction of the rows, or as many as the fit found unfamiliar.
const FALSE_ALARMS: f32 = 0.02;

/// A fit that is to be imitated.
pub struct Teacher<'a> {
    pub points: &'a Features<'static>,
    pub probabilities: &'a Array2<f32>,
    pub predictions: &'a [RowPrediction],
    /// The head that comes closest to it.
    pub head: &'a Head,
    pub labels: &'a Labels,
    /// The site of each row, and the accuracy to expect at a new one.
    pub sites: Option<(&'a Sites, f64)>,
}

/// What turns a scorer's features into a confidence and a status.
#[derive(Clone, Debug, PartialEq)]
pub struct Trust {
    pub calibration: Calibration<{ PointFeatures::COUNT }>,
    /// Below this an item is unlike its class.
    pub least_likeness: f32,
    /// The same for a class without examples.
    pub least_cosine: f32,
}

impl Trust {
    pub fn is_unfamiliar(&self, point: &PointFeatures) -> bool {
        if point.likeness > 0.0 { point.likeness < self.least_likeness } else { point.cosine < self.least_cosine }
    }
}

/// A hidden row, and what a trial made of it.
type Judged = (usize, PointFeatures);

impl Teacher<'_> {
    pub(super) fn distil(&self, settings: &Settings) -> Result<(Scorer, Trust)> {
        let labelled = self.labels.labelled().map(|(row, _)| row).collect_vec();
        let others = random::sample(self.labels.items(), SAMPLE);
        let some_labelled = random::sample(labelled.len(), SAMPLE).into_iter().map(|at| labelled[at]);
        let sample = some_labelled.merge(others.iter().copied()).dedup().collect_vec();

        let mut by_blend = vec![Vec::new(); BLENDS.len()];
        for hidden in self.folds(&sample) {
            for (judged, more) in by_blend.iter_mut().zip(self.trial(&sample, &hidden, settings)?) {
                judged.extend(more);
            }
        }
        let expected_right = |judged: &Vec<Judged>| judged.iter().map(|one| self.probability_right(one)).sum::<f32>();
        let best = by_blend.iter().map(expected_right).position_min_by(|a, b| b.total_cmp(a)).unwrap_or_default();

        let imitated = labelled.into_iter().merge(others).dedup().collect_vec();
        let examples = Examples::fit(self.points, self.probabilities, &imitated, self.labels, &settings.ridge)?;
        Ok((blend(self.head, examples.as_ref(), BLENDS[best]), self.trust(&by_blend[best])))
    }

    /// The rows of the `sample` that each trial hides, in order. None hides all or nothing.
    fn folds(&self, sample: &[usize]) -> Vec<Vec<usize>> {
        let folds = match self.sites {
            Some((sites, _)) => {
                let in_fold = |fold: usize, row: usize| sites.of(row).is_some_and(|site| site % FOLDS == fold);
                (0..FOLDS).map(|fold| sample.iter().copied().filter(|&row| in_fold(fold, row)).collect()).collect()
            }
            None => {
                let members = self.labels.members();
                let is_spare =
                    |&row: &usize| self.labels.class(row).is_none_or(|class| members[class].len() >= HIDDEN_FROM);
                let spare = sample.iter().copied().filter(is_spare).collect_vec();
                vec![random::sample(spare.len(), spare.len() / FOLDS).into_iter().map(|at| spare[at]).collect_vec()]
            }
        };
        folds.into_iter().filter(|hidden| (1..sample.len()).contains(&hidden.len())).collect()
    }

    /// What each blend makes of the `hidden` rows, when it has seen only the rest of the `sample`.
    fn trial(&self, sample: &[usize], hidden: &[usize], settings: &Settings) -> Result<Vec<Vec<Judged>>> {
        let is_seen = |row: usize| hidden.binary_search(&row).is_err() && sample.binary_search(&row).is_ok();
        let seen = sample.iter().copied().filter(|&row| is_seen(row)).collect_vec();
        let points = self.points.select(&seen)?;
        let probabilities = self.probabilities.select(Axis(0), &seen);
        let head =
            Head::fit(points.view(), &refine::scatter(points.view()), probabilities.view(), &settings.refinement);
        let labels = self.labels.keeping(is_seen);
        let examples = Examples::fit(self.points, self.probabilities, &seen, &labels, &settings.ridge)?;

        let points = self.points.select(hidden)?;
        let judge = |&weights: &(f32, f32)| {
            let (_, features) = blend(&head, examples.as_ref(), weights).score(&points)?;
            Ok(hidden.iter().copied().zip(features).collect())
        };
        BLENDS.iter().map(judge).collect()
    }

    /// A scorer is right where it repeats a right prediction, and now and then where it departs from a wrong one.
    fn probability_right(&self, &(row, features): &Judged) -> f32 {
        let prediction = self.predictions[row];
        let confidence = if self.labels.class(row).is_some() { 1.0 } else { prediction.confidence };
        let rivals = (self.labels.classes().len() - 1).min(PLAUSIBLE_RIVALS) as f32;
        match (features.class == prediction.class, prediction.unfamiliar) {
            (true, _) | (false, true) => confidence,
            (false, false) => (1.0 - confidence) / rivals,
        }
    }

    fn trust(&self, judged: &[Judged]) -> Trust {
        let observation =
            |one: &Judged| Observation { features: one.1.vector(), right: self.probability_right(one), weight: 1.0 };
        let observations = judged.iter().map(observation).collect_vec();
        let mut calibration = STARTING_CALIBRATION.updated(&observations, STARTING_PRECISION);
        if let Some((_, accuracy)) = self.sites {
            calibration =
                calibration.with_mean(&judged.iter().map(|(_, point)| point.vector()).collect_vec(), accuracy);
        }

        let (unfamiliar, familiar): (Vec<&Judged>, Vec<&Judged>) = judged
            .iter()
            .filter(|(_, point)| point.likeness > 0.0)
            .partition(|(row, _)| self.predictions[*row].unfamiliar);
        let usual_own = median(familiar.iter().map(|(_, point)| point.likeness).collect());
        let usual_next = median(familiar.iter().map(|(_, point)| point.likeness_to_runner_up).collect());
        let likenesses = unfamiliar.iter().chain(&familiar).map(|(_, point)| point.likeness).collect_vec();
        let shut_out = (unfamiliar.len() as f32 / likenesses.len().max(1) as f32).max(FALSE_ALARMS);
        Trust {
            calibration,
            least_likeness: quantile(likenesses, shut_out).min(usual_own.midpoint(usual_next)),
            least_cosine: UNFAMILIAR_BELOW * median(judged.iter().map(|(_, point)| point.cosine).collect()),
        }
    }
}

fn blend(head: &Head, examples: Option<&Examples>, (head_weight, of_examples): (f32, f32)) -> Scorer {
    let weighted = |examples: &Examples| Examples { weights: &examples.weights * of_examples, ..examples.clone() };
    Scorer { head: head.clone(), head_weight, examples: examples.map(weighted) }
}
