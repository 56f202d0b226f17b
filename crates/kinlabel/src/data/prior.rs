//! What is believed of each item's class before any label is seen.

use std::sync::Arc;

use ndarray::{Array2, ArrayView2, Axis};
use serde::Serialize;

use crate::Result;
use crate::error::require;

/// A probability for each item and each declared class. Cloning is cheap: the values are shared.
///
/// It must not have been made from the labels of the same job, or the accuracy estimate will be too high.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Prior {
    probabilities: Arc<Array2<f32>>,
}

impl Prior {
    /// Takes a row of weights for each item, with a column for each class, and scales each row to sum to 1.
    ///
    /// # Errors
    /// If a weight is negative or not finite, or a row is all zeros.
    pub fn new(weights: ArrayView2<f32>) -> Result<Self> {
        let mut probabilities = weights.as_standard_layout().into_owned();
        for (item, mut row) in probabilities.rows_mut().into_iter().enumerate() {
            let total = row.sum();
            require!(
                row.iter().all(|&weight| weight >= 0.0) && total.is_normal(),
                "row {item} of the prior (counting from 0) is not a probability for each class; \
                 give numbers from 0 to 1, not all of them 0"
            );
            row /= total;
        }
        Ok(Self { probabilities: Arc::new(probabilities) })
    }

    /// A row for each item and a column for each class.
    pub fn probabilities(&self) -> ArrayView2<'_, f32> {
        self.probabilities.view()
    }

    /// The prior of the given items alone.
    pub(crate) fn select(&self, items: &[usize]) -> Self {
        let selected = self.probabilities.select(Axis(0), items);
        Self { probabilities: Arc::new(selected.as_standard_layout().into_owned()) }
    }
}
