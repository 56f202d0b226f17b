//! What one source of labels says, before that is checked against the others.

use std::fmt;
use std::path::Path;
use std::rc::Rc;

use foldhash::HashSet;

use super::matching::Match;
use crate::error::LabelError;
use crate::understood::counted;
use crate::{Result, Understood};

/// How [`Understood`] names labels that came from no file.
pub(super) const IN_MEMORY: &str = "the call";

/// The labels of one file, of the folders, or of the call.
pub(super) struct Batch {
    pub understood: Understood,
    pub entries: Vec<Entry>,
    /// The labels whose ids name no item, or several.
    pub strays: Vec<Stray>,
    /// Each label once. The entries share these, so that a million of them cost no more text.
    texts: HashSet<Rc<str>>,
}

/// One label for one item. Several entries may name the same item.
pub(super) struct Entry {
    pub item: usize,
    pub label: Rc<str>,
    /// Its cell in the further column that was asked for.
    pub extra: Option<String>,
    pub origin: Origin,
}

/// A label whose id is not one item's.
pub(super) struct Stray {
    pub id: String,
    pub label: Rc<str>,
    pub found: Match,
    pub origin: Origin,
}

/// Where a label was written.
#[derive(Clone)]
pub(super) struct Origin {
    place: Rc<Place>,
    number: Option<u64>,
}

struct Place {
    /// What is numbered there, such as a line.
    unit: &'static str,
    name: String,
}

impl Origin {
    pub fn new(unit: &'static str, name: impl Into<String>) -> Self {
        Self { place: Rc::new(Place { unit, name: name.into() }), number: None }
    }

    /// One line or record of the same place.
    pub fn at(&self, number: u64) -> Self {
        Self { place: self.place.clone(), number: Some(number) }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.number {
            Some(number) => write!(out, "{} {number} of {}", self.place.unit, self.place.name),
            None => out.write_str(&self.place.name),
        }
    }
}

impl Batch {
    pub fn new(source: impl AsRef<Path>) -> Self {
        Self {
            understood: Understood::new("labels", source.as_ref(), 0),
            entries: Vec::new(),
            strays: Vec::new(),
            texts: HashSet::default(),
        }
    }

    /// Adds the label of whatever an `id` was `found` to name.
    pub fn add(&mut self, id: &str, found: &Match, label: &str, extra: Option<String>, origin: Origin) {
        let label = self.texts.get(label).cloned().unwrap_or_else(|| {
            let new: Rc<str> = label.into();
            self.texts.insert(new.clone());
            new
        });
        match found.item() {
            Some(item) => self.entries.push(Entry { item, label, extra, origin }),
            None => self.strays.push(Stray { id: id.into(), label, found: found.clone(), origin }),
        }
    }

    /// Adds a label whose item needed no finding.
    pub fn add_for(&mut self, item: usize, label: &str, origin: Origin) {
        self.add("", &Match::Item(item), label, None, origin);
    }

    /// Gives `labels` to the items in order. An empty label is none.
    pub fn add_in_order(&mut self, labels: Vec<String>, items: usize, origin: impl Fn(usize) -> Origin) -> Result<()> {
        if labels.len() != items {
            return Err(LabelError::WrongCount { labels: labels.len(), items }.into());
        }
        for (item, label) in labels.iter().enumerate().filter(|(_, label)| !label.is_empty()) {
            self.add_for(item, label, origin(item));
        }
        self.understood.took("ids", "the order of the items");
        Ok(())
    }

    /// Every label that has been added.
    pub fn labels(&self) -> impl Iterator<Item = &str> {
        self.texts.iter().map(|label| &**label)
    }

    /// Records that `count` of some `noun` were left out, if there are any, and `why`.
    pub fn pass_over(&mut self, count: usize, noun: &str, why: &str) {
        if count > 0 {
            self.understood.passed_over.push(format!("{} {why}", counted(count, noun)));
        }
    }
}
