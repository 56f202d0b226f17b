//! The dictionaries that the package's Python code builds, as the library's values.

use std::path::PathBuf;

use kinlabel::{Destination, Error, Features, Input, Items, LabelSource, Result};
use numpy::{PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

/// One of the library's enums, by its name.
pub fn choice<T: std::str::FromStr + kinlabel::settings::VariantNames>(
    name: &str,
    text: &Option<String>,
) -> Result<Option<T>> {
    let wrong = |text: &String| Error::Invalid(format!("{name} is {text:?}; use one of {}", T::VARIANTS.join(", ")));
    text.as_ref().map(|text| text.parse().map_err(|_| wrong(text))).transpose()
}

/// A contiguous array, which may be read without the GIL.
#[derive(Clone, Copy)]
pub struct Matrix<'a, T>(pub &'a [T], pub usize);

impl<'a, T: numpy::Element> Matrix<'a, T> {
    pub fn of(array: &'a PyReadonlyArray2<T>) -> PyResult<Self> {
        Ok(Self(array.as_slice()?, array.shape()[1]))
    }
}

impl<'a> Matrix<'a, f32> {
    pub fn features(self) -> Result<Features<'a>> {
        Features::new(self.0, self.1)
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Source<'py> {
    array: Option<PyReadonlyArray2<'py, f32>>,
    ids: Option<Vec<String>>,
    paths: Vec<PathBuf>,
    ids_file: Option<PathBuf>,
    lists: Option<PathBuf>,
    edges: Option<PathBuf>,
    fuse: Vec<String>,
}

impl Source<'_> {
    /// Checking the features takes time, so that is left until the GIL is released.
    pub fn input<'a>(&'a self) -> PyResult<impl FnOnce() -> Result<Input<'a>> + Send> {
        let (matrix, Self { ids, paths, ids_file, lists, edges, fuse, .. }) =
            (self.array.as_ref().map(Matrix::of).transpose()?, self);
        Ok(move || {
            let items = match matrix {
                Some(matrix) => Items::Array(matrix.features()?, ids.clone()),
                None => Items::Paths(paths.clone()),
            };
            Ok(Input { items, ids: ids_file.clone(), lists: lists.clone(), edges: edges.clone(), fuse: fuse.clone() })
        })
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Labels {
    files: Vec<PathBuf>,
    by_id: Vec<(String, String)>,
    by_position: Option<Vec<Option<String>>>,
    from_folders: bool,
    id_column: Option<String>,
    label_column: Option<String>,
    exact: bool,
    rows: Option<String>,
}

impl Labels {
    pub fn source(self) -> Result<LabelSource> {
        let Self { files, by_id, by_position, from_folders, id_column, label_column, exact, rows } = self;
        Ok(LabelSource {
            files,
            by_id,
            by_position,
            from_folders,
            id_column,
            label_column,
            exact,
            rows: choice("label_rows", &rows)?,
            ..LabelSource::default()
        })
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Out {
    folder: PathBuf,
    format: Option<String>,
    probabilities: bool,
    report: bool,
    export_folders: Option<PathBuf>,
}

impl Out {
    pub fn destination(self) -> Result<Destination> {
        let (usual, Self { probabilities, report, export_folders, .. }) = (Destination::new(&self.folder), &self);
        let format = choice("format", &self.format)?.unwrap_or(usual.format);
        Ok(Destination {
            format,
            probabilities: *probabilities,
            report: *report,
            export_folders: export_folders.clone(),
            ..usual
        })
    }
}
