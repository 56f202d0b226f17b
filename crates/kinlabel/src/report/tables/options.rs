//! Finds the options that tell scores apart, and groups scores by them.

use itertools::Itertools;

use crate::evaluate::Score;

/// The options that come first, whether or not they vary.
pub const USUAL_OPTIONS: [&str; 5] = ["classifier", "graph", "projection", "rerank", "refine"];

/// The other options that are needed: those that differ between scores which agree on the usual ones.
pub fn further_options(scores: &[Score]) -> Vec<&str> {
    let Some(first) = scores.first() else { return Vec::new() };
    let groups = grouped(&scores.iter().collect_vec(), &USUAL_OPTIONS);
    let names = first.options.iter().map(|(name, _)| name.as_str());
    names.filter(|name| groups.iter().any(|group| group.varies_in(name))).collect()
}

/// A score's value of each of the `options`.
pub fn values(score: &Score, options: &[&str]) -> Vec<String> {
    options.iter().map(|name| score.option(name).to_string()).collect()
}

/// Scores that have the same `values` of some options.
pub struct Group<'a> {
    pub values: Vec<String>,
    pub scores: Vec<&'a Score>,
}

impl Group<'_> {
    fn varies_in(&self, option: &str) -> bool {
        !self.scores.iter().map(|score| score.option(option)).all_equal()
    }
}

/// The `scores`, grouped and sorted by their values of `options`. An option's values rank as they first occur.
pub fn grouped<'a>(scores: &[&'a Score], options: &[&str]) -> Vec<Group<'a>> {
    let first_occurrence = |option: &str, value: &str| scores.iter().position(|score| score.option(option) == value);
    let by_values = scores.iter().copied().into_group_map_by(|score| values(score, options));
    let mut groups = by_values.into_iter().map(|(values, scores)| Group { values, scores }).collect_vec();
    groups.sort_by_cached_key(|group| {
        options.iter().zip(&group.values).map(|(option, value)| first_occurrence(option, value)).collect_vec()
    });
    groups
}
