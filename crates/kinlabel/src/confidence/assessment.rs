//! Puts together all that can be said about a fit.

use itertools::Itertools;

use super::background::Background;
use super::calibrator::Calibrator;
use super::cross_validation::CrossValidation;
use super::estimate::{self, Estimate};
use super::features::{FittedClasses, RowFeatures};
use super::groups;
use super::new_site::{self, NewSite};
use super::novelty;
use super::situation::Outcome;
use super::suspects::{self, SuspectRow};
use super::uncertainty::Uncertainty;
use super::weights::FeatureVector;
use crate::Result;
use crate::classifier::calibration::SUREST;
use crate::classifier::ridge::{Likeness, RidgeParams};
use crate::data::statistics::mean;
use crate::data::{ChosenBy, Labels, RowPrediction, Sites};
use crate::naming::NameScores;
use crate::pipeline::{Fit, Learner};
use crate::refine::Head;

/// A fit gives the names a cautious weight, since its refinement sharpens them. Their own confidence takes this many
/// times as much, up to the backbone's own.
const NAMES_AT_FULL_WEIGHT: f32 = 2.0;
/// The standard deviation of the error in the names' log-odds. The names may mean nothing to the backbone.
const NAMES_DEVIATION: f32 = 1.2;

/// What a fit is judged by.
pub struct Evidence<'a> {
    pub labels: &'a Labels,
    /// How each row came to be labelled.
    pub chosen_by: &'a [Option<ChosenBy>],
    pub validation: Option<&'a CrossValidation>,
    /// The site of each row, and a cross-validation that hid whole sites.
    pub by_site: Option<(&'a Sites, &'a CrossValidation)>,
}

/// How far a fit and its labels can be trusted.
pub struct Assessment {
    /// One for each row.
    pub predictions: Vec<RowPrediction>,
    pub uncertainty: Uncertainty,
    /// The estimate, or why there is none.
    pub estimate: Result<Estimate, String>,
    /// The same for a new site, if there are sites.
    pub new_site: Option<Result<NewSite, String>>,
    /// The surest first.
    pub suspects: Vec<SuspectRow>,
    /// The rows of each group that no label reaches.
    pub groups: Vec<Vec<usize>>,
    /// The head that comes closest to the fit.
    pub head: Head,
}

/// Where a row's confidence comes from.
#[derive(Clone, Copy)]
struct Judgement {
    confidence: f32,
    /// The standard deviation of the error that it shares with other rows, in log-odds.
    deviation: f32,
}

/// `see_features` is called with each row and what its starting confidence is made of.
pub fn assess(
    learner: &Learner,
    fit: &Fit,
    evidence: &Evidence,
    params: &RidgeParams,
    mut see_features: impl FnMut(usize, FeatureVector),
) -> Result<Assessment> {
    let &Evidence { labels, chosen_by, validation, by_site } = evidence;
    let averaging = &learner.refiner().averaging;
    let fitted = FittedClasses::new(learner, fit);
    let rows = fitted.features(&(0..labels.items()).collect_vec())?;
    let is_at_new_site = at_site_without_labels(by_site.map(|(sites, _)| sites), labels);
    let likeness = Likeness::new(learner.ridge_inputs(), labels, params);
    let new_sites = by_site.map(|(sites, _)| (sites, &is_at_new_site[..]));
    let novelties = novelty::find(&likeness, &fitted, averaging, labels, new_sites)?;
    let unfamiliar = novelties.iter().map(|novelty| novelty.unfamiliar).collect_vec();

    // Rows at new sites have tests of their own, and so a background of their own.
    let background = |of_new_sites: bool| {
        Background::new(learner, &fitted, &rows, |row| !unfamiliar[row] && is_at_new_site[row] == of_new_sites, labels)
    };
    let calibrator = match validation {
        Some(validation) => Calibrator::new(&background(false)?, validation, labels, chosen_by),
        None => Calibrator::untested(&background(false)?, &leave_one_out(fit, labels), labels, chosen_by),
    };
    let new_site = by_site.map(|(sites, validation)| new_site::estimate(validation, sites));
    let at_new_site = match (by_site, &new_site) {
        (Some((_, of_sites)), Some(Ok(estimate))) => {
            let new_rows =
                rows.iter().zip(&is_at_new_site).filter(|&(_, &is_new)| is_new).map(|(&features, _)| features);
            Some(
                Calibrator::new(&background(true)?, of_sites, labels, chosen_by)
                    .drawn_down_to(estimate.accuracy, new_rows),
            )
        }
        _ => None,
    };

    let members = labels.members();
    let usual_deviation = calibrator.deviation();
    let at_new_site = at_new_site.as_ref().map(|calibrator| (calibrator, calibrator.deviation()));
    let judge = |(row, features): (usize, &RowFeatures)| {
        see_features(row, calibrator.vector(features));
        // The usual features would mislead for a class without labels: they measure how like the labels a row is.
        if let Some(names) = fit.names.as_ref().filter(|_| members[features.class].is_empty()) {
            let weight = (NAMES_AT_FULL_WEIGHT * names.inverse_temperature).min(NameScores::OWN_INVERSE_TEMPERATURE);
            let confidence = names.scores.confidence(row, features.class, weight);
            return Judgement {
                confidence: confidence.clamp(1.0 / members.len() as f32, SUREST),
                deviation: NAMES_DEVIATION,
            };
        }
        let (calibrator, deviation) =
            at_new_site.filter(|_| is_at_new_site[row]).unwrap_or((&calibrator, usual_deviation));
        Judgement { confidence: calibrator.confidence(features), deviation }
    };
    let judgements = rows.iter().enumerate().map(judge).collect_vec();

    let deviation = mean(labels.unlabelled().map(|row| f64::from(judgements[row].deviation).powi(2))).sqrt();
    let groups = groups::unreached(&unfamiliar, learner.convolved(), averaging, labels)?;
    let uncertainty = Uncertainty::new(deviation as f32, &calibrator, novelties, members.len());
    let prediction = |row: usize| RowPrediction {
        class: rows[row].class,
        runner_up: rows[row].runner_up,
        confidence: judgements[row].confidence * (1.0 - uncertainty.novelties[row].likely),
        unfamiliar: unfamiliar[row],
    };
    let predictions = (0..rows.len()).map(prediction).collect_vec();
    Ok(Assessment {
        estimate: match validation {
            Some(_) => estimate::estimate(&calibrator.tests, &predictions, &uncertainty, labels),
            None if labels.require_two_classes().is_err() => {
                Err("none yet, as the predictions rest on the class names; label some items to test them".into())
            }
            None => Err("not asked for; turn `estimate` on".into()),
        },
        new_site,
        suspects: suspects::find(&calibrator),
        predictions,
        uncertainty,
        groups,
        head: fitted.head,
    })
}

/// The ridge scores a labelled row as if it had no label, which tests it unless it is alone in its class.
fn leave_one_out(fit: &Fit, labels: &Labels) -> Vec<Outcome> {
    let members = labels.members();
    let testable = labels.labelled().filter(|&(_, class)| members[class].len() > 1);
    let outcome = |(row, class): (usize, usize)| {
        let ridge = fit.margins[row];
        Outcome { is_right: ridge.class == class, margin: ridge.margin.min(1.0) }
    };
    testable.map(outcome).collect()
}

/// Whether each row is known to be at such a site.
fn at_site_without_labels(sites: Option<&Sites>, labels: &Labels) -> Vec<bool> {
    let Some(sites) = sites else { return vec![false; labels.items()] };
    let mut has_label = vec![false; sites.names().len()];
    for site in labels.labelled().filter_map(|(row, _)| sites.of(row)) {
        has_label[site] = true;
    }
    (0..labels.items()).map(|row| sites.of(row).is_some_and(|site| !has_label[site])).collect()
}
