//! Puts together all that can be said about a fit.

use super::cross_validation::CrossValidation;
use super::estimate::{Estimate, FairTests};
use super::features::CalibrationFeatures;
use super::suspects::{self, SuspectRow};
use super::{novelty, weights};
use crate::data::{ChosenBy, Labels, RowPrediction, Sparse};
use crate::pipeline::Fit;

/// How far a fit and its labels can be trusted.
pub struct Assessment {
    /// One for each row.
    pub predictions: Vec<RowPrediction>,
    /// The estimate, or why there is none.
    pub estimate: Result<Estimate, String>,
    /// The surest first.
    pub suspects: Vec<SuspectRow>,
    /// The rows of each group that no label reaches.
    pub groups: Vec<Vec<usize>>,
}

/// `averaging` takes the mean of a row's neighbours, and `chosen_by` says how each row came to be labelled.
pub fn assess(
    fit: &Fit,
    averaging: &Sparse,
    labels: &Labels,
    validation: Option<&CrossValidation>,
    chosen_by: &[Option<ChosenBy>],
) -> Assessment {
    let rows = CalibrationFeatures::of_rows(fit, averaging);
    let fair = validation.map(|validation| FairTests::among(validation, chosen_by)).unwrap_or_default();
    let weights = weights::calibrate(&rows, labels, &fair.tests, fair.optimistic);
    let classes = labels.classes().len();
    // The likeliest class is never less likely than an even split.
    let confidence = |row: &CalibrationFeatures| weights.confidence(&row.vector()).max(1.0 / classes as f32);

    let unfamiliar = novelty::unfamiliar(&rows, averaging, labels);
    let prediction = |(row, &unfamiliar): (&CalibrationFeatures, &bool)| RowPrediction {
        class: row.class,
        runner_up: row.runner_up,
        confidence: confidence(row),
        unfamiliar,
    };
    Assessment {
        predictions: rows.iter().zip(&unfamiliar).map(prediction).collect(),
        estimate: match validation {
            Some(_) => fair.estimate(&rows, labels, confidence),
            None => Err("not asked for; turn `estimate` on".into()),
        },
        suspects: validation.map_or(Vec::new(), |validation| suspects::find(&validation.tests, classes, confidence)),
        groups: novelty::unreached_groups(&unfamiliar, averaging, labels),
    }
}
