//! One or more sets of features for the same rows.

use itertools::Itertools;
use kinlabel_embed::Provenance;

use super::Features;
use crate::{Error, Result};

/// One set of features, such as one backbone's.
#[derive(Clone, Debug)]
pub struct View<'a> {
    pub features: Features<'a>,
    /// What made them, if that is known.
    pub provenance: Option<Provenance>,
}

impl<'a> From<Features<'a>> for View<'a> {
    fn from(features: Features<'a>) -> Self {
        Self { features, provenance: None }
    }
}

/// At least one view, and all with the same rows.
#[derive(Clone, Debug)]
pub struct Views<'a>(Vec<View<'a>>);

impl<'a> Views<'a> {
    pub fn new(first: View<'a>) -> Self {
        Self(vec![first])
    }

    pub fn push(&mut self, view: View<'a>) -> Result<()> {
        let rows = view.features.items();
        if rows != self.rows() {
            return Err(Error::RowCount { what: "a view", rows, items: self.rows() });
        }
        self.0.push(view);
        Ok(())
    }

    pub fn rows(&self) -> usize {
        self.first().features.items()
    }

    pub fn first(&self) -> &View<'a> {
        &self.0[0]
    }

    /// The features of each view in turn.
    pub fn features(&self) -> impl ExactSizeIterator<Item = &Features<'a>> {
        self.0.iter().map(|view| &view.features)
    }

    /// The number of features in each view.
    pub fn widths(&self) -> Vec<usize> {
        self.features().map(Features::dimensions).collect()
    }

    /// The given rows of every view.
    pub fn select(&self, rows: &[usize]) -> Result<Self> {
        let select = |view: &View<'a>| -> Result<View<'a>> {
            Ok(View { features: view.features.select(rows)?, provenance: view.provenance.clone() })
        };
        self.0.iter().map(select).try_collect().map(Self)
    }
}
