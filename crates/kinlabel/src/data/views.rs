//! One or more sets of features for the same rows.

use foldhash::HashMap;
use itertools::Itertools;
use kinlabel_embed::Provenance;

use super::Features;
use crate::error::invalid;
use crate::{Error, Result};

/// One set of features, such as one backbone's.
#[derive(Clone, Debug)]
pub struct View<'a> {
    pub features: Features<'a>,
    /// What made them, if that is known.
    pub provenance: Option<Provenance>,
    /// The heading of each feature, if they came from a table that gives each its own. Otherwise empty.
    pub headings: Vec<String>,
}

impl View<'_> {
    /// The same view with its features in the order of `headings`, if it has those in another order.
    ///
    /// # Errors
    /// If it has only some of them, and one of those is in another place.
    pub fn in_order_of(&self, headings: &[String]) -> Result<Self> {
        if self.headings.len() != headings.len() {
            return Ok(self.clone());
        }
        let places: HashMap<&String, usize> = self.headings.iter().zip(0..).collect();
        let sources = headings.iter().map(|heading| places.get(heading).copied()).collect_vec();
        if sources.iter().enumerate().all(|(place, source)| source.is_none_or(|source| source == place)) {
            return Ok(self.clone());
        }
        if let Some(missing) = sources.iter().position(Option::is_none) {
            return Err(invalid!(
                "the features have no column {:?}; give the same columns as before",
                headings[missing]
            ));
        }
        let rows = self.features.values().chunks_exact(headings.len());
        let values = rows.flat_map(|row| sources.iter().flatten().map(|&source| row[source])).collect_vec();
        let features = Features::new(values, headings.len())?;
        Ok(Self { features, provenance: self.provenance.clone(), headings: headings.into() })
    }
}

impl<'a> From<Features<'a>> for View<'a> {
    fn from(features: Features<'a>) -> Self {
        Self { features, provenance: None, headings: Vec::new() }
    }
}

/// At least one view, and all with the same rows.
#[derive(Clone, Debug)]
pub struct Views<'a>(Vec<View<'a>>);

impl<'a> Views<'a> {
    pub fn new(first: View<'a>) -> Self {
        Self(vec![first])
    }

    /// There must be at least one view.
    pub fn of_all(views: impl IntoIterator<Item = View<'a>>) -> Result<Self> {
        let mut views = views.into_iter();
        let mut all = Self::new(views.next().expect("at least one view"));
        views.try_for_each(|view| all.push(view))?;
        Ok(all)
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

    pub fn iter(&self) -> impl Iterator<Item = &View<'a>> {
        self.0.iter()
    }

    /// The first view that can be compared with texts, and what made it.
    pub fn reading_text(&self) -> Option<(&Features<'a>, &Provenance)> {
        self.iter().find_map(|view| Some((&view.features, view.provenance.as_ref().filter(|made| made.reads_text)?)))
    }

    /// Views of these `widths`, made by cutting up any view of unknown origin that holds several side by side.
    /// Nothing, if that cannot be done.
    pub fn cut_to(&self, widths: &[usize]) -> Result<Option<Self>> {
        let mut wanted = widths.iter();
        let mut views = Vec::new();
        for view in self.iter() {
            let dimensions = view.features.dimensions();
            let mut parts = Vec::new();
            while parts.iter().sum::<usize>() < dimensions {
                let Some(&width) = wanted.next() else { return Ok(None) };
                parts.push(width);
            }
            match parts[..] {
                [whole] if whole == dimensions => views.push(view.clone()),
                _ if parts.iter().sum::<usize>() != dimensions || view.provenance.is_some() => return Ok(None),
                _ => views.extend(view.features.split(&parts)?.into_iter().map(View::from)),
            }
        }
        Ok(wanted.next().is_none().then_some(Self(views)))
    }

    /// The features of each view in turn.
    pub fn features(&self) -> impl ExactSizeIterator<Item = &Features<'a>> {
        self.0.iter().map(|view| &view.features)
    }

    /// The number of features in each view.
    pub fn widths(&self) -> Vec<usize> {
        self.features().map(Features::dimensions).collect()
    }

    /// The same views, with the first [in the order of](View::in_order_of) `headings`.
    pub fn in_order_of(&self, headings: &[String]) -> Result<Self> {
        let mut views = self.clone();
        views.0[0] = self.first().in_order_of(headings)?;
        Ok(views)
    }

    /// The given rows of every view.
    pub fn select(&self, rows: &[usize]) -> Result<Self> {
        let select = |view: &View<'a>| -> Result<View<'a>> {
            Ok(View { features: view.features.select(rows)?, ..view.clone() })
        };
        self.0.iter().map(select).try_collect().map(Self)
    }
}
