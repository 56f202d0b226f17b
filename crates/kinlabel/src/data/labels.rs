use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use serde::Serialize;

use super::limits;
use crate::Result;
use crate::error::require;

/// The class of some of the items. Classes are numbered in byte order of their names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Labels {
    classes: Vec<String>,
    of_item: Vec<Option<u32>>,
}

impl Labels {
    /// Takes each item's class name, or `None` for an unlabelled item.
    pub fn new<S: AsRef<str>>(names: &[Option<S>]) -> Result<Self> {
        let classes = names.iter().flatten().map(AsRef::as_ref).collect::<HashSet<&str>>().into_iter().sorted();
        require!(
            classes.len() <= limits::CLASSES,
            "{} classes are more than the limit of {}; check that the label column holds classes, not ids",
            classes.len(),
            limits::CLASSES
        );
        let numbers: HashMap<&str, u32> = classes.clone().zip(0..).collect();
        let of_item = names.iter().map(|name| name.as_ref().map(|name| numbers[name.as_ref()])).collect();
        Ok(Self { classes: classes.map(String::from).collect(), of_item })
    }

    /// The number of items, labelled or not.
    pub fn items(&self) -> usize {
        self.of_item.len()
    }

    /// The class names.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// An item's class number, if it has one.
    pub fn class(&self, item: usize) -> Option<usize> {
        self.of_item[item].map(|class| class as usize)
    }

    /// An item's class name, if it has one.
    pub fn name(&self, item: usize) -> Option<&str> {
        self.class(item).map(|class| self.classes[class].as_str())
    }

    /// Each labelled item with its class number.
    pub fn labelled(&self) -> impl Iterator<Item = (usize, usize)> + Clone + '_ {
        (0..self.items()).filter_map(|item| Some((item, self.class(item)?)))
    }

    /// The labelled items of each class.
    pub(crate) fn members(&self) -> Vec<Vec<usize>> {
        let mut members = vec![Vec::new(); self.classes.len()];
        self.labelled().for_each(|(item, class)| members[class].push(item));
        members
    }

    /// The labels of the given items alone, with the same classes.
    pub(crate) fn select(&self, items: &[usize]) -> Self {
        self.with_classes(items.iter().map(|&item| self.of_item[item]).collect())
    }

    /// The same items and classes, with only the labels that `keep` accepts.
    pub(crate) fn keeping(&self, keep: impl Fn(usize) -> bool) -> Self {
        self.with_classes((0..self.items()).map(|item| self.of_item[item].filter(|_| keep(item))).collect())
    }

    /// Other items, with classes numbered as here.
    pub(crate) fn with_classes(&self, of_item: Vec<Option<u32>>) -> Self {
        Self { classes: self.classes.clone(), of_item }
    }

    /// Refuses labels from which nothing can be learnt.
    pub(crate) fn require_two_classes(&self) -> Result<()> {
        let found = match self.classes() {
            [] => "no item has a label".into(),
            [only, ..] => format!("every label is {only:?}"),
        };
        require!(
            self.classes.len() >= 2,
            "{found}; label at least one item in each of two classes. `kinlabel suggest` picks items to label, and `kinlabel review` shows them"
        );
        Ok(())
    }
}
