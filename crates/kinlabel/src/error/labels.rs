//! What can be wrong with labels.

use super::{Spelling, first_few};

/// Why labels cannot be given to the items, or cannot be learnt from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text explains its fields")]
pub enum LabelError {
    /// Fewer than two classes have labels. `only` is the one that has, if any.
    TooFewClasses { only: Option<String> },
    /// An item has this `label`, which is not among the declared `classes`.
    UndeclaredClass { label: String, classes: Vec<String> },
}

impl LabelError {
    pub(super) fn message(&self, spell: &dyn Spelling) -> String {
        match self {
            Self::TooFewClasses { only } => {
                let found = match only {
                    None => "no item has a label".into(),
                    Some(only) => format!("every label is {only:?}"),
                };
                format!(
                    "{found}; label at least one item in each of two classes. {} picks items to label, and {} shows them",
                    spell.command("suggest"),
                    spell.command("review")
                )
            }
            Self::UndeclaredClass { label, classes } => format!(
                "the label {label:?} is not one of the classes, which are {}; correct it, or add it to them",
                first_few(classes)
            ),
        }
    }
}
