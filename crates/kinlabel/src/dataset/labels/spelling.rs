//! Gives one spelling to labels that differ only in case, spacing or how their accents are stored.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;

use super::entries::Entry;
use crate::Run;
use crate::data::Classes;
use crate::error::first_few;

/// A label with single spaces and composed accents.
fn tidy(label: &str) -> String {
    label.split_whitespace().join(" ").nfc().collect()
}

/// The same for all spellings of one class.
pub fn spelling_key(label: &str) -> String {
    let label = tidy(label);
    // In an alphabet, `A` and `a` are two classes.
    if label.chars().count() == 1 { label } else { label.to_lowercase() }
}

/// Gives each label the commonest of its spellings; in a tie, the first in byte order.
pub(super) fn use_commonest(entries: &mut [Entry], run: &Run) {
    let mut counts: HashMap<&str, usize> = HashMap::default();
    for entry in entries.iter() {
        *counts.entry(&entry.label).or_default() += 1;
    }
    // For each key, how often each tidied spelling occurs.
    let mut groups: BTreeMap<String, BTreeMap<String, usize>> = BTreeMap::new();
    for (label, count) in &counts {
        let spellings = groups.entry(spelling_key(label)).or_default();
        *spellings.entry(tidy(label)).or_default() += count;
    }
    for spellings in groups.values().filter(|spellings| spellings.len() > 1) {
        run.notice(format!(
            "the labels {} count as one class, {:?}; --exact-labels keeps them apart",
            first_few(spellings.keys().map(|spelling| format!("{spelling:?}"))),
            commonest(spellings)
        ));
    }

    let mut replacements = HashMap::default();
    for label in counts.into_keys() {
        let spelling = commonest(&groups[&spelling_key(label)]);
        if spelling != label {
            replacements.insert(label.to_string(), spelling);
        }
    }
    replace(entries, &replacements);
}

fn commonest(spellings: &BTreeMap<String, usize>) -> &str {
    // `max_by_key` takes the last of equals.
    let (spelling, _) = spellings.iter().rev().max_by_key(|&(_, count)| count).expect("a group has a spelling");
    spelling
}

/// Gives each label the spelling of the declared class that it stands for. A label that is a class already stays, and
/// so does one that could stand for several.
pub(super) fn use_declared(entries: &mut [Entry], classes: &Classes, run: &Run) {
    let classes_by_key = classes.names().iter().into_group_map_by(|class| spelling_key(class));
    let labels: HashSet<&String> = entries.iter().map(|entry| &entry.label).collect();
    let mut replacements = HashMap::default();
    for label in labels.into_iter().sorted() {
        if let Some(candidates) = classes_by_key.get(&spelling_key(label))
            && let [class] = candidates[..]
            && class != label
        {
            run.notice(format!("the label {label:?} counts as the declared class {class:?}"));
            replacements.insert(label.clone(), class.as_str());
        }
    }
    replace(entries, &replacements);
}

fn replace(entries: &mut [Entry], replacements: &HashMap<String, &str>) {
    for entry in entries {
        if let Some(&spelling) = replacements.get(&entry.label) {
            spelling.clone_into(&mut entry.label);
        }
    }
}
