//! Which items to label next: those that stand for the most doubt that no label covers yet.
//!
//! This is greedy facility location over the convolved points. An item covers another by their cosine, so a near-copy
//! of a labelled or chosen item gains nothing, and the centre of a group that no label reaches gains most.

use std::collections::BinaryHeap;

use itertools::Itertools;

use crate::assess::quantile;
use crate::classifier::ridge::Views;
use crate::data::{Features, Metric};
use crate::neighbors::{Neighbors, Points, SearchParams, exact};
use crate::{Result, Run};
use kinlabel_kernels::{factor, rows};

/// Items are chosen from a sample of at least this many, and of eight for each that is wanted.
const POOL: usize = 10_000;

/// `count` rows that are `open`, the most useful first. `weight` weighs each row, and `labelled` lists those that cover.
pub fn cover(
    views: &Views,
    open: &[usize],
    labelled: &[usize],
    weight: impl Fn(usize) -> f32,
    count: usize,
    run: &Run,
) -> Result<Vec<usize>> {
    if count == 0 || open.is_empty() {
        return Ok(Vec::new());
    }
    let (task, run, points) = (run.task("suggest", 0), &run.part(), &views.convolved);
    let pool =
        factor::sample(open.len(), POOL.max(count.saturating_mul(8))).into_iter().map(|at| open[at]).collect_vec();
    let candidates = points.select(&pool)?;
    // An item need only reach about as far as the next chosen one.
    let reach = (3 * pool.len() / (count + labelled.len())).clamp(16, 400).min(pool.len());
    let lists = Neighbors::find(&candidates, Metric::Cosine, reach, &SearchParams::default(), run)?.lists;
    let likeness = |distance: f32| (-2.0 * distance).exp();
    let near: Vec<f32> = Points::new(&candidates, Metric::Cosine).distances(&lists).into_iter().map(likeness).collect();
    let floor = quantile(near.chunks(reach).map(|list| list[reach - 1]).collect(), 0.25);
    let mut covered = vec![floor; pool.len()];
    if !labelled.is_empty() {
        let numbered = |rows: &[usize]| rows.iter().map(|&row| row as u32).collect_vec();
        let all = Points::new(points, Metric::Cosine);
        let nearest = exact::search(&exact::blocks(&all, &numbered(labelled)), &all, &numbered(&pool), 1, &task)?;
        for ((covered, &row), nearest) in covered.iter_mut().zip(&pool).zip(nearest) {
            *covered = floor.max(likeness(1.0 - rows::dot(points.row(row), points.row(nearest as usize))));
        }
    }
    let weights = pool.iter().map(|&row| weight(row)).collect_vec();
    let reached = |at: usize| lists.row(at).iter().map(|&other| other as usize).zip(&near[at * reach..]);
    // Gains are not negative, so their bits order as they do.
    let gain = |at: usize, covered: &[f32]| {
        reached(at).map(|(other, near)| weights[other] * (near - covered[other]).max(0.0)).sum::<f32>().abs().to_bits()
    };
    let mut queue: BinaryHeap<_> = (0..pool.len()).map(|at| (gain(at, &covered), at)).collect();
    let (mut chosen, mut is_chosen, mut cell_of) = (0, vec![false; pool.len()], vec![None::<usize>; pool.len()]);
    while let Some((stale, at)) = queue.pop().filter(|_| chosen < count) {
        // A gain can only fall, so one that has not is still the largest.
        match gain(at, &covered) {
            fresh if fresh < stale => queue.push((fresh, at)),
            _ => {
                for (other, &near) in reached(at) {
                    if other == at || (near > covered[other] && !is_chosen[other]) {
                        (covered[other], cell_of[other]) = (near, Some(chosen));
                    }
                }
                (is_chosen[at], chosen) = (true, chosen + 1);
            }
        }
    }
    let mut cells = vec![Vec::new(); chosen];
    cell_of.into_iter().zip(pool).for_each(|(cell, row)| cell.into_iter().for_each(|cell| cells[cell].push(row)));
    Ok(cells.iter().map(|cell| most_typical(cell, &views.points)).collect())
}

/// Convolution can place an odd item amid a group, so the group's typical item is judged without it.
fn most_typical(rows: &[usize], points: &Features) -> usize {
    let mean = factor::mean_row(points.view().select(ndarray::Axis(0), rows).view()).to_vec();
    rows[rows::argmax(&rows.iter().map(|&row| rows::dot(points.row(row), &mean)).collect_vec())]
}
