//! Ways of splitting labelled items into those that train and those that test.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;

use super::Labels;

/// Each labelled item's fold, as scikit-learn's `StratifiedKFold` without shuffling assigns them.
pub fn stratified(labels: &Labels, folds: usize) -> Vec<Option<usize>> {
    let mut fold_of = vec![None; labels.items()];
    let mut dealt = 0;
    // Classes take turns in the order of their first items, and each is dealt round the folds.
    for members in labels.members().into_iter().sorted_by_key(|members| members.first().copied()) {
        let folds_of_class = (dealt..dealt + members.len()).map(|at| at % folds).sorted();
        for (&item, fold) in members.iter().zip(folds_of_class) {
            fold_of[item] = Some(fold);
        }
        dealt += members.len();
    }
    fold_of
}

/// Folds that keep each group whole, and spread each class as evenly as that allows.
pub fn grouped<G: Ord>(labels: &Labels, group_of: impl Fn(usize) -> G, folds: usize, seed: u64) -> Vec<Option<usize>> {
    let mut groups: BTreeMap<G, Vec<(usize, usize)>> = BTreeMap::new();
    for (item, class) in labels.labelled() {
        groups.entry(group_of(item)).or_default().push((item, class));
    }
    let mut groups = groups.into_values().collect_vec();
    fastrand::Rng::with_seed(seed).shuffle(&mut groups);
    groups.sort_by_key(|group| Reverse(group.len()));

    // Each group, the largest first, goes to the fold that has the fewest labels of its classes, then the fewest of all.
    let mut class_counts = vec![vec![0; labels.classes().len()]; folds];
    let mut sizes = vec![0; folds];
    let mut fold_of = vec![None; labels.items()];
    for group in groups {
        let of_same_classes = |fold: usize| group.iter().map(|&(_, class)| class_counts[fold][class]).sum::<usize>();
        let fold = (0..folds).min_by_key(|&fold| (of_same_classes(fold), sizes[fold])).unwrap_or_default();
        for (item, class) in group {
            fold_of[item] = Some(fold);
            class_counts[fold][class] += 1;
            sizes[fold] += 1;
        }
    }
    fold_of
}

/// Whether each item is among `count` random ones of its class. A class of several items always keeps one back.
pub fn per_class(labels: &Labels, count: usize, seed: u64) -> Vec<bool> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut chosen = vec![false; labels.items()];
    for members in labels.members() {
        let count = count.min(members.len().max(2) - 1);
        for item in random.choose_multiple(members, count) {
            chosen[item] = true;
        }
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(classes: &str) -> Labels {
        Labels::new(&classes.chars().map(|class| Some(class.to_string())).collect_vec()).unwrap()
    }

    #[test]
    fn stratified_folds_are_scikit_learns() {
        // From StratifiedKFold(3).split on these classes.
        let folds = stratified(&labels("ccabcabbcacabbc"), 3);
        assert_eq!(folds.into_iter().flatten().join(""), "000010111122222");
    }

    #[test]
    fn groups_stay_whole_and_every_fold_gets_each_class() {
        let labels = labels("aaaaaabbbbbb");
        let folds = grouped(&labels, |item| item / 2, 3, 1);
        assert!(folds.chunks(2).all(|pair| pair[0] == pair[1]));
        assert!(folds.chunks(6).all(|class| class.iter().unique().count() == 3));
    }
}
