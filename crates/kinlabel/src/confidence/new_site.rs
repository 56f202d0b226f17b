//! The accuracy to expect where no item has a label, from hiding all the labels of a site at once.

use itertools::Itertools;
use serde::Serialize;

use super::cross_validation::CrossValidation;
use super::estimate::FEWEST_TESTS;
use super::interval;
use crate::data::Sites;

const FEWEST_SITES: usize = 3;
/// Two items of a site tend to be both right or both wrong. This is the usual correlation, and the pairs that it is worth.
const USUAL_CORRELATION: f64 = 0.15;
const WORTH_IN_PAIRS: f64 = 50.0;
/// Sites differ, so the interval is for the items of this many new ones together.
const NEW_SITES: f64 = 5.0;

/// The accuracy to expect in a group that has no labels, such as a new site. Figures are fractions from 0 to 1.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct NewSite {
    /// The fraction of the labels that were predicted rightly with all of their group hidden.
    pub accuracy: f64,
    /// The lower and upper end of a 95% interval, for five or more new groups together. One alone can lie outside it.
    pub interval: [f64; 2],
    /// The number of labels behind it.
    pub tested: usize,
    /// The number of groups that those are in.
    pub groups: usize,
}

/// The estimate, or why there is none.
pub fn estimate(validation: &CrossValidation, sites: &Sites) -> Result<NewSite, String> {
    let tests = &validation.tests;
    let by_site = tests.iter().map(|test| (sites.of(test.row), f64::from(test.is_right()))).into_group_map();
    if tests.len() < FEWEST_TESTS || by_site.len() < FEWEST_SITES {
        return Err(format!(
            "label at least {FEWEST_TESTS} items in {FEWEST_SITES} or more groups, with each class in two of them"
        ));
    }
    let count = tests.len() as f64;
    let accuracy = tests.iter().filter(|test| test.is_right()).count() as f64 / count;

    // These are sums over the ordered pairs of tests that share a site.
    let mut pairs = 0.0;
    let mut products = 0.0;
    for (_, outcomes) in by_site.iter().sorted_by_key(|&(site, _)| site) {
        let errors = outcomes.iter().map(|outcome| outcome - accuracy);
        pairs += (outcomes.len() * (outcomes.len() - 1)) as f64;
        products += errors.clone().sum::<f64>().powi(2) - errors.map(|error| error * error).sum::<f64>();
    }
    let variance = (accuracy * (1.0 - accuracy)).max(f64::EPSILON);
    let correlation =
        ((products / variance + WORTH_IN_PAIRS * USUAL_CORRELATION) / (pairs + WORTH_IN_PAIRS)).clamp(0.0, 1.0);

    // The variance of the tests' mean and that of the new sites', each as a multiple of one item's.
    let of_tests = (1.0 + correlation * pairs / count) / count;
    let of_new_sites = correlation.max(USUAL_CORRELATION / 2.0) / NEW_SITES;
    Ok(NewSite {
        accuracy,
        interval: interval::wilson(accuracy, (of_tests + of_new_sites).recip()),
        tested: tests.len(),
        groups: by_site.len(),
    })
}
