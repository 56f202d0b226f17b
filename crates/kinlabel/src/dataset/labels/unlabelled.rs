//! Takes out the labels that only say that there is none, such as R's `NA` and a spreadsheet's `#N/A`.

use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashSet;
use itertools::Itertools;

use super::entries::Batch;
use super::spelling::spelling_key;
use crate::Run;
use crate::data::Classes;
use crate::dataset::names;
use crate::error::first_few;

/// What stands before the number of an error in LibreOffice.
const LIBREOFFICE_ERROR: &str = "Err:";

/// Whether a cell holds more than a sign that it has nothing.
pub(super) fn is_name(cell: &str) -> bool {
    !cell.is_empty() && !means_no_label(cell)
}

/// Whether a label, taken on its own, says that the item has none.
pub fn means_no_label(label: &str) -> bool {
    // A spreadsheet's errors, in any language: #REF!, #WERT!, #NAME?
    let is_error = label.starts_with('#') && label.ends_with(['!', '?']) && !label.contains(char::is_lowercase);
    let is_error = is_error || label.strip_prefix(LIBREOFFICE_ERROR).is_some_and(|code| code.parse::<u16>().is_ok());
    is_error || names::NO_LABEL.contains(label) || names::NO_LABEL_WORDS.contains(label)
}

/// Removes them from the batches, unless they are among the declared `classes`.
pub(super) fn remove(batches: &mut [Batch], classes: Option<&Classes>, run: &Run) {
    let labels: HashSet<&str> = batches.iter().flat_map(Batch::labels).collect();
    let (marks, others): (Vec<&str>, Vec<&str>) = labels.into_iter().partition(|label| means_no_label(label));
    let only_other = others.iter().map(|label| spelling_key(label)).all_equal_value().ok();
    let is_class = |mark: &str| {
        let is_opposite = names::OPPOSITES
            .iter()
            .any(|&[minus, plus]| minus == spelling_key(mark) && only_other.as_deref() == Some(plus));
        let is_on_a_scale = spelling_key(mark) == "-1" && others.iter().any(|other| spelling_key(other) == "-2");
        is_opposite || is_on_a_scale || classes.is_some_and(|classes| classes.names().iter().any(|class| class == mark))
    };
    let marks: HashSet<String> = marks.into_iter().filter(|mark| !is_class(mark)).map(String::from).collect();
    if marks.is_empty() {
        return;
    }

    for batch in batches {
        let mut counts: BTreeMap<Rc<str>, usize> = BTreeMap::new();
        let entries = batch.entries.extract_if(.., |entry| marks.contains(&*entry.label)).map(|entry| entry.label);
        let strays = batch.strays.extract_if(.., |stray| marks.contains(&*stray.label)).map(|stray| stray.label);
        for mark in entries.chain(strays) {
            *counts.entry(mark).or_default() += 1;
        }
        let each = first_few(counts.iter().map(|(mark, count)| format!("{mark:?} {count}")));
        batch.pass_over(counts.values().sum(), "row", &format!("marked as having no label: {each}"));
    }
    let marks = first_few(marks.iter().sorted().map(|mark| format!("{mark:?}")));
    run.notice(format!("items labelled {marks} count as unlabelled; ask for exact labels if that is a class"));
}
