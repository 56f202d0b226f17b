use ndarray::Array2;
use rayon::prelude::*;

use super::{Column, choices};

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
    /// Why it was skipped or is doubted, or nothing.
    pub note: String,
}

impl Prediction {
    pub(crate) fn skipped(reason: &str) -> Self {
        Self { label: None, confidence: 0.0, status: Status::Skipped, runner_up: None, note: reason.into() }
    }

    pub(crate) fn guessed(
        [class, runner_up]: [usize; 2],
        confidence: f32,
        unfamiliar: bool,
        min_confidence: f64,
    ) -> Self {
        // Rounded as in the files, so that the status agrees with the figure there.
        let confidence = (f64::from(confidence) * 1e4).round() / 1e4;
        // A threshold of 0 asks for no doubts at all.
        let status = if confidence < min_confidence || (unfamiliar && min_confidence > 0.0) {
            Status::Unsure
        } else {
            Status::Predicted
        };
        let note = if unfamiliar { "unlike every labelled class" } else { "" }.into();
        Self { label: Some(class), confidence: confidence as f32, status, runner_up: Some(runner_up), note }
    }
}

/// A prediction for each item of the input, in its order.
#[derive(Clone, Debug)]
pub struct Predictions {
    /// The items' ids.
    pub ids: Vec<String>,
    /// The class names.
    pub classes: Vec<String>,
    /// One for each id.
    pub items: Vec<Prediction>,
    /// The further columns of the items.
    pub columns: Vec<Column>,
    /// The classifier's own probabilities, and each item's row there.
    pub(crate) raw: Array2<f32>,
    pub(crate) row_of: Vec<Option<u32>>,
}

impl Predictions {
    /// An item's class name, unless it was skipped.
    pub fn label(&self, item: usize) -> Option<&str> {
        self.items[item].label.map(|class| self.classes[class].as_str())
    }

    /// The number of items with this status.
    pub fn count(&self, status: Status) -> usize {
        self.items.iter().filter(|item| item.status == status).count()
    }

    /// The probability of each class for these items. A skipped item's row is all zeros.
    ///
    /// The label gets its confidence, and the other classes share the rest in the classifier's order.
    pub fn probabilities(&self, items: std::ops::Range<usize>) -> Array2<f32> {
        let mut out = Array2::zeros((items.len(), self.classes.len()));
        out.outer_iter_mut().into_par_iter().zip(items).for_each(|(mut out, item)| {
            let (Prediction { label: Some(label), confidence, .. }, Some(row)) = (&self.items[item], self.row_of[item])
            else {
                return;
            };
            let (own, others) = (confidence.max(1.001 / out.len() as f32), (out.len() - 1) as f32);
            out.zip_mut_with(&self.raw.row(row as usize), |out, raw| *out = raw + 1e-20);
            out[*label] = 0.0;
            out *= (1.0 - own) / out.sum();
            // Evening the others out keeps each below the label.
            let (largest, even) = (out.fold(0.0, |largest: f32, &value| largest.max(value)), (1.0 - own) / others);
            let keep = if largest > 0.9995 * own { (0.9995 * own - even) / (largest - even) } else { 1.0 };
            out.mapv_inplace(|value| even + keep * (value - even));
            out[*label] = own;
        });
        out
    }
}
