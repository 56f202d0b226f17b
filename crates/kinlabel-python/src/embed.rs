//! A backbone that stays loaded between calls.

use std::path::PathBuf;

use kinlabel::Image;
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray3, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::job::Job;
use crate::results::Model;

#[derive(FromPyObject)]
enum Picture<'py> {
    Encoded(PyBackedBytes),
    Pixels(PyReadonlyArray3<'py, u8>),
    File(PathBuf),
}

impl Picture<'_> {
    fn image(&self) -> PyResult<Image<'_>> {
        Ok(match self {
            Self::Encoded(bytes) => Image::Encoded(bytes),
            Self::Pixels(array) => Image::Pixels { width: array.shape()[1].try_into()?, rgb: array.as_slice()? },
            Self::File(path) => Image::File(path),
        })
    }
}

/// The features of the readable pictures, row after row, and for each picture why it has none.
type Embeddings<'py> = (Bound<'py, PyArray1<f32>>, Vec<Option<String>>);

#[pyclass(frozen, module = "kinlabel._native")]
pub struct Embedder {
    backbone: kinlabel::Embedder,
    job: Py<Job>,
}

#[pymethods]
impl Embedder {
    #[new]
    fn new(py: Python, job: Py<Job>, model: Option<&Model>) -> PyResult<Self> {
        let backbone = job.get().0.perform(py, |job| job.embedder(model.map(|model| &model.0)))?;
        Ok(Self { backbone, job })
    }

    fn embed<'py>(&self, py: Python<'py>, pictures: Vec<Picture<'py>>) -> PyResult<Embeddings<'py>> {
        let images: Vec<Image> = pictures.iter().map(Picture::image).collect::<PyResult<_>>()?;
        let mut values = Vec::new();
        let mut reasons = Vec::new();
        let take = |embedding: kinlabel::Embedding| {
            match embedding {
                Ok(row) => {
                    values.extend(row);
                    reasons.push(None);
                }
                Err(reason) => reasons.push(Some(reason)),
            }
            Ok(())
        };
        self.job.get().0.perform(py, |job| self.backbone.embed(&images, &job.run, take))?;
        Ok((values.into_pyarray(py), reasons))
    }

    fn about(&self, ids: Vec<String>) -> String {
        self.backbone.about(&ids)
    }
}

#[pyfunction]
pub fn is_image(id: &str) -> bool {
    kinlabel::is_image(id)
}
