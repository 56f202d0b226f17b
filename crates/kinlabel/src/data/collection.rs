//! A table of items together with their features.

use std::cmp::Reverse;
use std::collections::HashMap;

use itertools::Itertools;
use kinlabel_kernels::rows;
use rayon::prelude::*;

use super::{BOX_COLUMN, Column, Items, Labels, Skipped, Subjects, Supervision, Views};
use crate::Result;
use crate::error::require;

/// A row of features for each item that is not skipped.
#[derive(Clone, Debug)]
pub struct Embedded<'a> {
    pub views: Views<'a>,
    /// The item of each row, in increasing order.
    pub item_of: Vec<usize>,
    pub skipped: Vec<Skipped>,
    /// Nothing if the features are of whole pictures, or if that is not known.
    pub subjects: Option<Subjects>,
}

impl Embedded<'_> {
    /// Skips each item whose row is all zeros in some view, which is how other tools mark a failed extraction.
    pub fn without_zero_rows(mut self) -> Result<Self> {
        // Nearly every row is cleared by its first value.
        let is_zeros = |values: &[f32]| values[0] == 0.0 && rows::max_abs(values) == 0.0;
        let has_zeros = |row: &usize| self.views.features().any(|view| is_zeros(view.row(*row)));
        let (zeros, kept): (Vec<usize>, Vec<usize>) = (0..self.views.rows()).into_par_iter().partition(has_zeros);
        require!(!kept.is_empty(), "every row of the features is all zeros; extract them again");
        for row in zeros {
            self.skipped.push(Skipped { item: self.item_of[row], reason: "its features are all zeros".into() });
        }
        self.skipped.sort();
        Ok(Self {
            views: self.views.select(&kept)?,
            item_of: kept.iter().map(|&row| self.item_of[row]).collect(),
            ..self
        })
    }
}

/// What the user should know of the items that were read only in part, by their numbers.
pub type Notes = HashMap<usize, String>;

/// The items of a job, their views, and which row belongs to which item.
pub struct Collection<'a> {
    pub items: Items,
    pub views: Views<'a>,
    /// Each item's row, unless it is skipped.
    pub row_of: Vec<Option<u32>>,
    /// The first item of each row.
    pub item_of: Vec<usize>,
    pub skipped: Vec<Skipped>,
    pub notes: Notes,
    pub subjects: Option<Subjects>,
}

impl<'a> Collection<'a> {
    pub fn new(items: Items, embedded: Embedded<'a>) -> Self {
        let Embedded { views, item_of, skipped, subjects } = embedded;
        let mut row_of = vec![None; items.len()];
        for (row, &item) in (0..).zip(&item_of) {
            row_of[item] = Some(row);
        }
        Self { items, views, row_of, item_of, skipped, notes: Notes::new(), subjects }
    }

    /// Merges the rows of each group into the group's first row. `group_of` has each row's group.
    pub fn merge_rows(self, firsts: &[u32], group_of: &[u32]) -> Result<Self> {
        let firsts = firsts.iter().map(|&row| row as usize).collect_vec();
        Ok(Self {
            views: self.views.select(&firsts)?,
            row_of: self.row_of.iter().map(|row| row.map(|row| group_of[row as usize])).collect(),
            item_of: firsts.iter().map(|&row| self.item_of[row]).collect(),
            ..self
        })
    }

    /// The further columns of the predictions: any boxes, and then the items' own.
    pub fn columns(&self) -> Vec<Column> {
        let mut columns = self.items.columns.clone();
        let Some(subjects) = &self.subjects else { return columns };
        Column::make_way_for(BOX_COLUMN, &mut columns);
        let cells = (0..self.items.len()).map(|item| subjects.boxes.get(&item).map(ToString::to_string)).collect();
        columns.insert(0, Column { name: BOX_COLUMN.into(), cells });
        columns
    }

    pub fn row(&self, item: usize) -> Option<usize> {
        self.row_of[item].map(|row| row as usize)
    }

    /// The items' labels as the rows' labels. Copies that disagree get their commonest class, or the first of those.
    pub fn labels_by_row(&self, labels: &Labels) -> Labels {
        let votes = labels.labelled().filter_map(|(item, class)| Some((self.row(item)?, class as u32))).counts();
        let weakest_first = votes.into_iter().sorted_by_key(|&(vote, count)| (count, Reverse(vote)));
        let mut of_row = vec![None; self.item_of.len()];
        for ((row, class), _) in weakest_first {
            of_row[row] = Some(class);
        }
        labels.with_classes(of_row)
    }

    /// The same with the prior, of which a row takes its first item's.
    pub fn by_row(&self, supervision: &Supervision) -> Supervision {
        Supervision {
            labels: self.labels_by_row(&supervision.labels),
            prior: supervision.prior.as_ref().map(|prior| prior.select(&self.item_of)),
        }
    }
}
