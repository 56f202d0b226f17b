//! Finds, in all sources at once, the labels that cannot be given to an item.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::entries::{Batch, Entry, Origin, Stray};
use super::matching::Match;
use super::source::LabelSource;
use crate::error::{Conflict, Mention, Mismatches, first_few};

/// Takes out of the batches every label whose id is not one item's, and those of every item that has several. The result
/// lists them, except for the kinds that `source` says to pass over.
pub(super) fn take(batches: &mut [Batch], ids: &[String], source: &LabelSource) -> Mismatches {
    let mut mismatches = Mismatches { example: ids[0].clone(), ..Mismatches::default() };
    let is_conflicting = conflicting_items(batches, ids.len());
    let mut conflicts: BTreeMap<usize, Vec<Entry>> = BTreeMap::new();
    for batch in batches {
        let strays = std::mem::take(&mut batch.strays);
        let (ambiguous, unmatched): (Vec<_>, Vec<_>) =
            strays.into_iter().partition(|stray| matches!(stray.found, Match::Several(_)));
        let conflicting = batch.entries.extract_if(.., |entry| is_conflicting[entry.item]).collect_vec();

        if source.ignore_missing {
            batch.pass_over(unmatched.len(), "label", &format!("for no item: {}", list(&unmatched)));
        } else {
            for stray in unmatched {
                let list =
                    if stray.found == Match::Elsewhere { &mut mismatches.elsewhere } else { &mut mismatches.unmatched };
                list.push(mention(stray.id, &stray.origin));
            }
        }
        if source.ignore_conflicts {
            batch.pass_over(ambiguous.len(), "label", &format!("whose id fits several items: {}", list(&ambiguous)));
            let items = conflicting.iter().map(|entry| &ids[entry.item]).unique().collect_vec();
            batch.pass_over(items.len(), "item", &format!("with several labels: {}", first_few(&items)));
        } else {
            mismatches.ambiguous.extend(ambiguous.into_iter().map(|stray| with_candidates(stray, ids)));
            for entry in conflicting {
                conflicts.entry(entry.item).or_default().push(entry);
            }
        }
    }
    for (item, entries) in conflicts {
        let distinct = entries.iter().unique_by(|entry| &entry.label);
        let labels = distinct.map(|entry| mention(entry.label.to_string(), &entry.origin)).collect();
        mismatches.conflicts.push(Conflict { id: ids[item].clone(), labels });
    }
    mismatches
}

/// For each item, whether it has two different labels.
fn conflicting_items(batches: &[Batch], items: usize) -> Vec<bool> {
    let mut first_labels: Vec<Option<&str>> = vec![None; items];
    let mut is_conflicting = vec![false; items];
    for entry in batches.iter().flat_map(|batch| &batch.entries) {
        if *first_labels[entry.item].get_or_insert(&entry.label) != &*entry.label {
            is_conflicting[entry.item] = true;
        }
    }
    is_conflicting
}

fn mention(text: String, origin: &Origin) -> Mention {
    Mention { text, place: origin.to_string() }
}

/// The id of a stray, with those of two items that it fits.
fn with_candidates(stray: Stray, ids: &[String]) -> (Mention, Vec<String>) {
    let items = if let Match::Several(items) = &stray.found { &items[..2] } else { &[] };
    (mention(stray.id, &stray.origin), items.iter().map(|&item| ids[item].clone()).collect())
}

fn list(strays: &[Stray]) -> String {
    first_few(strays.iter().map(|stray| &stray.id))
}
