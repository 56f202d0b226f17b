//! A model is the prepared space and a scorer, which label each new item on its own.

use kinlabel_embed::Provenance;
use kinlabel_kernels::rows;
use ndarray::Array2;

use super::distillation::{Teacher, Trust};
use super::scorer::{PointFeatures, Scorer};
use crate::config::Settings;
use crate::data::{Cropping, RowPrediction, Views};
use crate::pipeline::Workspace;
use crate::preprocess::{Join, Space};
use crate::{Error, Result, Run, memory};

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
    pub(super) scorer: Scorer,
    pub(super) trust: Trust,
    pub(super) min_confidence: f64,
}

impl Model {
    /// The model that comes closest to a fit.
    pub(crate) fn distil(workspace: &Workspace, teacher: &Teacher, settings: &Settings, run: &Run) -> Result<Self> {
        let _task = run.task("conclude", 0);
        let (scorer, trust) = teacher.distil(settings)?;
        Ok(Self {
            classes: teacher.labels.classes().to_vec(),
            backbones: workspace.collection.views.iter().map(|view| view.provenance.clone()).collect(),
            cropping: workspace.collection.subjects.as_ref().map(|subjects| subjects.cropping.clone()),
            headings: workspace.collection.views.first().headings.clone(),
            join: workspace.join.clone(),
            space: Space::clone(&*workspace.chain(settings, run).space().get()?),
            scorer,
            trust,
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
        let (mut scores, features) = self.scorer.score(&points)?;
        rows::for_each(&mut scores, |_, log_odds| rows::softmax(log_odds));
        let prediction = |features: &PointFeatures| RowPrediction {
            class: features.class,
            runner_up: features.runner_up,
            confidence: self.trust.calibration.confidence(&features.vector()).max(1.0 / classes as f32),
            unfamiliar: self.trust.is_unfamiliar(features),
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
