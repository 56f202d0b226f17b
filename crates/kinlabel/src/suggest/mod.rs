//! Which items to label next: those that stand for the most doubt that no label covers yet.
//!
//! This is greedy facility location over the convolved points. An item covers another by their cosine, so a near-copy
//! of a labelled or chosen item gains nothing, and the centre of a group that no label reaches gains most.

use std::collections::BinaryHeap;

use itertools::Itertools;

use crate::assess::quantile;
use crate::data::{Features, Metric};
use crate::kernels::{factor, rows};
use crate::neighbors::{Neighbors, Points, SearchParams, exact};
use crate::{Result, Run};

/// Items are chosen from a sample of at least this many, and of eight for each that is wanted.
const POOL: usize = 10_000;

/// `count` rows that are `open`, the most useful first. `doubt` weighs each row, and `labelled` lists those that cover.
pub fn cover(points: &Features, open: &[usize], labelled: &[usize], doubt: impl Fn(usize) -> f32, count: usize, run: &Run) -> Result<Vec<usize>> {
    if count == 0 || open.is_empty() {
        return Ok(Vec::new());
    }
    let (task, run) = (run.task("suggest", 0), &run.part());
    let pool = factor::sample(open.len(), POOL.max(count.saturating_mul(8))).into_iter().map(|at| open[at]).collect_vec();
    let candidates = points.select(&pool)?;
    // An item need only reach about as far as the next chosen one.
    let reach = ((crate::tune("REACH", 3.0) as usize) * pool.len() / (count + labelled.len())).clamp(16, 400).min(pool.len());
    let lists = Neighbors::find(&candidates, Metric::Cosine, reach, &SearchParams::default(), run)?.lists;
    let likeness = |distance: f32| (-crate::tune("WIDTH", 2.0) * distance).exp();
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
    let weights = pool.iter().map(|&row| doubt(row)).collect_vec();
    let reached = |at: usize| lists.row(at).iter().map(|&other| other as usize).zip(&near[at * reach..]);
    // Gains are not negative, so their bits order as they do.
    let gain = |at: usize, covered: &[f32]| reached(at).map(|(other, near)| weights[other] * (near - covered[other]).max(0.0)).sum::<f32>().abs().to_bits();
    let (mut queue, mut chosen): (BinaryHeap<_>, _) = ((0..pool.len()).map(|at| (gain(at, &covered), at)).collect(), Vec::new());
    while let Some((stale, at)) = queue.pop().filter(|_| chosen.len() < count) {
        // A gain can only fall, so one that has not is still the largest.
        match gain(at, &covered) {
            fresh if fresh < stale => queue.push((fresh, at)),
            _ => {
                reached(at).for_each(|(other, near)| covered[other] = covered[other].max(*near));
                chosen.push(pool[at]);
            }
        }
    }
    Ok(chosen)
}
