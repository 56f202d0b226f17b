//! The files that `classify` and `predict` write.

use std::path::{self, Path, PathBuf};

use itertools::Itertools;
use strum::VariantArray;

use super::summary::{Origin, Summary};
use crate::data::{Items, Predictions, choices};
use crate::dataset::label_export::ExportFormat;
use crate::dataset::{counts, export, predictions};
use crate::error::require;
use crate::formats::output::{self, Outputs};
use crate::{Error, Remedy, Result, Run, report};

const PREDICTIONS: &str = "predictions";
const PROBABILITIES: &str = "probabilities";
const COUNTS_FILE: &str = "counts.csv";
const SUMMARY_FILE: &str = "summary.json";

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
    /// The other tools' forms in which the labels are written too.
    pub export: Vec<ExportFormat>,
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
            export: Vec::new(),
            export_folders: None,
        }
    }

    fn table(&self, name: &str) -> PathBuf {
        self.table_as(name, self.format)
    }

    fn table_as(&self, name: &str, format: TableFormat) -> PathBuf {
        self.folder.join(format!("{name}.{format}"))
    }

    /// Fails if its files, or the `further` ones in its folder, cannot be written or would replace one of the `inputs`.
    pub(super) fn check(&self, further: &[&str], items: &Items, inputs: &[PathBuf]) -> Result<()> {
        require!(!self.folder.is_file(), "{} is a file; give a folder for the results", self.folder.display());
        predictions::check(&self.table(PREDICTIONS))?;
        let mut files = vec![self.table(PREDICTIONS)];
        if self.probabilities {
            files.push(self.table(PROBABILITIES));
        }
        files.extend(further.iter().chain(&[COUNTS_FILE, SUMMARY_FILE]).map(|name| self.folder.join(name)));
        files.extend(self.export.iter().flat_map(|format| format.paths(&self.folder)));
        output::check(&files, inputs)?;
        self.export.iter().try_for_each(|format| format.check(&self.folder))?;
        match &self.export_folders {
            Some(links) => self.check_export(links, items, inputs),
            None => Ok(()),
        }
    }

    fn check_export(&self, links: &Path, items: &Items, inputs: &[PathBuf]) -> Result<()> {
        if !items.have_sources() {
            return Err(Error::no_effect(&["export-folders"], "the input is features, and has no images to link to"));
        }
        let lies_within = |inner: &PathBuf| match (path::absolute(inner), path::absolute(links)) {
            (Ok(inner), Ok(links)) => inner.starts_with(links),
            _ => false,
        };
        if inputs.iter().chain([&self.folder]).any(lies_within) {
            let problem = "an export replaces its folder, so that cannot hold the input or the results";
            return Err(Error::usage(problem, Remedy::Change("export-folders")));
        }
        export::check(links)
    }

    /// Writes the results of `command` together with the files that `outputs` already holds.
    pub(super) fn write(
        &self,
        command: &str,
        predictions: &Predictions,
        summary: &mut Summary,
        items: &Items,
        mut outputs: Outputs,
        run: &Run,
    ) -> Result<()> {
        let task = run.task("write", 0);
        predictions::write(&self.table(PREDICTIONS), predictions, &mut outputs)?;
        let origin = Origin::of(command, outputs.latest())?;
        self.keep_earlier_predictions(&origin, run)?;
        summary.origin = Some(origin);
        if self.probabilities {
            predictions::write_probabilities(&self.table(PROBABILITIES), predictions, &mut outputs)?;
        }
        self.keep_foreign_counts(run)?;
        counts::write(&self.folder.join(COUNTS_FILE), &summary.class_counts, &mut outputs)?;
        for format in self.export.iter().unique() {
            format.write(&self.folder, predictions, items, &mut outputs)?;
        }
        drop(task);

        self.keep_evaluation_report(&outputs, run)?;
        self.report_stale_files(&outputs, run);
        summary.take_log(run);
        outputs.add_bytes(&self.folder.join(SUMMARY_FILE), summary.to_json())?;
        run.check_unchanged()?;
        outputs.commit()?;
        if let Some(links) = &self.export_folders {
            let images = (0..items.len()).filter_map(|item| items.image(item)).map(PathBuf::from).collect_vec();
            export::write(links, predictions, &images)?;
        }
        Ok(())
    }

    /// Keeps a copy of the earlier predictions, unless they are just as the same command left them.
    fn keep_earlier_predictions(&self, new: &Origin, run: &Run) -> Result<()> {
        let table = self.table(PREDICTIONS);
        if !table.exists() {
            return Ok(());
        }
        let found = Origin::of(&new.command, &table)?;
        let recorded = Origin::recorded_in(&self.folder.join(SUMMARY_FILE));
        if found == *new || Some(found) == recorded {
            return Ok(());
        }
        let copy = keep_as_earlier(&table)?;
        run.notice(format!(
            "{} was edited or came from another command, and is kept as {}",
            table.display(),
            copy.display()
        ));
        Ok(())
    }

    /// Keeps a copy of a table of the user's own that has the name of our counts.
    fn keep_foreign_counts(&self, run: &Run) -> Result<()> {
        let table = self.folder.join(COUNTS_FILE);
        if counts::is_foreign(&table) {
            let copy = keep_as_earlier(&table)?;
            run.notice(format!("{} was not kinlabel's, and is kept as {}", table.display(), copy.display()));
        }
        Ok(())
    }

    /// Keeps the report of `evaluate` under its other name, if these `outputs` will replace it.
    fn keep_evaluation_report(&self, outputs: &Outputs, run: &Run) -> Result<()> {
        let page = self.folder.join(report::FILE_NAME);
        if outputs.holds(&page) && report::is_evaluation(&page) {
            let copy = self.folder.join(report::EVALUATION_FILE_NAME);
            keep_copy(&page, &copy)?;
            run.notice(format!(
                "{} was the report of an evaluation, and is kept as {}",
                page.display(),
                copy.display()
            ));
        }
        Ok(())
    }

    /// Names each result of an earlier run that these `outputs` will not replace.
    fn report_stale_files(&self, outputs: &Outputs, run: &Run) {
        let tables = [PREDICTIONS, PROBABILITIES].into_iter().cartesian_product(TableFormat::VARIANTS);
        let tables = tables.map(|(name, &format)| self.table_as(name, format));
        let exports = ExportFormat::VARIANTS.iter().flat_map(|format| format.paths(&self.folder));
        for path in tables.chain(exports).chain([self.folder.join(report::FILE_NAME)]) {
            if path.exists() && !outputs.holds(&path) && !report::is_evaluation(&path) {
                run.notice(format!("{} is from an earlier run, and does not match these results", path.display()));
            }
        }
    }
}

/// Copies `NAME.EXT` to the first `NAME-earlier-N.EXT` that is free, and returns that.
fn keep_as_earlier(table: &Path) -> Result<PathBuf> {
    let [stem, extension] = [table.file_stem(), table.extension()].map(|part| part.unwrap_or_default().display());
    let mut names = (1..).map(|number| table.with_file_name(format!("{stem}-earlier-{number}.{extension}")));
    let copy = names.find(|name| !name.exists()).expect("there is no last name");
    keep_copy(table, &copy)?;
    Ok(copy)
}

/// Copies a file whole or not at all. The copy is on disk before anything replaces the original.
fn keep_copy(original: &Path, copy: &Path) -> Result<()> {
    let mut outputs = Outputs::default();
    outputs.add_copy(copy, original)?;
    outputs.commit()
}
