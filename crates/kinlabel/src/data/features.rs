//! A matrix of features, and the distances between its rows.

use std::sync::Arc;

use ndarray::{Array2, ArrayView2, Axis};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{choices, limits};
use crate::error::{check_limit, require};
use crate::{Error, Result};

choices! {
    /// How far apart two items' features are.
    Metric {
        /// One minus the cosine of their angle.
        Cosine,
        /// The length of their difference.
        Euclidean,
    }
}

/// A row of finite numbers for each item. Cloning is cheap: the values are shared.
#[derive(Clone)]
pub struct Features<'a> {
    values: Arc<dyn AsRef<[f32]> + Send + Sync + 'a>,
    dimensions: usize,
}

impl<'a> Features<'a> {
    /// Takes rows of `dimensions` values, one after another: a `Vec`, or a slice to avoid a copy.
    ///
    /// # Errors
    /// [`Error::NotFinite`] for NaN or infinity, and [`Error::LimitExceeded`] for too many rows or columns. The values
    /// must also make at least one row, and whole rows.
    pub fn new(values: impl AsRef<[f32]> + Send + Sync + 'a, dimensions: usize) -> Result<Self> {
        let all = values.as_ref();
        require!(!all.is_empty() && dimensions > 0, "the features are empty; give a row of numbers for each item");
        require!(all.len().is_multiple_of(dimensions), "{} values do not make whole rows of {dimensions}", all.len());
        Self::check_size(all.len() / dimensions, dimensions)?;
        if let Some(at) = first_not_finite(all) {
            return Err(Error::NotFinite { row: at / dimensions, column: at % dimensions, value: all[at] });
        }
        Ok(Self { values: Arc::new(values), dimensions })
    }

    /// Takes a matrix with a row for each item.
    ///
    /// # Errors
    /// As for [`Self::new`].
    pub fn from_array(matrix: Array2<f32>) -> Result<Self> {
        let dimensions = matrix.ncols();
        let count = matrix.len();
        if !matrix.is_standard_layout() {
            return Self::new(matrix.iter().copied().collect::<Vec<_>>(), dimensions);
        }
        let (mut values, start) = matrix.into_raw_vec_and_offset();
        values.drain(..start.unwrap_or(0));
        values.truncate(count);
        Self::new(values, dimensions)
    }

    /// Lets a reader refuse from a file's header alone.
    pub(crate) fn check_size(items: usize, dimensions: usize) -> Result<()> {
        check_limit("items", items, limits::ITEMS, "split them")?;
        check_limit("values an item", dimensions, limits::DIMENSIONS, "there should be one row for each item")
    }

    /// The number of items.
    pub fn items(&self) -> usize {
        self.values().len() / self.dimensions
    }

    /// The number of values in a row.
    pub fn dimensions(&self) -> usize {
        self.dimensions
    }

    /// All rows, one after another.
    pub fn values(&self) -> &[f32] {
        (*self.values).as_ref()
    }

    /// One item's values.
    pub fn row(&self, item: usize) -> &[f32] {
        &self.values()[item * self.dimensions..][..self.dimensions]
    }

    /// The values as a matrix.
    pub fn view(&self) -> ArrayView2<'_, f32> {
        ArrayView2::from_shape((self.items(), self.dimensions), self.values()).expect("checked on entry")
    }

    /// Cuts the columns into parts of these `widths`, which must add up to all of them.
    pub(crate) fn split(&self, widths: &[usize]) -> Result<Vec<Self>> {
        if widths.len() == 1 {
            return Ok(vec![self.clone()]);
        }
        let mut first = 0;
        let part = |&width: &usize| {
            let columns = first..first + width;
            first += width;
            Self::from_array(self.view().slice(ndarray::s![.., columns]).to_owned())
        };
        widths.iter().map(part).collect()
    }

    /// The given rows, of which there must be at least one.
    pub(crate) fn select(&self, items: &[usize]) -> Result<Self> {
        if items.iter().copied().eq(0..self.items()) {
            return Ok(self.clone());
        }
        Self::from_array(self.view().select(Axis(0), items))
    }
}

fn first_not_finite(values: &[f32]) -> Option<usize> {
    const CHUNK: usize = 1 << 16;
    // Folding a whole chunk, without an early exit, lets the loop use vector instructions.
    let is_finite = |chunk: &[f32]| chunk.iter().fold(true, |finite, value| finite & value.is_finite());
    if values.par_chunks(CHUNK).all(is_finite) {
        return None;
    }
    values.iter().position(|value| !value.is_finite())
}

impl std::fmt::Debug for Features<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Features({} x {})", self.items(), self.dimensions)
    }
}

impl Serialize for Features<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.values(), self.dimensions).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Features<'_> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (values, dimensions) = <(Vec<f32>, usize)>::deserialize(deserializer)?;
        Self::new(values, dimensions).map_err(serde::de::Error::custom)
    }
}
