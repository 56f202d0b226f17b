//! The accuracy of one setting over the trials of an evaluation.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use super::protocol::Trial;
use crate::data::statistics::mean;

/// How many tested items there are of each true class and predicted class.
pub type Confusion = BTreeMap<(u32, u32), u64>;

/// The result of one setting on one input.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Score {
    /// The data set.
    pub dataset: String,
    /// The backbone or the features file.
    pub features: String,
    /// Each option's name and value; the value is `none` where the option has no effect.
    pub options: Vec<(String, String)>,
    /// The mean accuracy, in percent.
    pub accuracy: f64,
    /// The standard deviation of the repeats' means.
    pub std: f64,
    /// Over all trials.
    #[serde(skip)]
    pub(crate) confusion: Confusion,
}

impl Score {
    /// An option's value.
    pub fn option(&self, name: &str) -> &str {
        self.options.iter().find(|(own, _)| own == name).map_or("none", |(_, value)| value)
    }

    /// Takes the `trials` in order of repeat, and the confusion matrix of each.
    pub(crate) fn new(
        dataset: &str,
        features: &str,
        options: Vec<(String, String)>,
        trials: &[Trial],
        confusions: &[Confusion],
    ) -> Self {
        let by_repeat = trials.iter().zip(confusions).chunk_by(|(trial, _)| trial.repeat);
        let means = by_repeat.into_iter().map(|(_, repeat)| mean(repeat.map(|(_, one)| percent_right(one))));
        let means = means.collect_vec();
        let accuracy = mean(means.iter().copied());
        let std = mean(means.iter().map(|repeat| (repeat - accuracy).powi(2))).sqrt();

        let mut confusion = Confusion::new();
        for (&classes, count) in confusions.iter().flatten() {
            *confusion.entry(classes).or_default() += count;
        }
        Self { dataset: dataset.into(), features: features.into(), options, accuracy, std, confusion }
    }
}

fn percent_right(confusion: &Confusion) -> f64 {
    let right: u64 =
        confusion.iter().filter(|((truth, predicted), _)| truth == predicted).map(|(_, count)| count).sum();
    let tested: u64 = confusion.values().sum();
    100.0 * right as f64 / tested.max(1) as f64
}
