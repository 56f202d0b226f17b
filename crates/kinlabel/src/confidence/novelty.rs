//! Rows that are unlike every labelled class, and the groups that they form. Those may be classes without labels.

use std::cmp::Reverse;

use itertools::Itertools;

use super::features::CalibrationFeatures;
use crate::data::statistics::{mean, median};
use crate::data::{Labels, Sparse, components};

/// A row is unfamiliar below this fraction of the median familiarity.
const UNFAMILIAR_BELOW: f32 = 0.75;
/// A row joins a group only if this fraction of its neighbours is unfamiliar, so that strays do not chain groups.
const LEAST_UNFAMILIAR_NEIGHBORS: f32 = 0.7;
const SMALLEST_GROUP: usize = 10;
/// In a large collection, a group must also hold one row in this many.
const ROWS_PER_MEMBER: usize = 2000;
/// A group is unreached if its rows lie beside a label less than this fraction as often as rows do in general.
const UNREACHED_BELOW: f64 = 0.5;

/// Whether each row is unlabelled, and unlike every labelled class. `averaging` takes the mean of a row's neighbours.
pub fn unfamiliar(rows: &[CalibrationFeatures], averaging: &Sparse, labels: &Labels) -> Vec<bool> {
    let familiarity = |row: usize| if labels.class(row).is_some() { 1.0 } else { rows[row].familiarity };
    // A class without labels lies among its own kind, while a stray member of a known class does not.
    let with_neighbors = |row: usize| {
        let mut sum = 0.0;
        let mut weights = 0.0;
        for (neighbor, weight) in averaging.row(row) {
            sum += weight * familiarity(neighbor as usize);
            weights += weight;
        }
        (familiarity(row) + sum) / (1.0 + weights)
    };
    let smoothed = labels.unlabelled().map(with_neighbors).collect_vec();
    let threshold = UNFAMILIAR_BELOW * median(smoothed.clone());
    let mut unfamiliar = vec![false; rows.len()];
    for (row, familiarity) in labels.unlabelled().zip(smoothed) {
        unfamiliar[row] = familiarity < threshold;
    }
    unfamiliar
}

/// Linked unfamiliar rows that no label reaches: the largest group first, and in each the best-linked row first.
pub fn unreached_groups(unfamiliar: &[bool], averaging: &Sparse, labels: &Labels) -> Vec<Vec<usize>> {
    let rows = unfamiliar.len();
    let unfamiliar_neighbors = |row: usize| -> f32 {
        averaging.row(row).filter(|&(neighbor, _)| unfamiliar[neighbor as usize]).map(|(_, weight)| weight).sum()
    };
    let is_member = |row: usize| unfamiliar[row] && unfamiliar_neighbors(row) >= LEAST_UNFAMILIAR_NEIGHBORS;
    let is_member = (0..rows).map(is_member).collect_vec();
    let links = averaging.entries().map(|(a, b, _)| (a, b));
    let links = links.filter(|&(a, b)| is_member[a as usize] && is_member[b as usize]);

    // Where labels disagree, rows are unfamiliar too; but there, labels are as near as anywhere.
    let is_labelled = |&row: &u32| labels.class(row as usize).is_some();
    let beside_label = |row: usize| f64::from(averaging.columns(row).iter().any(is_labelled));
    let threshold = UNREACHED_BELOW * mean((0..rows).map(beside_label));
    let smallest = SMALLEST_GROUP.max(rows / ROWS_PER_MEMBER);

    let mut groups = Vec::new();
    for group in components(rows, links).into_iter().filter(|group| group.len() >= smallest) {
        let mut group = group.into_iter().map(|row| row as usize).collect_vec();
        if mean(group.iter().copied().map(beside_label)) < threshold {
            group.sort_by_key(|&row| Reverse(averaging.columns(row).len()));
            groups.push(group);
        }
    }
    groups.sort_by_key(|group| Reverse(group.len()));
    groups
}
