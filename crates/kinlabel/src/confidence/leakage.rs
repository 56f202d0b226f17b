//! Labelled rows that must share a fold, because one would give the other away.

use itertools::Itertools;
use kinlabel_kernels::{random, rows};

use crate::classifier::baselines;
use crate::data::statistics::{mean, quantile};
use crate::data::{Features, Labels, Metric, RankedLists};
use crate::neighbors::{Neighbors, Points, SearchParams, exact};
use crate::{Result, Run};

/// Labelled neighbours that are looked at for each label, counting itself.
const NEIGHBORS: usize = 16;
/// Two rows are near-copies within this fraction of the usual squared distance between two of a class.
const NEAR_COPY: f32 = 0.08;
/// The usual distance is the upper quartile, since a class of one label has a spread of 0.
const USUAL_SPREAD: f32 = 0.75;
/// The most labels that are joined for lying closer together than the collection does.
const LARGEST_CLUSTER: usize = 4;
/// The labels count as clustered if their gap is this many standard errors below the collection's.
const STANDARD_ERRORS: f64 = 2.0;
/// Pairs are joined in about this many batches, and the gap is measured after each.
const BATCHES: usize = 100;
/// Unlabelled rows from which their gap to the labels is taken.
const UNLABELLED_SAMPLE: usize = 1000;

/// Two groupings of the rows. In each, a row's entry is one row that stands for its group.
pub struct Groups {
    pub near_copies: Vec<usize>,
    /// The near-copies, and further neighbours if the labels are clustered.
    pub sharing_a_fold: Vec<usize>,
}

impl Groups {
    pub fn labels_are_clustered(&self) -> bool {
        self.sharing_a_fold != self.near_copies
    }
}

/// The labelled rows, numbered among themselves.
struct Labelled {
    points: Features<'static>,
    lists: RankedLists,
}

pub fn groups(points: &Features<'static>, labels: &Labels, search: &SearchParams, run: &Run) -> Result<Groups> {
    let labelled_rows = labels.labelled().map(|(row, _)| row).collect_vec();
    let labelled = Labelled::new(points.select(&labelled_rows)?, search, run)?;
    let near_copies = labelled.near_copies(NEAR_COPY * usual_distance_within_class(points, labels));
    let sharing_a_fold = labelled.join_clusters(near_copies.clone(), gap_of_unlabelled(points, labels, run)?);

    let for_all_rows = |group_of: Vec<usize>| {
        let mut all = (0..labels.items()).collect_vec();
        for (&row, group) in labelled_rows.iter().zip(group_of) {
            all[row] = labelled_rows[group];
        }
        all
    };
    Ok(Groups { near_copies: for_all_rows(near_copies), sharing_a_fold: for_all_rows(sharing_a_fold) })
}

/// The squared distance between two rows of a class, which is twice that from one to their mean.
fn usual_distance_within_class(points: &Features, labels: &Labels) -> f32 {
    let means = baselines::class_means(points.view(), labels);
    let to_mean = |(row, class)| rows::squared_distance(points.row(row), rows::row(&means, class));
    2.0 * quantile(labels.labelled().map(to_mean).collect(), USUAL_SPREAD)
}

/// The mean squared distance from an unlabelled row to its nearest label.
fn gap_of_unlabelled(points: &Features, labels: &Labels, run: &Run) -> Result<f64> {
    let labelled = labels.labelled().map(|(row, _)| row as u32).collect_vec();
    let unlabelled = labels.unlabelled().collect_vec();
    let sample = random::sample(unlabelled.len(), UNLABELLED_SAMPLE);
    let sample = sample.into_iter().map(|at| unlabelled[at] as u32).collect_vec();
    let all = Points::new(points, Metric::Euclidean);
    let nearest = exact::search(&exact::blocks(&all, &labelled), &all, &sample, 1, &run.task("neighbours", 0))?;
    let gap = |(&row, label): (&u32, u32)| rows::squared_distance(points.row(row as usize), points.row(label as usize));
    Ok(mean(sample.iter().zip(nearest).map(gap).map(f64::from)))
}

impl Labelled {
    fn new(points: Features<'static>, search: &SearchParams, run: &Run) -> Result<Self> {
        let k = points.items().min(NEIGHBORS);
        Ok(Self { lists: Neighbors::find(&points, Metric::Euclidean, k, search, run)?.lists, points })
    }

    fn squared_distance(&self, a: usize, b: usize) -> f32 {
        rows::squared_distance(self.points.row(a), self.points.row(b))
    }

    fn neighbors(&self, label: usize) -> impl Iterator<Item = usize> {
        self.lists.row(label).iter().map(|&other| other as usize)
    }

    fn near_copies(&self, squared_radius: f32) -> Vec<usize> {
        let mut group_of = (0..self.lists.items()).collect_vec();
        for label in 0..group_of.len() {
            // Measuring to a group's first label keeps a dense class from chaining into one group.
            let is_near = |&first: &usize| first < label && self.squared_distance(label, first) <= squared_radius;
            let first = self.neighbors(label).map(|other| group_of[other]).find(is_near);
            group_of[label] = first.unwrap_or(label);
        }
        group_of
    }

    /// Each label's squared distance to the nearest one outside its group.
    fn gaps(&self, group_of: &[usize]) -> Vec<f64> {
        let gap = |label: usize| {
            let outside = self.neighbors(label).find_or_last(|&other| group_of[other] != group_of[label])?;
            Some(f64::from(self.squared_distance(label, outside)))
        };
        (0..group_of.len()).filter_map(gap).collect()
    }

    /// People label the first few of a folder, and those are more alike than the rest. So the closest labels are
    /// joined until a held-out one is as far from the others as an unlabelled row is: the `wanted_gap`.
    fn join_clusters(&self, mut group_of: Vec<usize>, wanted_gap: f64) -> Vec<usize> {
        let count = group_of.len();
        let gaps = self.gaps(&group_of);
        let mean_gap = mean(gaps.iter().copied());
        let variance = mean(gaps.iter().map(|gap| (gap - mean_gap).powi(2)));
        if mean_gap + STANDARD_ERRORS * (variance / count as f64).sqrt() >= wanted_gap {
            return group_of;
        }

        let pairs_of = |label| self.neighbors(label).skip(1).take(LARGEST_CLUSTER).map(move |other| (label, other));
        let mut pairs = (0..count).flat_map(pairs_of).collect_vec();
        // Distances are not negative, so their bits order as they do.
        pairs.sort_by_cached_key(|&(a, b)| self.squared_distance(a, b).to_bits());
        let mut members = (0..count).into_group_map_by(|&label| group_of[label]);
        for batch in pairs.chunks(pairs.len() / BATCHES + 1) {
            for &(a, b) in batch {
                let [kept, absorbed] = [group_of[a], group_of[b]];
                if kept == absorbed || members[&kept].len() + members[&absorbed].len() > LARGEST_CLUSTER {
                    continue;
                }
                for label in members.remove(&absorbed).unwrap_or_default() {
                    group_of[label] = kept;
                    members.entry(kept).or_default().push(label);
                }
            }
            if mean(self.gaps(&group_of)) >= wanted_gap {
                break;
            }
        }
        group_of
    }
}
