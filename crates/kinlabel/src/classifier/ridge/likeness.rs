//! How like a class's labels a row is: its mean kernel to the two nearest of them. Unlike the ridge's scores, this does
//! not depend on the other classes, so it stays low for a row that belongs to none.

use itertools::Itertools;
use ndarray::Array2;

use super::kernel::{Inputs, Kernel};
use super::params::RidgeParams;
use super::regression::choose_centres;
use crate::Result;
use crate::data::Labels;

/// Rows that are copied at a time.
const BATCH: usize = 16_384;

pub struct Likeness<'a> {
    inputs: &'a Inputs,
    /// For each class, the labelled rows that stand for it.
    centres: Vec<Vec<usize>>,
}

impl<'a> Likeness<'a> {
    pub fn new(inputs: &'a Inputs, labels: &Labels, params: &RidgeParams) -> Self {
        let chosen = choose_centres(labels, params.centres);
        Self { inputs, centres: labels.keeping(|row| chosen.binary_search(&row).is_ok()).members() }
    }

    fn to_class(
        &self,
        class: usize,
        rows: &[usize],
        is_left_out: &impl Fn(usize, usize) -> bool,
    ) -> Result<Vec<Option<f32>>> {
        let centres = &self.centres[class];
        if centres.is_empty() {
            return Ok(vec![None; rows.len()]);
        }
        let kernel = Kernel::new(&self.inputs.select(centres)?, 1.0);
        let mut likenesses = Vec::with_capacity(rows.len());
        for batch in rows.chunks(BATCH) {
            let matrix: Array2<f32> = kernel.matrix(&self.inputs.select(batch)?);
            for (&row, values) in batch.iter().zip(matrix.rows()) {
                let to_others = centres.iter().zip(values).filter(|&(&centre, _)| !is_left_out(row, centre));
                likenesses.push(mean_of_two_largest(to_others.map(|(_, &value)| value)));
            }
        }
        Ok(likenesses)
    }

    /// That of each row to its own one of `classes`. `is_left_out` says of a row and a label whether that is passed over. A
    /// row has no likeness if no label is left.
    pub fn to_each(
        &self,
        rows: &[usize],
        classes: impl Fn(usize) -> usize,
        is_left_out: impl Fn(usize, usize) -> bool,
    ) -> Result<Vec<Option<f32>>> {
        let mut likenesses = vec![None; rows.len()];
        for (class, places) in (0..rows.len()).into_group_map_by(|&place| classes(rows[place])) {
            let members = places.iter().map(|&place| rows[place]).collect_vec();
            for (place, likeness) in places.into_iter().zip(self.to_class(class, &members, &is_left_out)?) {
                likenesses[place] = likeness;
            }
        }
        Ok(likenesses)
    }

    /// That of each of these labelled `rows` to the most similar class but its own.
    pub fn to_next_class(&self, rows: &[usize], labels: &Labels) -> Result<Vec<f32>> {
        let kernel = Kernel::new(&self.inputs.select(&self.centres.concat())?, 1.0);
        let matrix = kernel.matrix(&self.inputs.select(rows)?);
        let mut next = vec![0.0; rows.len()];
        for ((&row, values), next) in rows.iter().zip(matrix.rows()).zip(&mut next) {
            let mut values = values.iter().copied();
            for (class, centres) in self.centres.iter().enumerate() {
                let likeness = mean_of_two_largest(values.by_ref().take(centres.len()));
                if labels.class(row) != Some(class) {
                    *next = likeness.unwrap_or_default().max(*next);
                }
            }
        }
        Ok(next)
    }
}

/// Of one value, that value.
pub fn mean_of_two_largest(mut values: impl Iterator<Item = f32>) -> Option<f32> {
    let first = values.next()?;
    let Some(second) = values.next() else { return Some(first) };
    let mut largest = first.max(second);
    let mut next = first.min(second);
    for value in values {
        next = next.max(value.min(largest));
        largest = largest.max(value);
    }
    Some(largest.midpoint(next))
}
