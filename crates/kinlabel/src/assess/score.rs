//! The accuracy of one setting over the trials of an evaluation.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

/// How many tested items of each true class were given each class.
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
    #[serde(skip)]
    pub(crate) confusion: Confusion,
}

impl Score {
    /// An option's value.
    pub fn option(&self, name: &str) -> &str {
        self.options.iter().find(|(own, _)| own == name).map_or("none", |(_, value)| value)
    }

    /// Takes each trial's repeat and outcome, in order of repeat.
    pub(crate) fn new(
        dataset: &str,
        features: &str,
        options: Vec<(String, String)>,
        trials: &[(usize, &Confusion)],
    ) -> Self {
        let accuracy = |confusion: &Confusion| {
            let right: u64 =
                confusion.iter().filter(|((truth, guess), _)| truth == guess).map(|(_, count)| count).sum();
            100.0 * right as f64 / confusion.values().sum::<u64>().max(1) as f64
        };
        let repeats = trials
            .chunk_by(|a, b| a.0 == b.0)
            .map(|repeat| mean(repeat.iter().map(|trial| accuracy(trial.1))))
            .collect_vec();
        let (accuracy, mut confusion) = (mean(repeats.iter().copied()), Confusion::new());
        trials.iter().flat_map(|trial| trial.1).for_each(|(&pair, count)| *confusion.entry(pair).or_default() += count);
        let std = mean(repeats.iter().map(|repeat| (repeat - accuracy).powi(2))).sqrt();
        Self { dataset: dataset.into(), features: features.into(), options, accuracy, std, confusion }
    }
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0), |(sum, count), value| (sum + value, count + 1));
    sum / f64::from(count.max(1))
}
