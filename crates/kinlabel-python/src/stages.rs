//! Each stage as a function on arrays.

use kinlabel::{Command, Features, RankedLists, stages};
use numpy::{PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::inputs::Matrix;
use crate::job::Job;

type Floats<'py> = PyReadonlyArray2<'py, f32>;
type Lists<'py> = PyReadonlyArray2<'py, u32>;
type Array<'py, T> = PyResult<Bound<'py, PyArray2<T>>>;
/// The sources above the targets, and the weights.
type Edges<'py> = (Bound<'py, PyArray2<i64>>, Bound<'py, PyArray1<f32>>);

fn layout_array<'py>(py: Python<'py>, layout: &Features) -> Bound<'py, PyArray2<f32>> {
    PyArray2::from_array(py, &layout.view())
}

fn lists_array(py: Python, lists: RankedLists) -> Array<u32> {
    let shape = [lists.items(), lists.depth()];
    PyArray1::from_vec(py, lists.into_ids()).reshape(shape)
}

fn checked(Matrix(ids, depth): Matrix<u32>) -> kinlabel::Result<RankedLists> {
    RankedLists::new(ids.into(), depth)
}

#[pyfunction]
pub fn umap<'py>(py: Python<'py>, job: &Job, features: Floats) -> Array<'py, f32> {
    let features = Matrix::of(&features)?;
    let layout = job.perform(py, |job| {
        let settings = job.choices.for_command(Command::Project)?;
        stages::umap(&features.features()?, &settings.project, &settings.search, settings.seed, &job.run)
    });
    Ok(layout_array(py, &layout?))
}

#[pyfunction]
pub fn place<'py>(py: Python<'py>, job: &Job, known: Floats, layout: Floats, new: Floats) -> Array<'py, f32> {
    let (known, layout, new) = (Matrix::of(&known)?, Matrix::of(&layout)?, Matrix::of(&new)?);
    let placed = job.perform(py, |job| {
        stages::place(
            &known.features()?,
            &layout.features()?,
            &new.features()?,
            &job.choices.for_command(Command::Project)?.project,
            &job.run,
        )
    });
    Ok(layout_array(py, &placed?))
}

#[pyfunction]
pub fn rank<'py>(py: Python<'py>, job: &Job, features: Floats) -> Array<'py, u32> {
    let features = Matrix::of(&features)?;
    let lists = job.perform(py, |job| {
        let settings = job.choices.for_command(Command::Rank)?;
        stages::rank(&features.features()?, &settings.rank, &settings.search, &job.run)
    });
    lists_array(py, lists?)
}

#[pyfunction]
pub fn rerank<'py>(py: Python<'py>, job: &Job, inputs: Vec<Lists>) -> Array<'py, u32> {
    let inputs: Vec<_> = inputs.iter().map(Matrix::of).collect::<PyResult<_>>()?;
    let lists = job.perform(py, |job| {
        let inputs: Vec<_> = inputs.into_iter().map(checked).collect::<kinlabel::Result<_>>()?;
        stages::rerank(&inputs.iter().collect::<Vec<_>>(), &job.choices.for_command(Command::Rerank)?.rerank, &job.run)
    });
    lists_array(py, lists?)
}

#[pyfunction]
pub fn graph<'py>(py: Python<'py>, job: &Job, lists: Lists) -> PyResult<Edges<'py>> {
    let lists = Matrix::of(&lists)?;
    let (ends, weights): (Vec<i64>, Vec<f32>) = job.perform(py, |job| {
        let graph = stages::graph(&checked(lists)?, &job.choices.for_command(Command::Graph)?.graph, &job.run)?;
        let ends = graph.edges().map(|edge| edge.0).chain(graph.edges().map(|edge| edge.1));
        Ok((ends.map(i64::from).collect(), graph.edges().map(|edge| edge.2).collect()))
    })?;
    Ok((PyArray1::from_vec(py, ends).reshape([2, weights.len()])?, PyArray1::from_vec(py, weights)))
}
