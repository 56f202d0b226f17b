//! Whole jobs, from paths or arrays to results and files.

mod classify;
mod evaluate;
mod outcome;
mod predict;
mod results;
mod review;
mod stages;
mod suggest;
mod summary;

use std::path::PathBuf;

pub use self::classify::Classification;
pub use self::evaluate::{Dataset, Evaluation, Study};
pub use self::results::{Destination, TableFormat};
pub use self::review::{Answer, Review};
pub use self::stages::{ListsOutput, Measure};
pub use self::suggest::Suggestion;
pub use self::summary::{Counts, Group, Summary, Suspect};
use crate::cache::Cache;
use crate::formats::output;
use crate::pipeline::Choices;
use crate::{Result, Run};

/// The settings, cache and threads with which a job is done. Each job is a method.
#[derive(Clone, Default)]
pub struct Job {
    /// The settings that were chosen.
    pub choices: Choices,
    /// Where results that need no labels are kept. By default, nowhere.
    pub cache: Cache,
    /// Threads, progress and cancellation.
    pub run: Run,
}

impl Job {
    /// The same job with one more option, named as on the command line.
    pub fn option(mut self, name: &str, value: impl ToString) -> Self {
        self.choices.options.push((name.into(), value.to_string()));
        self
    }

    /// Runs `work` on the job's threads, with notices and times of its own.
    fn perform<T: Send>(&self, work: impl FnOnce(&Run) -> Result<T> + Send) -> Result<T> {
        let run = self.run.afresh();
        run.install(|| work(&run)).inspect(|_| self.cache.trim())
    }
}

fn check_outputs(outputs: &[PathBuf], inputs: &[PathBuf]) -> Result<()> {
    output::check(outputs, &inputs.iter().map(PathBuf::as_path).collect::<Vec<_>>())
}
