//! The size of each class. Counting the predicted labels would count their errors too, so each item is shared among the
//! classes by its probabilities, as the held-out labels correct them.

use itertools::Itertools;
use ndarray::Array1;
use rayon::prelude::*;

use super::interval::{self, Tally};
use super::uncertainty::{self, OpenItems, Uncertainty};
use crate::data::{ClassCount, Predictions, Sites, Status, calibrate_row};

/// The items of one site tend to be mistaken in the same way. This is the standard deviation of that, in log-odds.
const SITE_DEVIATION: f32 = 1.0;
/// A thread takes this many rows at a time, or more so that there are no more tasks than the second number.
const ROWS_PER_TASK: usize = 1024;
const MOST_TASKS: usize = 64;
/// Counts are written with one decimal.
const STEPS_PER_ITEM: f64 = 10.0;

/// A line for each class, and then for each site and class.
pub fn count_classes(predictions: &Predictions, uncertainty: &Uncertainty, sites: Option<&Sites>) -> Vec<ClassCount> {
    let counter = Counter { predictions, uncertainty };
    let all = (0..predictions.items.len()).collect_vec();
    let mut lines = counter.count(&all, None);
    if let Some(sites) = sites {
        let members = all.into_iter().into_group_map_by(|&item| sites.of(item));
        let at_site = |(site, name): (usize, &String)| counter.count(&members[&Some(site)], Some(name));
        lines.par_extend(sites.names().par_iter().enumerate().flat_map_iter(at_site));
    }
    lines
}

struct Counter<'a> {
    predictions: &'a Predictions,
    uncertainty: &'a Uncertainty,
}

impl Counter<'_> {
    fn count(&self, items: &[usize], site: Option<&String>) -> Vec<ClassCount> {
        let classes = &self.predictions.classes;
        let mut in_table = vec![0; classes.len()];
        let mut given = vec![0; classes.len()];
        for prediction in items.iter().map(|&item| &self.predictions.items[item]) {
            if let Some(class) = prediction.label {
                in_table[class] += 1;
                given[class] += usize::from(prediction.status == Status::Given);
            }
        }

        let open = uncertainty::open_items(self.predictions, items.iter().copied());
        let further_deviation = if site.is_some() { SITE_DEVIATION } else { 0.0 };
        let tasks = open.par_chunks(ROWS_PER_TASK.max(open.len().div_ceil(MOST_TASKS)));
        let parts: Vec<Vec<Tally>> = tasks.map(|open| self.tally(open, further_deviation)).collect();
        let line = |(class, name): (usize, &String)| {
            let mut tally = Tally::default();
            parts.iter().for_each(|part| tally += part[class]);
            let [low, high] = tally.interval();
            ClassCount {
                class: name.clone(),
                group: site.cloned(),
                count: ((given[class] as f64 + tally.expected) * STEPS_PER_ITEM).round() / STEPS_PER_ITEM,
                low: given[class] + low.floor() as usize,
                high: given[class] + high.ceil() as usize,
                in_table: in_table[class],
                given: given[class],
            }
        };
        classes.iter().enumerate().map(line).collect()
    }

    fn tally(&self, open: &[OpenItems], further_deviation: f32) -> Vec<Tally> {
        let shifts = &self.uncertainty.classes;
        let gains: Array1<f32> = shifts.iter().map(|class| class.shift.exp()).collect();
        let odds_factor = |deviation: f32| interval::odds_factor(deviation.hypot(further_deviation));
        let odds_factors = shifts.iter().map(|class| odds_factor(class.deviation)).collect_vec();

        let mut tallies = vec![Tally::default(); shifts.len()];
        let mut probabilities = Array1::zeros(shifts.len());
        for &OpenItems { item, row, count } in open {
            let prediction = &self.predictions.items[item];
            let Some(label) = prediction.label else { continue };
            let if_known = self.uncertainty.if_known(row, prediction.confidence);
            calibrate_row(self.predictions.raw.row(row), label, if_known, probabilities.view_mut());
            probabilities *= &gains;
            probabilities /= probabilities.sum();
            for ((tally, &probability), &odds_factor) in tallies.iter_mut().zip(&probabilities).zip(&odds_factors) {
                tally.add(count as f64, probability.min(1.0), odds_factor, self.uncertainty.novelties[row]);
            }
        }
        tallies
    }
}
