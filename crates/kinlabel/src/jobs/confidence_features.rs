//! What `scripts/fit_confidence.py` fits the confidence's weights to. It is no part of the public interface.

use super::job::Job;
use super::learning::{self, RowLabels};
use crate::Result;
use crate::confidence::FeatureVector;
use crate::config::Command;
use crate::dataset::labels::LabelSource;
use crate::dataset::{Given, Input};
use crate::pipeline::Workspace;

impl Job {
    /// Each distinct unlabelled item, with its predicted class and what the weights of its confidence multiply.
    #[doc(hidden)]
    pub fn confidence_features(
        &self,
        input: &Input,
        labels: &LabelSource,
    ) -> Result<Vec<(usize, String, FeatureVector)>> {
        self.perform(|run| {
            let (listing, settings) = self.begin(Command::Classify, input, run)?;
            let given = Given::read(labels, &listing.items, run)?;
            let workspace = Workspace::open(listing, input, &settings, &self.cache, run)?;
            let rows = RowLabels::new(&workspace.collection, &given, run);
            rows.labels().require_two_classes()?;

            let mut vectors = Vec::new();
            let learnt = learning::learn(workspace.chain(&settings, run), &rows, |_, vector| vectors.push(vector))?;
            let class_of = |row: usize| rows.labels().classes()[learnt.assessment.predictions[row].class].clone();
            let case = |row: usize| (workspace.collection.item_of[row], class_of(row), vectors[row]);
            Ok(rows.labels().unlabelled().map(case).collect())
        })
    }
}
