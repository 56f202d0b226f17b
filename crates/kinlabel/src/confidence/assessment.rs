//! Puts together all that can be said about a fit.

use super::cross_validation::CrossValidation;
use super::estimate::{Estimate, FairTests};
use super::features::CalibrationFeatures;
use super::suspects::{self, SuspectRow};
use super::{novelty, weights};
use crate::classifier::calibration::SUREST;
use crate::data::{ChosenBy, Labels, RowPrediction, Sparse};
use crate::naming::NameScores;
use crate::pipeline::Fit;

/// A fit gives the names a cautious weight, since its refinement sharpens them. Their own confidence takes this many
/// times as much, up to the backbone's own.
const NAMES_AT_FULL_WEIGHT: f32 = 2.0;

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

    let by_name = confidence_by_name(fit, &rows, labels);
    let mut unfamiliar = novelty::unfamiliar(&rows, averaging, labels);
    for (unfamiliar, by_name) in unfamiliar.iter_mut().zip(&by_name) {
        *unfamiliar &= by_name.is_none();
    }
    let prediction = |(row, features): (usize, &CalibrationFeatures)| RowPrediction {
        class: features.class,
        runner_up: features.runner_up,
        confidence: by_name[row].map_or_else(|| confidence(features), |own| own.max(1.0 / classes as f32)),
        unfamiliar: unfamiliar[row],
    };
    Assessment {
        predictions: rows.iter().enumerate().map(prediction).collect(),
        estimate: match validation {
            Some(_) => fair.estimate(&rows, labels, confidence),
            None if labels.require_two_classes().is_err() => {
                Err("none yet, as the predictions rest on the class names; label some items to test them".into())
            }
            None => Err("not asked for; turn `estimate` on".into()),
        },
        suspects: validation.map_or(Vec::new(), |validation| suspects::find(&validation.tests, classes, confidence)),
        groups: novelty::unreached_groups(&unfamiliar, averaging, labels),
    }
}

/// For each row whose predicted class has only its name to go by, how sure the names are of that class.
/// The usual features would mislead there: they measure how like the labels a row is.
fn confidence_by_name(fit: &Fit, rows: &[CalibrationFeatures], labels: &Labels) -> Vec<Option<f32>> {
    let members = labels.members();
    let of_row = |(row, features): (usize, &CalibrationFeatures)| {
        let names = fit.names.as_ref().filter(|_| members[features.class].is_empty())?;
        let weight = (NAMES_AT_FULL_WEIGHT * names.inverse_temperature).min(NameScores::OWN_INVERSE_TEMPERATURE);
        Some(names.scores.confidence(row, features.class, weight).min(SUREST))
    };
    rows.iter().enumerate().map(of_row).collect()
}
