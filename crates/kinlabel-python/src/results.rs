//! Predictions and models. A column becomes a Python object only when it is asked for.

use std::path::PathBuf;

use kinlabel::{Prediction, Summary};
use numpy::{IntoPyArray, PyArray1, PyArray2};
use pyo3::prelude::*;

use crate::errors::raise;

#[pyclass(frozen, module = "kinlabel._native")]
pub struct Predictions {
    pub table: kinlabel::Predictions,
    pub summary: Summary,
}

impl Predictions {
    /// A class number for each item, or -1.
    fn numbers<'py>(&self, py: Python<'py>, class: fn(&Prediction) -> Option<usize>) -> Bound<'py, PyArray1<i64>> {
        PyArray1::from_iter(py, self.table.items.iter().map(|item| class(item).map_or(-1, |class| class as i64)))
    }
}

#[pymethods]
impl Predictions {
    fn ids(&self) -> &[String] {
        &self.table.ids
    }

    fn classes(&self) -> &[String] {
        &self.table.classes
    }

    fn labels<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<i64>> {
        self.numbers(py, |item| item.label)
    }

    fn runners_up<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<i64>> {
        self.numbers(py, |item| item.runner_up)
    }

    fn confidence<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f32>> {
        PyArray1::from_iter(py, self.table.items.iter().map(|item| item.label.map_or(f32::NAN, |_| item.confidence)))
    }

    fn statuses(&self) -> Vec<&'static str> {
        self.table.items.iter().map(|item| item.status.into()).collect()
    }

    fn notes(&self) -> Vec<&str> {
        self.table.items.iter().map(|item| item.note.as_str()).collect()
    }

    fn columns(&self) -> Vec<(&str, &[Option<String>])> {
        self.table.columns.iter().map(|column| (column.name.as_str(), column.cells.as_slice())).collect()
    }

    fn probabilities<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<f32>>> {
        // The global threads would be missing in a process that was forked.
        let run = kinlabel::Run::default().with_threads(std::num::NonZeroUsize::MIN).map_err(raise)?;
        Ok(py.detach(|| run.install(|| self.table.probabilities(0..self.table.ids.len()))).into_pyarray(py))
    }

    fn counts_json(&self) -> String {
        self.summary.class_counts_json()
    }

    fn summary_json(&self) -> String {
        self.summary.to_json()
    }

    fn summary_text(&self) -> String {
        self.summary.to_string()
    }
}

#[pyclass(frozen, module = "kinlabel._native")]
pub struct Model(pub kinlabel::Model);

#[pymethods]
impl Model {
    #[new]
    fn new(content: &[u8]) -> PyResult<Self> {
        kinlabel::Model::from_bytes(content).map(Self).map_err(raise)
    }

    fn __getnewargs__(&self) -> (Vec<u8>,) {
        (self.0.to_bytes(),)
    }

    #[staticmethod]
    fn load(path: PathBuf) -> PyResult<Self> {
        kinlabel::Model::load(&path).map(Self).map_err(raise)
    }

    fn save(&self, path: PathBuf) -> PyResult<()> {
        self.0.save(&path).map_err(raise)
    }

    fn classes(&self) -> &[String] {
        self.0.classes()
    }
}
