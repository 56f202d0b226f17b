//! The dictionaries that the package's Python code builds, as the library's values.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use kinlabel::settings::parse_choice;
use kinlabel::{Classes, Column, Destination, Fuse, Grouping, Input, ItemsFrom, LabelSource, Result, Supplied};
use pyo3::prelude::*;

use crate::arrays::{Edges, Floats, GraphArrays, Lists, Matrix};
use crate::errors::raise;

/// A value whose arrays are borrowed. Calling it checks them, which needs no GIL.
pub type Pending<'a, T> = Box<dyn FnOnce() -> Result<T> + Send + 'a>;

/// A column's name and its cells.
type NamedCells = (String, Vec<Option<String>>);

fn column((name, cells): NamedCells) -> Column {
    Column { name, cells }
}

#[derive(FromPyObject)]
enum FileOr<T> {
    Value(T),
    File(PathBuf),
}

impl<T> FileOr<T> {
    /// `borrow` takes the value, if it is not a file.
    fn pending<'a, U>(
        &'a self,
        borrow: impl FnOnce(&'a T) -> PyResult<Pending<'a, U>>,
    ) -> PyResult<Pending<'a, Supplied<U>>>
    where
        U: 'a,
    {
        Ok(match self {
            Self::File(path) => Box::new(|| Ok(Supplied::File(path.clone()))),
            Self::Value(value) => {
                let pending = borrow(value)?;
                Box::new(|| pending().map(Supplied::Value))
            }
        })
    }
}

#[derive(FromPyObject)]
enum FuseArgument<'py> {
    Named(String),
    Lists(Lists<'py>),
    Features(Floats<'py>),
}

impl FuseArgument<'_> {
    fn pending(&self) -> PyResult<Pending<'_, Fuse<'_>>> {
        Ok(match self {
            Self::Named(name) => Box::new(|| Ok(Fuse::Named(name.clone()))),
            Self::Lists(array) => {
                let matrix = Matrix::of(array)?;
                Box::new(move || matrix.lists().map(Fuse::Lists))
            }
            Self::Features(array) => {
                let matrix = Matrix::of(array)?;
                Box::new(move || matrix.features().map(Fuse::Features))
            }
        })
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct InputFields<'py> {
    array: Option<Floats<'py>>,
    ids: Option<Vec<String>>,
    paths: Vec<PathBuf>,
    ids_file: Option<PathBuf>,
    columns: Vec<NamedCells>,
    columns_file: Option<PathBuf>,
    group_column: Option<String>,
    group_by_folder: bool,
    boxes: Option<PathBuf>,
    views: Vec<FileOr<Floats<'py>>>,
    lists: Option<FileOr<Lists<'py>>>,
    edges: Option<FileOr<GraphArrays<'py>>>,
    fuse: Vec<FuseArgument<'py>>,
}

impl InputFields<'_> {
    pub fn pending(&self) -> PyResult<Pending<'_, Input<'_>>> {
        let Self { ids, paths, ids_file, columns, columns_file, group_column, group_by_folder, boxes, .. } = self;
        let array = self.array.as_ref().map(Matrix::of).transpose()?;
        let views: Vec<_> = self.views.iter().map(|view| view.pending(features)).collect::<PyResult<_>>()?;
        let lists = self.lists.as_ref().map(|given| given.pending(lists)).transpose()?;
        let edges = self.edges.as_ref().map(|given| given.pending(graph)).transpose()?;
        let fuse: Vec<_> = self.fuse.iter().map(FuseArgument::pending).collect::<PyResult<_>>()?;
        Ok(Box::new(move || {
            Ok(Input {
                items: match array {
                    Some(array) => ItemsFrom::Array(array.features()?, ids.clone()),
                    None => ItemsFrom::Paths(paths.clone()),
                },
                ids: ids_file.clone(),
                columns: columns.iter().cloned().map(column).collect(),
                columns_file: columns_file.clone(),
                groups: Grouping::of_options(group_column.clone(), *group_by_folder)?,
                boxes: boxes.clone(),
                views: views.into_iter().map(|check| check()).collect::<Result<_>>()?,
                lists: lists.map(|check| check()).transpose()?,
                edges: edges.map(|check| check()).transpose()?,
                fuse: fuse.into_iter().map(|check| check()).collect::<Result<_>>()?,
            })
        }))
    }
}

fn features<'a>(array: &'a Floats) -> PyResult<Pending<'a, kinlabel::Features<'a>>> {
    let matrix = Matrix::of(array)?;
    Ok(Box::new(move || matrix.features()))
}

fn lists<'a>(array: &'a Lists) -> PyResult<Pending<'a, kinlabel::RankedLists>> {
    let matrix = Matrix::of(array)?;
    Ok(Box::new(move || matrix.lists()))
}

fn graph<'a>(arrays: &'a GraphArrays) -> PyResult<Pending<'a, kinlabel::Graph>> {
    let edges = Edges::of(arrays)?;
    Ok(Box::new(move || edges.graph()))
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct LabelFields<'py> {
    files: Vec<PathBuf>,
    by_id: Vec<(String, String)>,
    table: Vec<NamedCells>,
    by_position: Option<Vec<Option<String>>>,
    from_folders: bool,
    folder_level: Option<NonZeroUsize>,
    ignore_missing: bool,
    ignore_conflicts: bool,
    id_column: Option<String>,
    label_column: Option<String>,
    exact: bool,
    rows: Option<String>,
    /// Each name with its description, which may be empty.
    classes: Option<Vec<(String, String)>>,
    classes_file: Option<PathBuf>,
    prior: Option<Floats<'py>>,
}

impl LabelFields<'_> {
    pub fn source(self) -> PyResult<LabelSource> {
        let prior = self.prior.as_ref().map(Matrix::of).transpose()?;
        Ok(LabelSource {
            prior: prior.map(Matrix::prior).transpose().map_err(raise)?,
            classes: self.classes.map(Classes::described).transpose().map_err(raise)?,
            rows: self.rows.map(|rows| parse_choice("label_rows", &rows)).transpose().map_err(raise)?,
            classes_file: self.classes_file,
            files: self.files,
            by_id: self.by_id,
            table: self.table.into_iter().map(column).collect(),
            by_position: self.by_position,
            from_folders: self.from_folders,
            folder_level: self.folder_level,
            ignore_missing: self.ignore_missing,
            ignore_conflicts: self.ignore_conflicts,
            id_column: self.id_column,
            label_column: self.label_column,
            exact: self.exact,
        })
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct OutFields {
    folder: PathBuf,
    format: Option<String>,
    probabilities: bool,
    report: bool,
    export: Vec<String>,
    export_folders: Option<PathBuf>,
}

impl OutFields {
    pub fn destination(self) -> PyResult<Destination> {
        let usual = Destination::new(self.folder);
        let format = self.format.map(|format| parse_choice("format", &format)).transpose().map_err(raise)?;
        let export = self.export.iter().map(|tool| parse_choice("export", tool).map_err(raise));
        Ok(Destination {
            format: format.unwrap_or(usual.format),
            probabilities: self.probabilities,
            report: self.report,
            export: export.collect::<PyResult<_>>()?,
            export_folders: self.export_folders,
            ..usual
        })
    }
}
