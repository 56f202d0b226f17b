//! NumPy's arrays as the library's values.
//!
//! Borrowing an array needs the GIL. Checking it takes time and threads, so that is a second step, for within a job.

use kinlabel::{Features, Graph, Prior, RankedLists, Result};
use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

pub type Floats<'py> = PyReadonlyArray2<'py, f32>;
pub type Lists<'py> = PyReadonlyArray2<'py, u32>;

/// A contiguous array, which may be read without the GIL.
#[derive(Clone, Copy)]
pub struct Matrix<'a, T> {
    values: &'a [T],
    width: usize,
}

impl<'a, T: numpy::Element> Matrix<'a, T> {
    pub fn of(array: &'a PyReadonlyArray2<T>) -> PyResult<Self> {
        Ok(Self { values: array.as_slice()?, width: array.shape()[1] })
    }
}

impl<'a> Matrix<'a, f32> {
    /// The values are not copied.
    pub fn features(self) -> Result<Features<'a>> {
        Features::new(self.values, self.width)
    }

    pub fn prior(self) -> Result<Prior> {
        Prior::new(self.values, self.width)
    }
}

impl Matrix<'_, u32> {
    pub fn lists(self) -> Result<RankedLists> {
        RankedLists::new(self.values.into(), self.width)
    }
}

/// The fields of a `kinlabel.Graph`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct GraphArrays<'py> {
    items: usize,
    sources: PyReadonlyArray1<'py, u32>,
    targets: PyReadonlyArray1<'py, u32>,
    weights: PyReadonlyArray1<'py, f32>,
}

/// The same, which may be read without the GIL.
pub struct Edges {
    items: usize,
    edges: Vec<(u32, u32, f32)>,
}

impl Edges {
    pub fn of(arrays: &GraphArrays) -> PyResult<Self> {
        let ends = arrays.sources.as_slice()?.iter().zip(arrays.targets.as_slice()?);
        let edges = ends.zip(arrays.weights.as_slice()?).map(|((&source, &target), &weight)| (source, target, weight));
        Ok(Self { items: arrays.items, edges: edges.collect() })
    }

    pub fn graph(self) -> Result<Graph> {
        Graph::new(self.items, self.edges)
    }
}
