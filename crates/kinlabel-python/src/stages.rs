//! Each stage as a function on arrays.

use kinlabel::{Command, Features, RankedLists, stages};
use numpy::{PyArray1, PyArray2, PyArrayMethods};
use pyo3::prelude::*;

use crate::arrays::{Floats, Lists, Matrix};
use crate::job::Job;

type Array<'py, T> = Bound<'py, PyArray2<T>>;

fn layout_array<'py>(py: Python<'py>, layout: &Features) -> Array<'py, f32> {
    PyArray2::from_array(py, &layout.view())
}

fn lists_array(py: Python, lists: RankedLists) -> PyResult<Array<u32>> {
    let shape = [lists.items(), lists.depth()];
    PyArray1::from_vec(py, lists.into_ids()).reshape(shape)
}

#[pyfunction]
pub fn umap<'py>(py: Python<'py>, job: &Job, features: Floats) -> PyResult<Array<'py, f32>> {
    let features = Matrix::of(&features)?;
    let layout = job.0.perform(py, |job| {
        let settings = job.config.settings_for(Command::Project)?;
        stages::umap(&features.features()?, &settings.project, &settings.search, settings.seed, &job.run)
    })?;
    Ok(layout_array(py, &layout))
}

#[pyfunction]
pub fn place<'py>(py: Python<'py>, job: &Job, known: Floats, layout: Floats, new: Floats) -> PyResult<Array<'py, f32>> {
    let known = Matrix::of(&known)?;
    let layout = Matrix::of(&layout)?;
    let new = Matrix::of(&new)?;
    let placed = job.0.perform(py, |job| {
        let settings = job.config.settings_for(Command::Project)?;
        stages::place(&known.features()?, &layout.features()?, &new.features()?, &settings.project, &job.run)
    })?;
    Ok(layout_array(py, &placed))
}

#[pyfunction]
pub fn rank<'py>(py: Python<'py>, job: &Job, features: Floats) -> PyResult<Array<'py, u32>> {
    let features = Matrix::of(&features)?;
    let lists = job.0.perform(py, |job| {
        let settings = job.config.settings_for(Command::Rank)?;
        stages::rank(&features.features()?, &settings.rank, &settings.search, &job.run)
    })?;
    lists_array(py, lists)
}

#[pyfunction]
pub fn rerank<'py>(py: Python<'py>, job: &Job, inputs: Vec<Lists>) -> PyResult<Array<'py, u32>> {
    let inputs: Vec<_> = inputs.iter().map(Matrix::of).collect::<PyResult<_>>()?;
    let lists = job.0.perform(py, |job| {
        let settings = job.config.settings_for(Command::Rerank)?;
        let inputs: Vec<_> = inputs.into_iter().map(Matrix::lists).collect::<kinlabel::Result<_>>()?;
        stages::rerank(&inputs.iter().collect::<Vec<_>>(), &settings.rerank, &job.run)
    })?;
    lists_array(py, lists)
}

/// Returns the sources above the targets, and the weights.
#[pyfunction]
pub fn graph<'py>(py: Python<'py>, job: &Job, lists: Lists) -> PyResult<(Array<'py, i64>, Bound<'py, PyArray1<f32>>)> {
    let lists = Matrix::of(&lists)?;
    let graph = job.0.perform(py, |job| {
        let settings = job.config.settings_for(Command::Graph)?;
        stages::graph(&lists.lists()?, &settings.graph, &job.run)
    })?;
    let sources = graph.edges().map(|(source, _, _)| i64::from(source));
    let targets = graph.edges().map(|(_, target, _)| i64::from(target));
    let weights: Vec<f32> = graph.edges().map(|(_, _, weight)| weight).collect();
    let edge_index = PyArray1::from_iter(py, sources.chain(targets)).reshape([2, weights.len()])?;
    Ok((edge_index, PyArray1::from_vec(py, weights)))
}
