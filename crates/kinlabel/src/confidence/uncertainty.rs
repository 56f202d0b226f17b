//! What the confidences alone do not say: how far they may all be off together.

use itertools::Itertools;

use super::calibrator::{self, Calibrator, UNTESTED_DEVIATION};
use super::novelty::Novelty;
use crate::data::{ChosenBy, Predictions, Status};

/// What a picked label counts for in the sizes of the classes. One that a person chose counts for nothing, since people
/// choose by class.
const PICKED_WEIGHT: f32 = 0.5;
/// The precision of the normal prior on the shift of a class's log-odds.
const SHIFT_PRECISION: f32 = 2.0;

/// How the held-out labels correct the probability of one class.
#[derive(Clone, Copy)]
pub struct ClassShift {
    /// What its log-odds gain.
    pub shift: f32,
    /// The standard deviation of the error that is left.
    pub deviation: f32,
}

pub struct Uncertainty {
    /// The standard deviation of the error that the confidences share, in log-odds.
    pub(super) deviation: f32,
    pub(super) classes: Vec<ClassShift>,
    /// One for each row.
    pub(super) novelties: Vec<Novelty>,
}

/// Items that share a row, and whose label was not given.
pub(super) struct OpenItems {
    /// The first of them.
    pub item: usize,
    pub row: usize,
    pub count: usize,
}

impl Uncertainty {
    /// For predictions that no label has tested. It says of each row whether it is `unfamiliar`.
    pub fn untested(unfamiliar: impl Iterator<Item = bool>, classes: usize) -> Self {
        let novelty = |unfamiliar: bool| Novelty { unfamiliar, likely: 0.0, at_most: f32::from(unfamiliar) };
        Self {
            deviation: UNTESTED_DEVIATION,
            classes: vec![ClassShift { shift: 0.0, deviation: UNTESTED_DEVIATION }; classes],
            novelties: unfamiliar.map(novelty).collect(),
        }
    }

    pub(super) fn new(deviation: f32, calibrator: &Calibrator, novelties: Vec<Novelty>, classes: usize) -> Self {
        Self { deviation, classes: class_shifts(calibrator, classes), novelties }
    }

    pub fn is_unfamiliar(&self, row: usize) -> bool {
        self.novelties[row].unfamiliar
    }

    /// The probability that a row's class is right, given that it is one of those with a name.
    pub(super) fn if_known(&self, row: usize, confidence: f32) -> f32 {
        (confidence / (1.0 - self.novelties[row].likely)).min(1.0)
    }
}

/// The predicted ones among `items`, with identical ones together.
pub(super) fn open_items(predictions: &Predictions, items: impl Iterator<Item = usize>) -> Vec<OpenItems> {
    let is_open = |&item: &usize| matches!(predictions.items[item].status, Status::Predicted | Status::Unsure);
    let with_row = |item: usize| Some((predictions.row_of[item]? as usize, item));
    let by_row = items.filter(is_open).filter_map(with_row).sorted_unstable();
    let copies = by_row.dedup_by_with_count(|a, b| a.0 == b.0);
    copies.map(|(count, (row, item))| OpenItems { item, row, count }).collect()
}

/// One step of Newton's method for each class, from how often the held-out labels have it and were expected to.
fn class_shifts(calibrator: &Calibrator, classes: usize) -> Vec<ClassShift> {
    // Each has the sum over the random tests, and that over the picked ones.
    let mut surplus = vec![[0.0; 2]; classes];
    let mut information = vec![[0.0; 2]; classes];
    for test in &calibrator.tests {
        let kind = match test.origin {
            Some(ChosenBy::Random) => 0,
            Some(ChosenBy::Suggest) => 1,
            Some(ChosenBy::Review) | None => continue,
        };
        let probabilities = test.held_out.calibrated(calibrator.confidence(&test.held_out.features));
        for (class, &probability) in probabilities.iter().enumerate() {
            surplus[class][kind] += f32::from(class == test.held_out.label) - probability;
            information[class][kind] += probability * (1.0 - probability);
        }
    }
    let of_class = |([random_surplus, picked_surplus], [of_random, of_picked]): ([f32; 2], [f32; 2])| {
        let weight = PICKED_WEIGHT * calibrator::bias_discount(of_picked);
        let information = of_random + weight * of_picked;
        ClassShift {
            shift: (random_surplus + weight * picked_surplus) / (information + SHIFT_PRECISION),
            deviation: calibrator::deviation_after(information),
        }
    };
    surplus.into_iter().zip(information).map(of_class).collect()
}
