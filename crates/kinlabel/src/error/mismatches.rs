//! The labels that cannot be given to an item.

use itertools::Itertools;

use super::spelling::{Spelling, first_few};

/// The faults of each kind that the message shows.
const SHOWN: usize = 8;

/// Every such label of a job, so that one run shows them all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mismatches {
    /// The ids that match no item.
    pub unmatched: Vec<Mention>,
    /// The ids that have an item's name, but lie in another folder.
    pub elsewhere: Vec<Mention>,
    /// The ids that fit several items, each with two of those.
    pub ambiguous: Vec<(Mention, Vec<String>)>,
    /// The items that have several labels.
    pub conflicts: Vec<Conflict>,
    /// The id of one of the items.
    pub example: String,
}

/// An id or a label, and where it was written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mention {
    /// As it was written.
    pub text: String,
    /// Such as "line 4 of labels.csv".
    pub place: String,
}

/// An item that has several labels.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conflict {
    /// The item's id.
    pub id: String,
    /// Each different label, where it is first given.
    pub labels: Vec<Mention>,
}

impl Mention {
    fn describe(&self) -> String {
        format!("{:?} ({})", first_few([&self.text]), self.place)
    }
}

impl Mismatches {
    pub(crate) fn is_empty(&self) -> bool {
        self.unmatched.is_empty() && self.elsewhere.is_empty() && self.ambiguous.is_empty() && self.conflicts.is_empty()
    }

    pub(super) fn message(&self, spell: &dyn Spelling) -> String {
        let missing = spell.option("ignore-missing");
        let column = format!("another {}", spell.option("id-column"));
        let conflicts = spell.option("ignore-conflicts");
        let fits = |(id, items): &(Mention, Vec<String>)| format!("{} could be {}", id.describe(), items.join(" or "));
        let has = |one: &Conflict| {
            format!("{:?} is {}", one.id, one.labels.iter().take(SHOWN).map(Mention::describe).join(" and "))
        };
        let paragraphs = [
            paragraph(
                "Ids that match no item",
                self.unmatched.iter().map(Mention::describe),
                format!(
                    "The items have ids such as {:?}. Correct them, pass over them with {missing}, or choose {column}",
                    self.example
                ),
            ),
            paragraph(
                "Ids that have an item's name but lie in another folder",
                self.elsewhere.iter().map(Mention::describe),
                format!(
                    "Pass over them with {missing}. If they are the same files, take that folder out of the ids, or choose {column}"
                ),
            ),
            paragraph(
                "Ids that fit several items",
                self.ambiguous.iter().map(fits),
                format!("Give the whole ids, or pass over them with {conflicts}"),
            ),
            paragraph(
                "Items with several labels",
                self.conflicts.iter().map(has),
                format!("Keep one label for each, or leave them unlabelled with {conflicts}"),
            ),
        ];
        format!("some labels cannot be used.{}", paragraphs.concat())
    }
}

/// Empty if there are no `faults`.
fn paragraph(title: &str, faults: impl ExactSizeIterator<Item = String>, remedy: String) -> String {
    let count = faults.len();
    if count == 0 {
        return String::new();
    }
    let shown = faults.take(SHOWN).map(|fault| format!("\n  {fault}")).join("");
    let more = if count > SHOWN { "\n  ..." } else { "" };
    format!("\n{title}, {count} in all:{shown}{more}\n{remedy}.")
}
