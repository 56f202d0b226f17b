//! The files that `classify` and `predict` write.

use std::path::PathBuf;

use super::check_outputs;
use super::summary::{Origin, Summary};
use crate::data::{Predictions, choices};
use crate::dataset::export;
use crate::dataset::predictions;
use crate::error::require;
use crate::formats::output::Outputs;
use crate::pipeline::input::Listing;
use crate::{Error, Result, Run};

choices! {
    /// The format of the predictions and the probabilities.
    TableFormat {
        /// Comma-separated text.
        Csv,
        /// Apache Parquet.
        Parquet,
    }
}

/// Where results go, and which.
#[derive(Clone, Debug)]
pub struct Destination {
    /// The folder for the files.
    pub folder: PathBuf,
    /// The format of the tables.
    pub format: TableFormat,
    /// Whether every class's probability is written too.
    pub probabilities: bool,
    /// Whether `classify` writes `report.html`.
    pub report: bool,
    /// A folder to fill with a folder of links for each class.
    pub export_folders: Option<PathBuf>,
}

impl Destination {
    /// The usual files, in `folder`.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            format: TableFormat::Csv,
            probabilities: false,
            report: true,
            export_folders: None,
        }
    }

    fn table(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}.{}", self.format))
    }

    /// Fails if these files, or the `further` ones, cannot be written.
    pub(super) fn check(&self, further: &[&str], listing: &Listing, inputs: &[PathBuf]) -> Result<()> {
        require!(!self.folder.is_file(), "{} is a file; give a folder for the results", self.folder.display());
        let tables =
            [self.table("predictions")].into_iter().chain(self.probabilities.then(|| self.table("probabilities")));
        let others = further.iter().chain(&["summary.json"]).map(|name| self.folder.join(name));
        check_outputs(&tables.chain(others).collect::<Vec<_>>(), inputs)?;
        if let Some(links) = &self.export_folders {
            require!(
                listing.stored.is_none(),
                "--export-folders links to images, but the input is features; leave it out"
            );
            let holds = |path: &PathBuf| {
                std::path::absolute(path)
                    .ok()
                    .zip(std::path::absolute(links).ok())
                    .is_some_and(|(path, links)| path.starts_with(links))
            };
            require!(
                !inputs.iter().chain([&self.folder]).any(holds),
                "--export-folders replaces its folder, so that cannot hold the input or the results; choose another"
            );
            export::check(links)?;
        }
        Ok(())
    }

    /// Keeps a copy of the earlier predictions, unless they are just as the same command left them.
    fn keep_earlier(&self, new: &Origin, run: &Run) -> Result<()> {
        let table = self.table("predictions");
        if !table.exists() {
            return Ok(());
        }
        let found = Origin::of(&new.command, &table)?;
        if found != *new && Some(found) != Origin::recorded_in(&self.folder.join("summary.json")) {
            let mut copies = (1..).map(|number| self.table(&format!("predictions-earlier-{number}")));
            let copy = copies.find(|copy| !copy.exists()).expect("there is no last name");
            std::fs::copy(&table, &copy).map_err(Error::writing(&copy))?;
            let (table, copy) = (table.display(), copy.display());
            run.notice(format!("{table} was edited or came from another command, and is kept as {copy}"));
        }
        Ok(())
    }

    /// Writes the results together with the files that `outputs` already holds.
    pub(super) fn write(
        &self,
        command: &str,
        predictions: &Predictions,
        summary: &mut Summary,
        listing: &Listing,
        mut outputs: Outputs,
        run: &Run,
    ) -> Result<()> {
        let task = run.task("write", 0);
        predictions::write(&self.table("predictions"), predictions, &mut outputs)?;
        let origin = Origin::of(command, outputs.latest())?;
        self.keep_earlier(&origin, run)?;
        summary.origin = Some(origin);
        if self.probabilities {
            predictions::write_probabilities(&self.table("probabilities"), predictions, &mut outputs)?;
        }
        drop(task);
        let tables = ["predictions.csv", "predictions.parquet", "probabilities.csv", "probabilities.parquet"];
        for stale in tables
            .into_iter()
            .chain(["report.html"])
            .map(|name| self.folder.join(name))
            .filter(|path| path.exists() && !outputs.holds(path))
        {
            run.notice(format!("{} is from an earlier run, and does not match these results", stale.display()));
        }
        summary.note(run);
        outputs.add_bytes(&self.folder.join("summary.json"), summary.to_json())?;
        outputs.commit()?;
        self.export_folders.iter().try_for_each(|links| export::write(links, predictions, &listing.images))
    }
}
