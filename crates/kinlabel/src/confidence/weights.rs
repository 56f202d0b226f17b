//! The weights with which every run's confidence starts, before its own labels correct them.
//!
//! They are a logistic regression over many collections and ways of choosing labels, by `scripts/fit_confidence.py`.

use super::features::RowFeatures;
use super::situation::Situation;
use crate::classifier::calibration::Calibration;

const INTERCEPT: f32 = -2.47;
const OF_MARGIN: f32 = 1.12;
const OF_MARGIN_TIMES_SKILL: f32 = 1.61;
const OF_FAMILIARITY: f32 = 6.03;
const OF_FAMILIARITY_TIMES_LOCALITY: f32 = -9.18;
const OF_FAMILIARITY_TIMES_COVERAGE: f32 = -6.31;
const OF_HEAD_MARGIN: f32 = 0.41;
const OF_CLUSTER_MARGIN: f32 = 1.75;
const OF_HARDNESS: f32 = 2.66;
const OF_SINGLETONS: f32 = -0.28;
const OF_COHESION: f32 = 0.24;
const OF_AGREEMENT: f32 = 2.72;

const FEATURES: usize = 12;

/// What the weights multiply, in the order of their constants.
pub type FeatureVector = [f32; FEATURES];

pub const STARTING: Calibration<FEATURES> = Calibration([
    INTERCEPT,
    OF_MARGIN,
    OF_MARGIN_TIMES_SKILL,
    OF_FAMILIARITY,
    OF_FAMILIARITY_TIMES_LOCALITY,
    OF_FAMILIARITY_TIMES_COVERAGE,
    OF_HEAD_MARGIN,
    OF_CLUSTER_MARGIN,
    OF_HARDNESS,
    OF_SINGLETONS,
    OF_COHESION,
    OF_AGREEMENT,
]);

pub fn vector(row: &RowFeatures, situation: &Situation) -> FeatureVector {
    // Small margins differ little in what they promise, so the margin is squared, with its sign kept.
    let margin = row.margin * row.margin.abs();
    [
        1.0,
        margin,
        margin * situation.skill,
        row.familiarity,
        row.familiarity * situation.locality,
        row.familiarity * situation.coverage,
        row.head_margin,
        row.cluster_margin,
        situation.hardness,
        situation.singletons,
        situation.cohesion,
        situation.agreement,
    ]
}
