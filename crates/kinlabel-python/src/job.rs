//! The library's whole jobs.

use std::path::PathBuf;

use kinlabel::{Protocol, Query, Study};
use pyo3::prelude::*;

use crate::inputs::{InputFields, LabelFields, OutFields};
use crate::results::{Model, Predictions};
use crate::runner::{JobFields, Runner};

#[pyclass(frozen, module = "kinlabel._native")]
pub struct Job(pub Runner);

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct EvaluateFields {
    study: Option<PathBuf>,
    folds: Option<usize>,
    repeats: Option<usize>,
    per_class: Option<usize>,
    group_column: Option<String>,
    out: Option<PathBuf>,
    report: bool,
}

#[pymethods]
impl Job {
    #[new]
    fn new(fields: JobFields) -> PyResult<Self> {
        Runner::new(fields).map(Self)
    }

    /// Returns the predictions, the model, and the settings as TOML.
    fn classify(
        &self,
        py: Python,
        input: InputFields,
        labels: LabelFields,
        out: Option<OutFields>,
    ) -> PyResult<(Predictions, Model, String)> {
        let input = input.pending()?;
        let labels = labels.source()?;
        let out = out.map(OutFields::destination).transpose()?;
        let found = self.0.perform(py, |job| job.classify(&input()?, &labels, out.as_ref()))?;
        let predictions = Predictions { table: found.predictions, summary: found.summary };
        Ok((predictions, Model(found.model), found.settings.to_toml()))
    }

    fn predict(&self, py: Python, model: &Model, input: InputFields, out: Option<OutFields>) -> PyResult<Predictions> {
        let input = input.pending()?;
        let out = out.map(OutFields::destination).transpose()?;
        let (table, summary) = self.0.perform(py, |job| job.predict(&model.0, &input()?, out.as_ref()))?;
        Ok(Predictions { table, summary })
    }

    fn suggest(
        &self,
        py: Python,
        input: InputFields,
        labels: LabelFields,
        count: usize,
        random: bool,
        out: Option<PathBuf>,
    ) -> PyResult<Vec<String>> {
        let input = input.pending()?;
        let labels = labels.source()?;
        let found = self.0.perform(py, |job| job.suggest(&input()?, &labels, count, random, out.as_deref()))?;
        Ok(found.into_iter().map(|suggestion| suggestion.id).collect())
    }

    fn suggest_checks(
        &self,
        py: Python,
        input: InputFields,
        labels: LabelFields,
        count: Option<usize>,
        out: Option<PathBuf>,
    ) -> PyResult<Vec<String>> {
        let input = input.pending()?;
        let labels = labels.source()?;
        let found = self.0.perform(py, |job| job.suggest_checks(&input()?, &labels, count, out.as_deref()))?;
        Ok(found.into_iter().map(|suggestion| suggestion.id).collect())
    }

    /// Returns the results as CSV and as Markdown.
    fn evaluate(
        &self,
        py: Python,
        input: InputFields,
        labels: LabelFields,
        fields: EvaluateFields,
    ) -> PyResult<(String, String)> {
        let input = input.pending()?;
        let labels = labels.source()?;
        let EvaluateFields { study, folds, repeats, per_class, group_column, out, report } = fields;
        let protocol = Protocol { folds, repeats, per_class, group_column };
        let found = self.0.perform(py, |job| {
            let study = Study::new(study.as_deref(), vec![input()?], labels, &protocol)?;
            job.evaluate(&study, out.as_deref(), report)
        })?;
        Ok((found.to_csv(), found.to_markdown()))
    }

    /// Returns each hit's id and score.
    fn search(
        &self,
        py: Python,
        input: InputFields,
        text: Option<String>,
        like: Option<String>,
        count: Option<usize>,
        out: Option<PathBuf>,
    ) -> PyResult<Vec<(String, f32)>> {
        let input = input.pending()?;
        let hits =
            self.0.perform(py, |job| job.search(&input()?, &Query::either(text, like)?, count, out.as_deref()))?;
        Ok(hits.into_iter().map(|hit| (hit.id, hit.score)).collect())
    }

    fn embed(
        &self,
        py: Python,
        folder: PathBuf,
        boxes: Option<PathBuf>,
        shard: Option<&str>,
        out: PathBuf,
    ) -> PyResult<usize> {
        self.0.perform(py, |job| {
            job.embed_with_boxes(&folder, boxes.as_deref(), shard.map(str::parse).transpose()?, &out)
        })
    }

    fn images(&self, py: Python, folder: PathBuf) -> PyResult<Vec<(String, PathBuf)>> {
        self.0.perform(py, |job| job.images(&folder))
    }
}
