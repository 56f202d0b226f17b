//! Gives one spelling to labels that differ only in how they were typed or saved.

use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashMap;
use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;

use super::entries::Batch;
use crate::Run;
use crate::data::Classes;
use crate::error::first_few;

/// Characters that come with pasted or padded text, and cannot be seen.
const INVISIBLE: [char; 6] = ['\0', '\u{ad}', '\u{200b}', '\u{200e}', '\u{200f}', '\u{feff}'];
/// Punctuation that is typed after a word by habit.
const TRAILING: [char; 4] = ['.', ',', ';', '\u{3002}'];

/// How often each label occurs.
type Counts<'a> = HashMap<&'a str, usize>;
/// The spelling that each label is to have, if that is another.
type Replacements = HashMap<String, Rc<str>>;

/// A label with single spaces and composed accents.
fn tidy(label: &str) -> String {
    label.replace(INVISIBLE, "").split_whitespace().join(" ").nfc().collect()
}

/// The same for all spellings of one class.
pub fn spelling_key(label: &str) -> String {
    // This form also makes full-width letters ordinary ones.
    let label: String = tidy(label).nfkc().collect();
    let word = label.trim_end_matches(TRAILING).trim_end();
    let label = if word.is_empty() { &label } else { word };
    let label = whole_number(label).unwrap_or(label);
    // In an alphabet, `A` and `a` are two classes.
    if label.chars().count() == 1 { label.into() } else { label.to_lowercase() }
}

/// `7` for `7.0`, which is how pandas saves whole numbers beside empty cells.
fn whole_number(label: &str) -> Option<&str> {
    let (whole, fraction) = label.split_once(['.', ','])?;
    // In `1,000` and `1.000`, the zeros may be thousands.
    (is_plain_integer(whole) && ["0", "00"].contains(&fraction)).then_some(whole)
}

fn is_plain_integer(label: &str) -> bool {
    label.parse::<i64>().is_ok_and(|number| number.to_string() == label)
}

/// Gives each label the spelling of the declared class that it stands for or, without `classes`, its commonest.
pub(super) fn settle(batches: &mut [Batch], classes: Option<&Classes>, run: &Run) {
    let mut counts = Counts::default();
    for entry in batches.iter().flat_map(|batch| &batch.entries) {
        *counts.entry(&entry.label).or_default() += 1;
    }
    let replacements = match classes {
        Some(classes) => to_declared(&counts, classes, run),
        None => to_commonest(&counts, run),
    };
    if replacements.is_empty() {
        return;
    }
    for entry in batches.iter_mut().flat_map(|batch| &mut batch.entries) {
        if let Some(spelling) = replacements.get(&*entry.label) {
            entry.label.clone_from(spelling);
        }
    }
}

fn to_commonest(counts: &Counts, run: &Run) -> Replacements {
    // For each key, how often each tidied spelling occurs.
    let mut groups: BTreeMap<String, BTreeMap<String, usize>> = BTreeMap::new();
    for (label, count) in counts {
        let spellings = groups.entry(spelling_key(label)).or_default();
        *spellings.entry(tidy(label)).or_default() += count;
    }
    let has_integers = counts.keys().any(|label| is_plain_integer(label));
    let class_of = |spellings: &BTreeMap<String, usize>| {
        // `max_by_key` takes the last of equals, so a tie goes to the first in byte order.
        let (spelling, _) = spellings.iter().rev().max_by_key(|&(_, count)| count).expect("a group has a spelling");
        whole_number(spelling).filter(|_| has_integers).unwrap_or(spelling).to_string()
    };

    let quoted =
        |spellings: &BTreeMap<String, usize>| spellings.keys().map(|spelling| format!("{spelling:?}")).join(" = ");
    let merged = first_few(groups.values().filter(|spellings| spellings.len() > 1).map(quoted));
    if !merged.is_empty() {
        run.notice(format!("these labels count as one class: {merged}; ask for exact labels to keep them apart"));
    }
    notice_similar(groups.values().map(class_of), run);

    let classes = counts.keys().map(|&label| (label.to_string(), class_of(&groups[&spelling_key(label)])));
    classes.filter(|(label, class)| label != class).map(|(label, class)| (label, class.into())).collect()
}

/// Names the classes that differ only in punctuation, accents or leading zeros. They may be meant, as `C` and `C++` are.
fn notice_similar(classes: impl Iterator<Item = String>, run: &Run) {
    let mut groups: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for class in classes.filter(|class| !class.starts_with('-')) {
        let letters: String = spelling_key(&class).nfd().filter(|letter| letter.is_alphanumeric()).collect();
        groups.entry(letters.trim_start_matches('0').into()).or_default().push(format!("{class:?}"));
    }
    groups.remove("");
    let similar = first_few(groups.values().filter(|group| group.len() > 1).map(|group| group.join(" and ")));
    if !similar.is_empty() {
        run.notice(format!(
            "these classes look alike but are kept apart: {similar}; if they are one, spell it one way"
        ));
    }
}

/// A label that is a class already stays, and so does one that could stand for several.
fn to_declared(counts: &Counts, classes: &Classes, run: &Run) -> Replacements {
    let classes_by_key = classes.names().iter().into_group_map_by(|class| spelling_key(class));
    let mut replacements = Replacements::default();
    for &label in counts.keys().sorted() {
        if let Some(candidates) = classes_by_key.get(&spelling_key(label))
            && let [class] = candidates[..]
            && class != label
        {
            run.notice(format!("the label {label:?} counts as the declared class {class:?}"));
            replacements.insert(label.into(), class.as_str().into());
        }
    }
    replacements
}
