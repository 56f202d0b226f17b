//! What is believed of each item's class before any label is seen.

use std::sync::Arc;

use kinlabel_kernels::{factor, rows};
use ndarray::{Array1, Array2, ArrayView2, Axis};
use serde::Serialize;

use crate::Result;
use crate::error::require;

/// Added to each probability in a product, so that neither the prior nor a classifier can rule a class out.
const FLOOR: f32 = 1e-6;

/// A probability for each item and each declared class. Cloning is cheap: the values are shared.
///
/// It must not have been made from the labels of the same job, or the accuracy estimate will be too high.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Prior {
    probabilities: Arc<Array2<f32>>,
}

impl Prior {
    /// How much a prior counts beside the labels: a certain one is worth half of a label.
    pub(crate) const WEIGHT: f32 = 0.5;

    /// Takes a row of weights for each item, one row after another, and scales each row to sum to 1.
    ///
    /// # Errors
    /// If a weight is negative or not finite, a row is all zeros, or the weights do not make whole rows of `classes`.
    pub fn new(weights: &[f32], classes: usize) -> Result<Self> {
        let count = weights.len();
        require!(
            count > 0 && count.is_multiple_of(classes),
            "{count} weights do not make a prior over {classes} classes"
        );
        let mut probabilities = Array2::from_shape_vec((count / classes, classes), weights.into()).expect("whole rows");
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

    /// Takes rows that sum to 1 already.
    pub(crate) fn of_probabilities(probabilities: Array2<f32>) -> Self {
        Self { probabilities: Arc::new(probabilities) }
    }

    /// What two independent priors say together.
    pub(crate) fn and(&self, other: &Self) -> Self {
        let mut product = (&*self.probabilities + FLOOR) * (&*other.probabilities + FLOOR);
        product /= &product.sum_axis(Axis(1)).insert_axis(Axis(1));
        Self::of_probabilities(product)
    }

    /// The fraction of the items that it expects in each class.
    pub(crate) fn shares(&self) -> Array1<f32> {
        factor::mean_row(self.probabilities())
    }

    /// The entropy of the [shares](Self::shares), from 0 if one class has everything to 1 if all have the same.
    pub(crate) fn evenness(&self) -> f32 {
        let shares = self.shares();
        let entropy: f32 = shares.iter().map(|share| -share * (share + FLOOR).ln()).sum();
        (entropy / (shares.len() as f32).ln()).clamp(0.0, 1.0)
    }

    /// What it adds to the log-odds of each class for one item.
    pub(crate) fn log_odds(&self, item: usize) -> impl Iterator<Item = f32> {
        rows::row(&*self.probabilities, item).iter().map(|probability| Self::WEIGHT * (probability + FLOOR).ln())
    }

    /// A row for each item and a column for each class.
    pub fn probabilities(&self) -> ArrayView2<'_, f32> {
        self.probabilities.view()
    }

    /// Joins the prior q to a classifier's `probabilities` p, which know only the `labelled_classes`.
    ///
    /// A class without labels gets its q. The labelled classes share the rest in proportion to `p q^WEIGHT`.
    pub(crate) fn combine_with(&self, probabilities: &mut Array2<f32>, labelled_classes: &[usize]) {
        rows::for_each(probabilities, |item, out| {
            let prior = self.probabilities.row(item);
            let product = |&class: &usize| (out[class] + FLOOR) * (prior[class] + FLOOR).powf(Self::WEIGHT);
            let products: Vec<f32> = labelled_classes.iter().map(product).collect();
            let of_labelled: f32 = labelled_classes.iter().map(|&class| prior[class]).sum();
            let scale = of_labelled / products.iter().sum::<f32>();
            ndarray::aview_mut1(out).assign(&prior);
            for (&class, product) in labelled_classes.iter().zip(products) {
                out[class] = scale * product;
            }
        });
    }

    /// The prior of the given items alone.
    pub(crate) fn select(&self, items: &[usize]) -> Self {
        let selected = self.probabilities.select(Axis(0), items);
        Self { probabilities: Arc::new(selected.as_standard_layout().into_owned()) }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn a_class_without_labels_keeps_its_prior_and_the_others_share_the_rest() {
        let prior = Prior::new(&[1.0, 5.0, 4.0], 3).unwrap();
        let mut probabilities = array![[0.5, 0.0, 0.5]];
        prior.combine_with(&mut probabilities, &[0, 2]);
        // The roots of 0.1 and 0.4 are as 1 to 2.
        assert!((probabilities - array![[1.0 / 6.0, 0.5, 1.0 / 3.0]]).abs().sum() < 1e-4);
    }
}
