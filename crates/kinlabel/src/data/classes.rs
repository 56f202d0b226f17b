//! The classes of a job. They are declared apart from the labels, so a class need not have any.

use std::sync::Arc;

use itertools::Itertools;
use serde::Serialize;

use super::limits;
use crate::Result;
use crate::error::{check_limit, invalid, require};

/// Distinct class names, in the order in which they are numbered. Cloning is cheap: the names are shared.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Classes {
    names: Arc<[String]>,
    /// One for each name, or none at all.
    descriptions: Arc<[String]>,
}

impl Classes {
    /// Declares classes in the given order.
    ///
    /// # Errors
    /// If a name is empty or occurs twice, or there are more than [`limits::CLASSES`].
    pub fn new<S: Into<String>>(names: impl IntoIterator<Item = S>) -> Result<Self> {
        let names: Arc<[String]> = names.into_iter().map(Into::into).collect();
        let advice = "check that the label column holds classes, not ids";
        check_limit("classes", names.len(), limits::CLASSES, advice)?;
        require!(names.iter().all(|name| !name.is_empty()), "a class has no name; give it one");
        if let Some(name) = names.iter().duplicates().next() {
            return Err(invalid!("the class {name:?} is declared twice; remove one"));
        }
        Ok(Self { names, descriptions: Arc::default() })
    }

    /// Declares classes, each with a few words on what its pictures show. An empty description is none.
    ///
    /// # Errors
    /// As [`Self::new`].
    pub fn described<S: Into<String>>(classes: impl IntoIterator<Item = (S, S)>) -> Result<Self> {
        let (names, descriptions): (Vec<S>, Vec<S>) = classes.into_iter().unzip();
        Ok(Self { descriptions: descriptions.into_iter().map(Into::into).collect(), ..Self::new(names)? })
    }

    /// A class's description, if it has one.
    pub fn description(&self, class: usize) -> Option<&str> {
        self.descriptions.get(class).map(|text| text.trim()).filter(|text| !text.is_empty())
    }

    /// The names.
    pub fn names(&self) -> &[String] {
        &self.names
    }
}
