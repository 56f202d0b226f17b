//! A saved model: the prepared space and one head, which label each new item on its own.

mod file;

use itertools::Itertools;
use ndarray::Array2;

use crate::Result;
use crate::assess::calibration::{Calibration, Case};
use crate::assess::{Verdict, quantile};
use crate::data::{Features, Labels};
use crate::embed::Provenance;
use crate::error::require;
use crate::preprocess::Space;
use crate::refine::Head;
use kinlabel_kernels::{factor, rows};

/// Items on which the head's confidence is fitted.
const SAMPLE: usize = 4096;

/// What `classify` learnt, in a size that does not depend on the number of items. docs/formats.md describes its file.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    classes: Vec<String>,
    backbone: Option<Provenance>,
    space: Space,
    head: Head,
    /// Over 1, the logarithm of one plus the lead in log-odds, and the cosine.
    calibration: Calibration<3>,
    /// Below this cosine an item is unlike its class.
    least_cosine: f32,
    min_confidence: f64,
}

/// What a model makes of one item.
pub(crate) struct Reading {
    pub class: usize,
    pub runner_up: usize,
    pub confidence: f32,
    pub unfamiliar: bool,
    signs: [f32; 3],
}

impl Model {
    pub(crate) fn fit(
        verdict: &Verdict,
        labels: &Labels,
        space: &Space,
        backbone: Option<Provenance>,
        min_confidence: f64,
    ) -> Result<Self> {
        let (head, calibration) = (verdict.refiner.head(&verdict.probabilities), Calibration([-1.0, 1.5, 0.0]));
        let model = Self {
            classes: labels.classes().to_vec(),
            backbone,
            space: space.clone(),
            head,
            calibration,
            least_cosine: -1.0,
            min_confidence,
        };
        let sample = factor::sample(labels.items(), SAMPLE);
        let readings = model.read_points(&verdict.refiner.points.select(&sample)?).1;
        // The head is right where it repeats a right label, and now and then where it departs from a wrong one.
        let case = |(&row, reading): (&usize, &Reading)| {
            let (guess, sure) =
                (&verdict.guesses[row], if labels.class(row).is_some() { 1.0 } else { verdict.confidence[row] });
            let right = if reading.class == guess.class {
                sure
            } else {
                (1.0 - sure) / (model.classes.len() - 1).min(2) as f32
            };
            Case { signs: reading.signs, right, weight: 1.0 }
        };
        let calibration = calibration.updated(&sample.iter().zip(&readings).map(case).collect_vec(), 1.0);
        let least_cosine = 0.5 * quantile(readings.iter().map(|reading| reading.signs[2]).collect(), 0.5);
        Ok(Self { calibration, least_cosine, ..model })
    }

    /// The class names.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// The number of features that an item must have.
    pub fn dimensions(&self) -> usize {
        self.space.centre.len()
    }

    /// What made the features that it learnt from, if that is known.
    pub fn backbone(&self) -> Option<&Provenance> {
        self.backbone.as_ref()
    }

    pub(crate) fn min_confidence(&self) -> f64 {
        self.min_confidence
    }

    /// Each item's probabilities, and its reading.
    pub(crate) fn read_features(&self, features: &Features) -> Result<(Array2<f32>, Vec<Reading>)> {
        let (expected, found) = (self.dimensions(), features.dimensions());
        require!(
            expected == found,
            "the model reads {expected} features an item, but these have {found}; make them as the model's own were made"
        );
        crate::memory::require_room("the probabilities", 4 * features.items() * self.classes.len())?;
        Ok(self.read_points(&self.space.apply(features)?))
    }

    fn read_points(&self, points: &Features) -> (Array2<f32>, Vec<Reading>) {
        let mut scores = Array2::zeros((points.items(), self.classes.len()));
        self.head.cosines(points.view(), scores.view_mut(), |_, row| self.head.sharpen(row));
        let reading = |item: usize| {
            let row = rows::row(&scores, item);
            let [class, runner_up] = rows::top_two(row);
            let cosine = (row[class] - self.head.log_shares[class]) / self.head.sharpness;
            let signs = [1.0, (row[class] - row[runner_up]).ln_1p(), cosine];
            let confidence = self.calibration.confidence(&signs).max(1.0 / row.len() as f32);
            Reading { class, runner_up, confidence, unfamiliar: cosine < self.least_cosine, signs }
        };
        let readings = (0..points.items()).map(reading).collect();
        rows::for_each(&mut scores, |_, row| rows::softmax(row));
        (scores, readings)
    }
}
