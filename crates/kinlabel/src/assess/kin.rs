//! Labelled items that must share a fold, because one would give the other away.

use itertools::Itertools;

use super::{mean, quantile};
use crate::classifier::baselines;
use crate::data::{Features, Labels, Metric, RankedLists};
use crate::neighbors::{Neighbors, Points, SearchParams, exact};
use crate::{Result, Run};
use kinlabel_kernels::{factor, rows};

const NEIGHBORS: usize = 16;
/// Two items are near-copies within this share of the usual squared distance between two of a class.
const NEAR_COPY: f32 = 0.08;
/// The most labels that are joined for lying closer together than the collection does.
const LARGEST_RUN: usize = 4;
const UNLABELLED_SAMPLE: usize = 1000;

/// For each item, one item that stands for its group.
pub struct Kin {
    /// Its near-copies.
    pub copies: Vec<usize>,
    /// Those, and further neighbours if the labels were given in runs.
    pub folds: Vec<usize>,
    pub in_runs: bool,
}

/// The labelled items, numbered among themselves.
struct Labelled {
    points: Features<'static>,
    lists: RankedLists,
}

pub fn find(points: &Features<'static>, labels: &Labels, search: &SearchParams, run: &Run) -> Result<Kin> {
    let (items, others): (Vec<usize>, Vec<usize>) = (0..labels.items()).partition(|&item| labels.class(item).is_some());
    let own = points.select(&items)?;
    let lists = Neighbors::find(&own, Metric::Euclidean, items.len().min(NEIGHBORS), search, run)?.lists;
    let (labelled, means) = (Labelled { points: own, lists }, baselines::class_means(points.view(), labels));
    let spreads =
        labels.labelled().map(|(item, class)| rows::squared_distance(points.row(item), rows::row(&means, class)));
    let copies = labelled.near_copies(NEAR_COPY * 2.0 * quantile(spreads.collect(), 0.75));

    let sample = factor::sample(others.len(), UNLABELLED_SAMPLE).into_iter().map(|at| others[at] as u32).collect_vec();
    let all = Points::new(points, Metric::Euclidean);
    let blocks = exact::blocks(&all, &items.iter().map(|&item| item as u32).collect_vec());
    let nearest = exact::search(&blocks, &all, &sample, 1, &run.task("neighbours", 0))?;
    let gaps = sample
        .iter()
        .zip(nearest)
        .map(|(&item, label)| rows::squared_distance(points.row(item as usize), points.row(label as usize)));
    let folds = labelled.runs(copies.clone(), mean(gaps.map(f64::from)));

    let for_all_items = |groups: Vec<usize>| {
        let mut all = (0..labels.items()).collect_vec();
        items.iter().zip(groups).for_each(|(&item, group)| all[item] = items[group]);
        all
    };
    Ok(Kin { in_runs: folds != copies, copies: for_all_items(copies), folds: for_all_items(folds) })
}

impl Labelled {
    fn distance(&self, a: usize, b: usize) -> f32 {
        rows::squared_distance(self.points.row(a), self.points.row(b))
    }

    fn neighbors(&self, item: usize) -> impl Iterator<Item = usize> {
        self.lists.row(item).iter().map(|&other| other as usize)
    }

    fn near_copies(&self, radius: f32) -> Vec<usize> {
        let mut group_of = (0..self.lists.items()).collect_vec();
        for item in 0..group_of.len() {
            // Measuring to a group's first item keeps a dense class from chaining into one group.
            let first = self
                .neighbors(item)
                .map(|other| group_of[other])
                .find(|&first| first < item && self.distance(item, first) <= radius);
            group_of[item] = first.unwrap_or(item);
        }
        group_of
    }

    /// People label the first few of a folder, and those are more alike than the rest. So the closest labels are
    /// joined until a held-out one is as far from the others as an unlabelled item is: the mean `gap`.
    fn runs(&self, mut group_of: Vec<usize>, gap: f64) -> Vec<usize> {
        let count = group_of.len();
        let gaps = |group_of: &[usize]| {
            let outside = |item: usize| self.neighbors(item).find_or_last(|&other| group_of[other] != group_of[item]);
            (0..count).filter_map(|item| Some(f64::from(self.distance(item, outside(item)?)))).collect_vec()
        };
        let before = gaps(&group_of);
        let usual = mean(before.iter().copied());
        let standard_error = (mean(before.iter().map(|own| (own - usual).powi(2))) / count as f64).sqrt();
        if usual + 2.0 * standard_error >= gap {
            return group_of;
        }
        let pairs =
            (0..count).flat_map(|item| self.neighbors(item).skip(1).take(LARGEST_RUN).map(move |other| (item, other)));
        let pairs = pairs.sorted_by_cached_key(|&(a, b)| self.distance(a, b).to_bits()).collect_vec();
        let mut members = (0..count).into_group_map_by(|&item| group_of[item]);
        for batch in pairs.chunks(pairs.len() / 100 + 1) {
            for &(a, b) in batch {
                let (stays, goes) = (group_of[a], group_of[b]);
                if stays != goes && members[&stays].len() + members[&goes].len() <= LARGEST_RUN {
                    let moved = members.remove(&goes).unwrap_or_default();
                    moved.iter().for_each(|&item| group_of[item] = stays);
                    members.entry(stays).or_default().extend(moved);
                }
            }
            if mean(gaps(&group_of)) >= gap {
                break;
            }
        }
        group_of
    }
}
