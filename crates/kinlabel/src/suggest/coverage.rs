//! Chooses the rows that stand for the most doubt that no label covers yet.
//!
//! This is greedy facility location over the convolved points. It maximises `sum_i w_i max_j s(i, j)`, where j runs over
//! the labelled and the chosen rows, and `s = exp(-2 (1 - cosine))`. So a near-copy of such a row gains nothing, and the
//! centre of a group that no label reaches gains most.

use std::collections::BinaryHeap;

use itertools::Itertools;
use kinlabel_kernels::{factor, random, rows};
use ndarray::Axis;

use crate::data::statistics::quantile;
use crate::data::{Features, Labels, Metric, RankedLists};
use crate::neighbors::{Neighbors, Points, SearchParams, exact};
use crate::pipeline::Chain;
use crate::run::Task;
use crate::{Result, Run};

/// The candidates are a sample of at least this many rows.
const FEWEST_CANDIDATES: usize = 10_000;
const CANDIDATES_PER_CHOICE: usize = 8;
/// A row need only reach about as far as the next chosen ones: this many times its own part of the candidates.
const REACH_FACTOR: usize = 3;
const LEAST_REACH: usize = 16;
const MOST_REACH: usize = 400;
/// Every row counts as covered by this quantile of the similarities at the edge of a reach.
const BASELINE_QUANTILE: f32 = 0.25;

/// `count` unlabelled rows, the most useful first. `confidence` is that in each row's present prediction.
pub fn most_useful(
    chain: Chain,
    labels: &Labels,
    confidence: impl Fn(usize) -> f32,
    count: usize,
) -> Result<Vec<usize>> {
    let unlabelled = labels.unlabelled().collect_vec();
    if count == 0 || unlabelled.is_empty() {
        return Ok(Vec::new());
    }
    let points = chain.points().get()?;
    let convolved = chain.convolved(chain.point_graph()).get()?;
    let task = chain.run.task("suggest", 0);
    let labelled = labels.labelled().map(|(row, _)| row).collect_vec();
    let wanted = FEWEST_CANDIDATES.max(count.saturating_mul(CANDIDATES_PER_CHOICE));
    let candidates = random::sample(unlabelled.len(), wanted).into_iter().map(|at| unlabelled[at]).collect_vec();

    // Doubt only doubles a weight: the most doubtful rows are mostly outliers, whose labels teach little.
    let weights = candidates.iter().map(|&row| 2.0 - confidence(row)).collect();
    let facilities = count.saturating_add(labelled.len());
    let mut coverage = Coverage::new(&convolved.select(&candidates)?, weights, facilities, &chain.run.part())?;
    coverage.cover_by(&similarities_to_nearest(&convolved, &candidates, &labelled, &task)?);

    let most_typical_of =
        |cell: Vec<usize>| most_typical(&cell.iter().map(|&at| candidates[at]).collect_vec(), &points);
    Ok(coverage.choose(count).into_iter().map(most_typical_of).collect())
}

fn similarity(cosine_distance: f32) -> f32 {
    (-2.0 * cosine_distance).exp()
}

/// The similarity of each of `rows` to the nearest of `others`; none if there are no others.
fn similarities_to_nearest(points: &Features, rows: &[usize], others: &[usize], task: &Task) -> Result<Vec<f32>> {
    if others.is_empty() {
        return Ok(Vec::new());
    }
    let numbered = |rows: &[usize]| rows.iter().map(|&row| row as u32).collect_vec();
    let all = Points::new(points, Metric::Cosine);
    let nearest = exact::search(&exact::blocks(&all, &numbered(others)), &all, &numbered(rows), 1, task)?;
    let cosine = |(&row, nearest): (&usize, u32)| rows::dot(points.row(row), points.row(nearest as usize));
    Ok(rows.iter().zip(nearest).map(cosine).map(|cosine| similarity(1.0 - cosine)).collect())
}

/// Convolution can place an odd row amid a group, so the group's typical row is judged without it.
fn most_typical(group: &[usize], points: &Features) -> usize {
    let mean = factor::mean_row(points.view().select(Axis(0), group).view()).to_vec();
    let cosines = group.iter().map(|&row| rows::dot(points.row(row), &mean)).collect_vec();
    group[rows::argmax(&cosines)]
}

/// The state of the greedy choice. Candidates are numbered among themselves.
struct Coverage {
    /// The candidates that each can cover.
    reach: RankedLists,
    /// s, for each entry of `reach`.
    similarities: Vec<f32>,
    /// w.
    weights: Vec<f32>,
    /// `max_j s(i, j)` so far.
    covered: Vec<f32>,
}

impl Coverage {
    /// `facilities` is the number of rows that will cover in the end.
    fn new(candidates: &Features, weights: Vec<f32>, facilities: usize, run: &Run) -> Result<Self> {
        let count = candidates.items();
        let depth = (REACH_FACTOR * count / facilities).clamp(LEAST_REACH, MOST_REACH).min(count);
        let reach = Neighbors::find(candidates, Metric::Cosine, depth, &SearchParams::default(), run)?.lists;
        let distances = Points::new(candidates, Metric::Cosine).distances(&reach);
        let similarities = distances.into_iter().map(similarity).collect_vec();
        let at_edges = similarities.chunks(depth).map(|list| list[depth - 1]).collect();
        let covered = vec![quantile(at_edges, BASELINE_QUANTILE); count];
        Ok(Self { reach, similarities, weights, covered })
    }

    fn cover_by(&mut self, similarities: &[f32]) {
        for (covered, &similarity) in self.covered.iter_mut().zip(similarities) {
            *covered = covered.max(similarity);
        }
    }

    fn reached_by(&self, candidate: usize) -> impl Iterator<Item = (usize, f32)> {
        let similarities = &self.similarities[candidate * self.reach.depth()..];
        self.reach.row(candidate).iter().map(|&other| other as usize).zip(similarities.iter().copied())
    }

    /// What choosing a candidate would add, as bits. Gains are not negative, so those order as they do.
    fn gain(&self, candidate: usize) -> u32 {
        let of_one =
            |(other, similarity): (usize, f32)| self.weights[other] * (similarity - self.covered[other]).max(0.0);
        self.reached_by(candidate).map(of_one).sum::<f32>().abs().to_bits()
    }

    /// Chooses up to `count` candidates, and gives for each, in order, the cell of those that it covers best.
    fn choose(mut self, count: usize) -> Vec<Vec<usize>> {
        let candidates = self.covered.len();
        let mut queue: BinaryHeap<_> = (0..candidates).map(|candidate| (self.gain(candidate), candidate)).collect();
        let mut is_chosen = vec![false; candidates];
        let mut cell_of = vec![None; candidates];
        let mut chosen = 0;
        while chosen < count
            && let Some((earlier_gain, candidate)) = queue.pop()
        {
            // A gain can only fall, so one that has not is still the largest.
            let gain = self.gain(candidate);
            if gain < earlier_gain {
                queue.push((gain, candidate));
                continue;
            }
            for (other, similarity) in self.reached_by(candidate).collect_vec() {
                let covers_better = similarity > self.covered[other] && !is_chosen[other];
                if other == candidate || covers_better {
                    self.covered[other] = similarity;
                    cell_of[other] = Some(chosen);
                }
            }
            is_chosen[candidate] = true;
            chosen += 1;
        }
        let mut cells = vec![Vec::new(); chosen];
        for (candidate, cell) in cell_of.into_iter().enumerate() {
            if let Some(cell) = cell {
                cells[cell].push(candidate);
            }
        }
        cells
    }
}
