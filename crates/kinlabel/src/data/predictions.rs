//! What is said of each item.

use std::ops::Range;

use ndarray::{Array2, ArrayView1, ArrayViewMut1};
use rayon::prelude::*;

use super::{Collection, Column, Labels, choices};

/// A confidence is written with four decimals.
const CONFIDENCE_STEPS: f64 = 1e4;
/// The label's probability is at least this many times that of an even split, so that it is the largest.
const LEAST_LEAD_OVER_EVEN: f32 = 1.001;
/// No other class gets more than this fraction of the label's probability.
const CLOSEST_RIVAL: f32 = 0.9995;
/// Added to each of the classifier's probabilities, so that those of the other classes never sum to 0.
const PROBABILITY_FLOOR: f32 = 1e-9;

choices! {
    /// Where an item's label came from.
    Status {
        /// From the user. It is never changed.
        Given,
        /// From the classifier.
        Predicted,
        /// The classifier's best guess, not to be relied on.
        Unsure,
        /// The item could not be used, and has no label.
        Skipped,
    }
}

/// What a fit or a model says of one row.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RowPrediction {
    pub class: usize,
    pub runner_up: usize,
    /// The probability that `class` is right.
    pub confidence: f32,
    /// Whether the row is unlike every labelled class.
    pub unfamiliar: bool,
}

/// What is said of one item. Classes are numbers into [`Predictions::classes`].
#[derive(Clone, Debug, PartialEq)]
pub struct Prediction {
    /// Its class; nothing if it was skipped.
    pub label: Option<usize>,
    /// The probability that the label is right.
    pub confidence: f32,
    /// Where the label came from.
    pub status: Status,
    /// The next most likely class.
    pub runner_up: Option<usize>,
    /// Why it was skipped or is doubted, or what of its file was not read; or nothing.
    pub note: String,
}

impl Prediction {
    /// Adds to whatever its note says already.
    pub(crate) fn add_note(&mut self, note: &str) {
        self.note = if self.note.is_empty() { note.into() } else { format!("{}; {note}", self.note) };
    }

    pub(crate) fn given(class: usize) -> Self {
        Self { label: Some(class), confidence: 1.0, status: Status::Given, runner_up: None, note: String::new() }
    }

    pub(crate) fn of_row(row: RowPrediction, min_confidence: f64) -> Self {
        // Rounded as in the files, so that the status agrees with the figure there.
        let confidence = (f64::from(row.confidence) * CONFIDENCE_STEPS).round() / CONFIDENCE_STEPS;
        // A threshold of 0 asks for no doubts at all.
        let is_doubted = confidence < min_confidence || (row.unfamiliar && min_confidence > 0.0);
        Self {
            label: Some(row.class),
            confidence: confidence as f32,
            status: if is_doubted { Status::Unsure } else { Status::Predicted },
            runner_up: Some(row.runner_up),
            note: if row.unfamiliar { "unlike every labelled class" } else { "" }.into(),
        }
    }

    fn without_label(status: Status) -> Self {
        Self { label: None, confidence: 0.0, status, runner_up: None, note: String::new() }
    }
}

/// A prediction for each item of the input, in its order.
#[derive(Clone, Debug, PartialEq)]
pub struct Predictions {
    /// The items' ids.
    pub ids: Vec<String>,
    /// The class names.
    pub classes: Vec<String>,
    /// One for each id.
    pub items: Vec<Prediction>,
    /// The further columns: `box` if the pictures were cropped to their subjects, those of the items, and
    /// `unlabelled_group` if there are groups that no label reaches.
    pub columns: Vec<Column>,
    /// The classifier's own probabilities, and each item's row there.
    pub(crate) raw: Array2<f32>,
    pub(crate) row_of: Vec<Option<u32>>,
}

impl Predictions {
    /// The names of the columns that every table of predictions begins with.
    pub const COLUMNS: [&str; 6] = ["id", "label", "confidence", "status", "runner_up", "note"];

    /// `predict` is asked for each item that is not skipped, with its row. `raw` has a row of probabilities for each row.
    pub(crate) fn new(
        collection: &Collection,
        classes: &[String],
        raw: Array2<f32>,
        predict: impl Fn(usize, usize) -> Prediction,
    ) -> Self {
        let of_item = |item: usize| match collection.row(item) {
            Some(row) => predict(item, row),
            None => Prediction::without_label(Status::Skipped),
        };
        let mut items: Vec<Prediction> = (0..collection.items.len()).map(of_item).collect();
        for (&item, note) in &collection.notes {
            items[item].add_note(note);
        }
        for skipped in &collection.skipped {
            items[skipped.item].note.clone_from(&skipped.reason);
        }
        Self {
            ids: collection.items.ids.clone(),
            classes: classes.into(),
            items,
            columns: collection.columns(),
            raw,
            row_of: collection.row_of.clone(),
        }
    }

    /// The given labels alone, for as long as they are too few to learn from.
    pub(crate) fn given_only(collection: &Collection, labels: &Labels) -> Self {
        Self::new(collection, labels.classes(), Array2::default((0, 0)), |item, _| match labels.class(item) {
            Some(class) => Prediction::given(class),
            None => Prediction::without_label(Status::Unsure),
        })
    }

    /// Adds a last column. One of the items' own that has its name is renamed.
    pub(crate) fn add_column(&mut self, column: Column) {
        Column::make_way_for(&column.name, &mut self.columns);
        self.columns.push(column);
    }

    /// An item's class name, unless it was skipped.
    pub fn label(&self, item: usize) -> Option<&str> {
        self.items[item].label.map(|class| self.classes[class].as_str())
    }

    /// The id, the label and the prediction of each item that is not skipped.
    pub(crate) fn labelled(&self) -> impl Iterator<Item = (&str, &str, &Prediction)> {
        (0..self.ids.len()).filter_map(|item| Some((self.ids[item].as_str(), self.label(item)?, &self.items[item])))
    }

    /// The number of items with this status.
    pub fn count(&self, status: Status) -> usize {
        self.items.iter().filter(|item| item.status == status).count()
    }

    /// The probability of each class for these items. A skipped item's row is all zeros.
    ///
    /// The label gets its confidence, and the other classes share the rest in the classifier's order.
    pub fn probabilities(&self, items: Range<usize>) -> Array2<f32> {
        let mut out = Array2::zeros((items.len(), self.classes.len()));
        out.outer_iter_mut().into_par_iter().zip(items).for_each(|(out, item)| {
            let prediction = &self.items[item];
            if let (Some(label), Some(row)) = (prediction.label, self.row_of[item]) {
                calibrate_row(self.raw.row(row as usize), label, prediction.confidence, out);
            }
        });
        out
    }
}

/// Writes the probabilities of a row whose `label` has this `confidence`.
pub(crate) fn calibrate_row(raw: ArrayView1<f32>, label: usize, confidence: f32, mut out: ArrayViewMut1<f32>) {
    let of_label = confidence.max(LEAST_LEAD_OVER_EVEN / out.len() as f32);
    let rest = 1.0 - of_label;
    // The classifier is far too sure which other class it would be, and the root makes up for that.
    out.zip_mut_with(&raw, |out, raw| *out = (raw + PROBABILITY_FLOOR).sqrt());
    out[label] = 0.0;
    out *= rest / out.sum();

    // The other classes are drawn towards an even split until each lies below the label.
    let even = rest / (out.len() - 1) as f32;
    let largest = out.fold(0.0, |largest: f32, &value| largest.max(value));
    let ceiling = CLOSEST_RIVAL * of_label;
    let contrast = if largest > ceiling { (ceiling - even) / (largest - even) } else { 1.0 };
    out.mapv_inplace(|value| even + contrast * (value - even));
    out[label] = of_label;
}
