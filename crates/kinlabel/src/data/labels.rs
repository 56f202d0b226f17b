//! Which items belong to which class.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use serde::Serialize;

use super::{Classes, choices};
use crate::Result;
use crate::error::LabelError;

choices! {
    /// How an item came to be labelled, as the `chosen_by` column of a labels file records it.
    ChosenBy {
        /// Drawn at random by `suggest`, or by the queue of `review`.
        Random,
        /// Picked by `suggest`, or by the queue of `review`.
        Suggest,
        /// Picked by eye in `review`.
        Review,
    }
}

/// The class of some of the items. A class may have no labelled item.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Labels {
    classes: Classes,
    of_item: Vec<Option<u32>>,
}

impl Labels {
    /// Takes each item's class name, or `None` for an unlabelled item. The classes are the names that occur, in byte
    /// order.
    pub fn new<S: AsRef<str>>(names: &[Option<S>]) -> Result<Self> {
        let distinct: HashSet<&str> = names.iter().flatten().map(AsRef::as_ref).collect();
        let classes = Classes::new(distinct.into_iter().sorted())?;
        Self::of_classes(classes, names)
    }

    /// The same for classes that were declared beforehand, which every name must be one of.
    pub fn of_classes<S: AsRef<str>>(classes: Classes, names: &[Option<S>]) -> Result<Self> {
        let numbers: HashMap<&str, u32> = classes.names().iter().map(String::as_str).zip(0..).collect();
        let number = |name: &S| {
            let undeclared =
                || LabelError::UndeclaredClass { label: name.as_ref().into(), classes: classes.names().into() };
            numbers.get(name.as_ref()).copied().ok_or_else(undeclared)
        };
        let of_item = names.iter().map(|name| name.as_ref().map(number).transpose()).try_collect()?;
        Ok(Self { classes, of_item })
    }

    /// The number of items, labelled or not.
    pub fn items(&self) -> usize {
        self.of_item.len()
    }

    /// The class names.
    pub fn classes(&self) -> &[String] {
        self.classes.names()
    }

    /// The classes, with their descriptions.
    pub fn declared(&self) -> &Classes {
        &self.classes
    }

    /// An item's class number, if it has one.
    pub fn class(&self, item: usize) -> Option<usize> {
        self.of_item[item].map(|class| class as usize)
    }

    /// An item's class name, if it has one.
    pub fn name(&self, item: usize) -> Option<&str> {
        self.class(item).map(|class| self.classes()[class].as_str())
    }

    /// Each labelled item with its class number.
    pub fn labelled(&self) -> impl Iterator<Item = (usize, usize)> + Clone + '_ {
        (0..self.items()).filter_map(|item| Some((item, self.class(item)?)))
    }

    /// The items without a label.
    pub(crate) fn unlabelled(&self) -> impl Iterator<Item = usize> + Clone + '_ {
        (0..self.items()).filter(|&item| self.of_item[item].is_none())
    }

    /// The labelled items of each class.
    pub(crate) fn members(&self) -> Vec<Vec<usize>> {
        let mut members = vec![Vec::new(); self.classes().len()];
        for (item, class) in self.labelled() {
            members[class].push(item);
        }
        members
    }

    /// The numbers of the classes that have at least one label, in order.
    pub(crate) fn labelled_classes(&self) -> Vec<usize> {
        self.members().iter().positions(|members| !members.is_empty()).collect()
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

    /// The same labels, with the classes that have none left out and the others numbered anew in their order.
    pub(crate) fn without_empty_classes(&self) -> Self {
        let kept = self.labelled_classes();
        let names = kept.iter().map(|&class| &self.classes()[class]);
        let classes = Classes::new(names).expect("some of the classes are as valid as all");
        let new_number = |class: u32| kept.partition_point(|&other| other < class as usize) as u32;
        Self { classes, of_item: self.of_item.iter().map(|class| class.map(new_number)).collect() }
    }

    /// Refuses labels from which nothing can be learnt.
    pub(crate) fn require_two_classes(&self) -> Result<()> {
        let only = match self.labelled_classes()[..] {
            [] => None,
            [only] => Some(self.classes()[only].clone()),
            _ => return Ok(()),
        };
        Err(LabelError::TooFewClasses { only }.into())
    }
}
