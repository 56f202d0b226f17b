//! A model is the prepared space and one head, which label each new item on its own.

use itertools::Itertools;
use kinlabel_embed::Provenance;
use kinlabel_kernels::{random, rows};
use ndarray::Array2;

use crate::classifier::calibration::{Calibration, Observation};
use crate::config::Settings;
use crate::data::statistics::median;
use crate::data::{Cropping, Features, Labels, RowPrediction, Views};
use crate::pipeline::{Fit, Workspace};
use crate::preprocess::{Join, Space};
use crate::refine::{Head, Refiner};
use crate::{Error, Result, Run, memory};

/// Rows on which the head's confidence is fitted.
const SAMPLE: usize = 4096;
/// Where that fit starts: a larger margin is surer. So many rows outweigh it, and it matters only in tiny collections.
const STARTING_CALIBRATION: Calibration<3> = Calibration([-1.0, 1.5, 0.0]);
const STARTING_PRECISION: f32 = 1.0;
/// An item is unlike its class below this fraction of the median cosine.
const UNFAMILIAR_BELOW: f32 = 0.5;
/// Where the fit is wrong, the truth is taken to be one of this many other classes.
const PLAUSIBLE_RIVALS: usize = 2;

/// What `classify` learnt, in a size that does not depend on the number of items. docs/formats.md describes its file.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub(super) classes: Vec<String>,
    /// What made each view, where that is known.
    pub(super) backbones: Vec<Option<Provenance>>,
    /// Where the boxes came from, if it learnt from the subjects of pictures.
    pub(super) cropping: Option<Cropping>,
    /// The headings of the first view's features, if they had any.
    pub(super) headings: Vec<String>,
    pub(super) join: Join,
    pub(super) space: Space,
    pub(super) head: Head,
    /// Over [`HeadFeatures::vector`].
    pub(super) calibration: Calibration<3>,
    /// Below this cosine an item is unlike its class.
    pub(super) least_cosine: f32,
    pub(super) min_confidence: f64,
}

/// A point's two likeliest classes by the head, and what speaks for the first.
struct HeadFeatures {
    class: usize,
    runner_up: usize,
    /// In log-odds.
    margin: f32,
    cosine: f32,
}

impl HeadFeatures {
    fn vector(&self) -> [f32; 3] {
        [1.0, self.margin.ln_1p(), self.cosine]
    }
}

impl Model {
    /// The head that comes closest to a `fit`. `predictions` says how sure that is of each row.
    pub(crate) fn distil(
        workspace: &Workspace,
        refiner: &Refiner,
        fit: &Fit,
        predictions: &[RowPrediction],
        labels: &Labels,
        settings: &Settings,
        run: &Run,
    ) -> Result<Self> {
        let head = refiner.head(&fit.probabilities);
        let sample = random::sample(labels.items(), SAMPLE);
        let (_, of_sample) = score(&head, &refiner.points.select(&sample)?);

        // The head is right where it repeats a right prediction, and now and then where it departs from a wrong one.
        let rivals = (labels.classes().len() - 1).min(PLAUSIBLE_RIVALS) as f32;
        let observation = |(&row, features): (&usize, &HeadFeatures)| {
            let confidence = if labels.class(row).is_some() { 1.0 } else { predictions[row].confidence };
            let right = if features.class == predictions[row].class { confidence } else { (1.0 - confidence) / rivals };
            Observation { features: features.vector(), right, weight: 1.0 }
        };
        let observations = sample.iter().zip(&of_sample).map(observation).collect_vec();
        Ok(Self {
            classes: labels.classes().to_vec(),
            backbones: workspace.collection.views.iter().map(|view| view.provenance.clone()).collect(),
            cropping: workspace.collection.subjects.as_ref().map(|subjects| subjects.cropping.clone()),
            headings: workspace.collection.views.first().headings.clone(),
            join: workspace.join.clone(),
            space: Space::clone(&*workspace.chain(settings, run).space().get()?),
            head,
            calibration: STARTING_CALIBRATION.updated(&observations, STARTING_PRECISION),
            least_cosine: UNFAMILIAR_BELOW * median(of_sample.iter().map(|features| features.cosine).collect()),
            min_confidence: settings.min_confidence,
        })
    }

    /// The class names.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// The number of features that an item must have, in all its views together.
    pub fn dimensions(&self) -> usize {
        self.space.centre.len()
    }

    /// What made the features that it learnt from, or the first of their views, if that is known.
    pub fn backbone(&self) -> Option<&Provenance> {
        self.backbones[0].as_ref()
    }

    /// The same for each view.
    pub fn backbones(&self) -> &[Option<Provenance>] {
        &self.backbones
    }

    pub(crate) fn cropping(&self) -> Option<&Cropping> {
        self.cropping.as_ref()
    }

    pub(crate) fn min_confidence(&self) -> f64 {
        self.min_confidence
    }

    /// Refuses leading views that come from other backbones than its own.
    pub(crate) fn check_backbones<'p>(&self, found: impl IntoIterator<Item = Option<&'p Provenance>>) -> Result<()> {
        let known_pairs = self.backbones.iter().zip(found).filter_map(|(own, found)| own.as_ref().zip(found));
        match known_pairs.into_iter().find(|(own, found)| !own.is_like(found)) {
            Some((own, found)) => {
                Err(Error::WrongBackbone { expected: own.backbone.clone(), found: found.backbone.clone() })
            }
            None => Ok(()),
        }
    }

    /// Each row's probabilities, and its prediction.
    pub(crate) fn predict(&self, views: &Views) -> Result<(Array2<f32>, Vec<RowPrediction>)> {
        self.check_backbones([views.first().provenance.as_ref()])?;
        let wrong_widths = || Error::WrongDimensions { expected: self.view_widths(), found: views.widths() };
        let views = views.cut_to(&self.view_widths())?.ok_or_else(wrong_widths)?;
        self.check_backbones(views.iter().map(|view| view.provenance.as_ref()))?;
        let classes = self.classes.len();
        memory::require_room("the probabilities", size_of::<f32>() * views.rows() * classes)?;

        let views = views.in_order_of(&self.headings)?;
        let points = self.space.apply(&self.join.apply(&views)?)?;
        let (mut scores, features) = score(&self.head, &points);
        rows::for_each(&mut scores, |_, log_odds| rows::softmax(log_odds));
        let prediction = |features: &HeadFeatures| RowPrediction {
            class: features.class,
            runner_up: features.runner_up,
            confidence: self.calibration.confidence(&features.vector()).max(1.0 / classes as f32),
            unfamiliar: features.cosine < self.least_cosine,
        };
        Ok((scores, features.iter().map(prediction).collect()))
    }

    pub(super) fn view_widths(&self) -> Vec<usize> {
        match &self.join.centres[..] {
            [] => vec![self.dimensions()],
            centres => centres.iter().map(|centre| centre.len()).collect(),
        }
    }
}

/// Each point's log-odds for every class, and the features of its best.
fn score(head: &Head, points: &Features) -> (Array2<f32>, Vec<HeadFeatures>) {
    let mut log_odds = Array2::zeros((points.items(), head.means.nrows()));
    head.log_odds(points.view(), log_odds.view_mut(), |_, _| {});
    let features_of = |row: usize| {
        let row = rows::row(&log_odds, row);
        let [class, runner_up] = rows::top_two(row);
        HeadFeatures { class, runner_up, margin: row[class] - row[runner_up], cosine: head.cosine(class, row[class]) }
    };
    let features = (0..points.items()).map(features_of).collect();
    (log_odds, features)
}
