//! Stand-ins for the reader and the writer in a build without Parquet. Neither can be made.

use std::convert::Infallible;
use std::io;
use std::path::Path;

use super::columns::{Column, Field, Matrix};
use crate::formats::row::Row;
use crate::{Error, Result};

fn disabled() -> Error {
    Error::FeatureDisabled { what: "Parquet files", feature: "parquet" }
}

pub fn require_enabled() -> Result<()> {
    Err(disabled())
}

pub struct Reader(Infallible);

impl Reader {
    pub fn open(_path: &Path) -> Result<Self> {
        Err(disabled())
    }

    pub fn fields(&self) -> &[Field] {
        match self.0 {}
    }

    pub fn texts(&self, _column: usize) -> Result<Vec<String>> {
        match self.0 {}
    }

    pub fn leading_texts(&self, _column: usize, _count: usize) -> Result<Vec<String>> {
        match self.0 {}
    }

    pub fn text_rows(&self) -> Result<Vec<Row>> {
        match self.0 {}
    }

    pub fn matrix_of_lists(&self, _column: usize) -> Result<Matrix> {
        match self.0 {}
    }

    pub fn matrix_of_columns(&self, _columns: &[usize]) -> Result<Matrix> {
        match self.0 {}
    }
}

pub struct Writer<W>(Infallible, W);

impl<W> Writer<W> {
    pub fn new(_out: W, _like: &[Column]) -> io::Result<Self> {
        Err(io::Error::other(disabled()))
    }

    pub fn write_group(&mut self, _columns: &[Column]) -> io::Result<()> {
        match self.0 {}
    }

    pub fn finish(self) -> io::Result<()> {
        match self.0 {}
    }
}
