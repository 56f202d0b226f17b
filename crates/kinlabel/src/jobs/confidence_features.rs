//! What `scripts/fit_confidence.py` fits the confidence's weights to. It is no part of the public interface.

use super::job::Job;
use crate::Result;
use crate::confidence::{self, FittingCase};
use crate::config::Command;
use crate::dataset::labels::LabelSource;
use crate::dataset::{Given, Input};
use crate::pipeline::{Learner, Workspace};

impl Job {
    /// The prediction for each distinct unlabelled item, with the features of its confidence.
    #[doc(hidden)]
    pub fn confidence_features(&self, input: &Input, labels: &LabelSource) -> Result<Vec<FittingCase>> {
        self.perform(|run| {
            let (listing, settings) = self.begin(Command::Classify, input, run)?;
            let given = Given::read(labels, &listing.items, run)?;
            let workspace = Workspace::open(listing, input, &settings, &self.cache, run)?;
            let of_rows = workspace.collection.by_row(&given.usable(&workspace.collection, run));
            of_rows.labels.require_two_classes()?;
            let learner = Learner::for_confidence(workspace.chain(&settings, run), of_rows.labels.declared())?;
            let fit = learner.fit(&of_rows, settings.seed, run)?;
            Ok(confidence::fitting_cases(&fit, &learner.refiner().averaging, &of_rows.labels, &workspace.collection))
        })
    }
}
