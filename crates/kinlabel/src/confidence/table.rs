//! The finish line: how right the whole table is, and how much checking its target still needs.

use itertools::Itertools;
use serde::Serialize;

use super::interval::{self, Tally};
use super::uncertainty::{self, OpenItems, Uncertainty};
use crate::data::{Predictions, Status};

/// How right the whole table is. Given labels count as right, and skipped items do not count.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TableAccuracy {
    /// The fraction of the labels that is thought to be right.
    pub accuracy: f64,
    /// The lower and upper end of a 95% interval.
    pub interval: [f64; 2],
    /// The number of labels that are thought to be wrong.
    pub errors_left: usize,
    /// The accuracy that is wanted, as a fraction.
    pub target: f64,
    /// How many of the most doubtful items must be checked to reach it, if nothing is learnt from the answers.
    pub to_check: usize,
}

impl TableAccuracy {
    /// `target` is in percent.
    pub(crate) fn new(predictions: &Predictions, uncertainty: &Uncertainty, target: f64) -> Self {
        let open = uncertainty::open_items(predictions, 0..predictions.items.len());
        let right = tally_right(&open, predictions, uncertainty);
        let given = predictions.count(Status::Given) as f64;
        let items = given + right.items;
        let of_table = |right: f64| (given + right) / items;

        let target = target / 100.0;
        let errors = right.items - right.expected;
        // One look settles all the copies of an item.
        let errors_in =
            |open: &OpenItems| open.count as f64 * (1.0 - f64::from(predictions.items[open.item].confidence));
        let mut too_many = errors - (1.0 - target) * items;
        let mut to_check = 0;
        for mended in open.iter().map(errors_in).sorted_unstable_by(|a, b| b.total_cmp(a)) {
            if too_many <= 0.0 || mended == 0.0 {
                break;
            }
            too_many -= mended;
            to_check += 1;
        }
        Self {
            accuracy: of_table(right.expected),
            interval: right.interval().map(of_table),
            errors_left: errors.round() as usize,
            target,
            to_check,
        }
    }
}

/// The number of `open` items whose label is right.
fn tally_right(open: &[OpenItems], predictions: &Predictions, uncertainty: &Uncertainty) -> Tally {
    let odds_factor = interval::odds_factor(uncertainty.deviation);
    let mut right = Tally::default();
    for &OpenItems { item, row, count } in open {
        let if_known = uncertainty.if_known(row, predictions.items[item].confidence);
        right.add(count as f64, if_known, odds_factor, uncertainty.novelties[row]);
    }
    right
}
