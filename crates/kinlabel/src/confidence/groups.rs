//! Sorts the unfamiliar rows into groups, each of which may be a class without labels.
//!
//! Their number is not known, so this is k-means on the sphere in which a row far from every centre starts a new one
//! (DP-means: Kulis and Jordan, 2012), and centres that come close are joined.

use std::cmp::Reverse;

use itertools::Itertools;
use kinlabel_kernels::{dense, random, rows};
use ndarray::{Array1, Array2, aview1};

use crate::Result;
use crate::data::statistics::mean;
use crate::data::{Features, Labels, Sparse};

/// The rows from which the centres are found.
const SAMPLE: usize = 8192;
const MOST_CENTRES: usize = 1000;
/// A row belongs to its nearest centre from this cosine.
const MEMBER_FROM: f32 = 0.5;
/// Two centres are joined from this cosine.
const JOINED_FROM: f32 = 0.6;
const ROUNDS: usize = 4;
/// Rows whose cosines are held at a time.
const BATCH: usize = 4096;
const SMALLEST_GROUP: usize = 10;
/// In a large collection, a group must also hold one row in this many.
const ROWS_PER_MEMBER: usize = 2000;
/// A group is unreached if its rows lie beside a label less than this fraction as often as rows do in general.
const UNREACHED_BELOW: f64 = 0.5;

/// The groups of `unfamiliar` rows that no label reaches: the largest first, and in each the most central row first.
pub fn unreached(
    unfamiliar: &[bool],
    convolved: &Features,
    averaging: &Sparse,
    labels: &Labels,
) -> Result<Vec<Vec<usize>>> {
    let candidates = unfamiliar.iter().positions(|&is_unfamiliar| is_unfamiliar).collect_vec();
    let smallest = SMALLEST_GROUP.max(unfamiliar.len() / ROWS_PER_MEMBER);
    if candidates.len() < smallest {
        return Ok(Vec::new());
    }
    let sample = random::sample(candidates.len(), SAMPLE).into_iter().map(|at| candidates[at]).collect_vec();
    let mut centres = first_centres(convolved, &sample);
    for _ in 0..ROUNDS {
        centres = next_centres(convolved, &assign(convolved, &sample, &centres)?);
    }

    // Where labels disagree, rows are unfamiliar too; but there, labels are as near as anywhere.
    let is_labelled = |&row: &u32| labels.class(row as usize).is_some();
    let beside_label = |row: usize| f64::from(averaging.columns(row).iter().any(is_labelled));
    let threshold = UNREACHED_BELOW * mean((0..unfamiliar.len()).map(beside_label));
    let mut groups = assign(convolved, &candidates, &centres)?;
    groups.retain(|group| group.len() >= smallest && mean(group.iter().copied().map(beside_label)) < threshold);
    Ok(groups)
}

fn first_centres(points: &Features, rows: &[usize]) -> Vec<Array1<f32>> {
    let mut leaders: Vec<&[f32]> = Vec::new();
    for point in rows.iter().map(|&row| points.row(row)) {
        if leaders.len() < MOST_CENTRES && leaders.iter().all(|leader| rows::dot(leader, point) < MEMBER_FROM) {
            leaders.push(point);
        }
    }
    leaders.into_iter().map(|leader| aview1(leader).to_owned()).collect()
}

/// The rows that belong to each centre: the largest group first, and in each the nearest row first.
fn assign(points: &Features, rows: &[usize], centres: &[Array1<f32>]) -> Result<Vec<Vec<usize>>> {
    let directions =
        Array2::from_shape_fn((points.dimensions(), centres.len()), |(axis, centre)| centres[centre][axis]);
    let mut groups = vec![Vec::new(); centres.len()];
    for batch in rows.chunks(BATCH).filter(|_| !centres.is_empty()) {
        let cosines = dense::product(points.select(batch)?.view(), directions.view());
        for (at, &row) in batch.iter().enumerate() {
            let centre = rows::argmax(rows::row(&cosines, at));
            if cosines[[at, centre]] >= MEMBER_FROM {
                groups[centre].push((cosines[[at, centre]], row));
            }
        }
    }
    groups.retain(|group| !group.is_empty());
    groups.sort_by_key(|group| Reverse(group.len()));
    let nearest_first = |group: Vec<(f32, usize)>| group.into_iter().sorted_by(|a, b| b.0.total_cmp(&a.0));
    Ok(groups.into_iter().map(|group| nearest_first(group).map(|(_, row)| row).collect()).collect())
}

/// The direction of each group. One that lies close to a larger one is joined to it.
fn next_centres(points: &Features, groups: &[Vec<usize>]) -> Vec<Array1<f32>> {
    let direction = |sum: &Array1<f32>| sum / sum.dot(sum).sqrt();
    let mut sums: Vec<Array1<f32>> = Vec::new();
    let mut centres: Vec<Array1<f32>> = Vec::new();
    for group in groups {
        let sum = group.iter().fold(Array1::zeros(points.dimensions()), |sum, &row| sum + aview1(points.row(row)));
        let own = direction(&sum);
        let nearest = centres.iter().map(|centre| centre.dot(&own)).enumerate().max_by(|a, b| a.1.total_cmp(&b.1));
        match nearest {
            Some((other, cosine)) if cosine >= JOINED_FROM => {
                sums[other] += &sum;
                centres[other] = direction(&sums[other]);
            }
            _ => {
                sums.push(sum);
                centres.push(own);
            }
        }
    }
    centres
}
