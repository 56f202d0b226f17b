//! What can be wrong with labels.

use std::path::PathBuf;

use super::mismatches::Mismatches;
use super::{Spelling, first_few};

/// The columns that a message lists. The user has to pick one, so a few are not enough.
const MOST_COLUMNS: usize = 40;

/// Why labels cannot be given to the items, or cannot be learnt from.
///
/// Columns count from 1. A list of `columns` has the number and the heading of each, or its first cell if the
/// table has no header.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text explains its fields")]
pub enum LabelError {
    /// Fewer than two classes have labels. `only` is the one that has, if any.
    TooFewClasses { only: Option<String> },
    /// There are classes but no labels, and no backbone reads the names of the classes.
    NamesUnread,
    /// An item has this `label`, which is not among the declared `classes`.
    UndeclaredClass { label: String, classes: Vec<String> },
    /// Some ids are not one item's, or some items have several labels.
    Mismatches(Box<Mismatches>),
    /// A status column marks some labels as guesses, and it was not said which rows count.
    PredictionsAsLabels,
    /// Labels without ids go to the items in order, but there are not as many `labels` as `items`.
    WrongCount { labels: usize, items: usize },

    /// The table has only one column, and that is not a label for each item.
    OneColumn,
    /// It is not evident which of the `columns` holds the `content`, which is `"ids"` or `"labels"`.
    UnclearColumn { content: &'static str, columns: Vec<(usize, String)> },
    /// The column that was chosen by this `name` or number is not among the `columns`.
    MissingColumn { name: String, columns: Vec<(usize, String)> },
    /// This `column` was chosen for both the ids and the labels.
    SameColumn { column: usize },
    /// The `error` is in this `sheet`, one of several.
    InSheet { sheet: String, error: Box<LabelError> },

    /// Another program changed the file at `path` while labels were being saved to it. Nothing was saved.
    FileChanged { path: PathBuf },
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
            Self::NamesUnread => format!(
                "no item has a label, and no backbone of these features reads the class names; give {}, or embed the \
                 images with {}",
                spell.option("labels"),
                spell.option_with("backbone", "siglip2-base")
            ),
            Self::UndeclaredClass { label, classes } => format!(
                "the label {label:?} is not one of the classes, which are {}; correct it, or add it to them",
                first_few(classes)
            ),
            Self::Mismatches(mismatches) => mismatches.message(spell),
            Self::PredictionsAsLabels => format!(
                "this table holds predictions, and guesses must not pass for labels. Use {} for the rows whose status \
                 is `given` (set that on each row that you corrected), or {} for every row",
                spell.option_with("label-rows", "given"),
                spell.option_with("label-rows", "all")
            ),
            Self::WrongCount { labels, items } => format!(
                "there are {labels} labels without ids for {items} items, so row {} (counting from 0) has no partner; \
                 give one for each item, or a table of ids and labels",
                labels.min(items)
            ),
            Self::OneColumn => "there is only one column; give an id and a label on each line".into(),
            Self::UnclearColumn { content, columns } => format!(
                "cannot tell which column holds the {content}. It could be {}; name it with {}",
                describe_columns(columns),
                spell.option(if *content == "ids" { "id-column" } else { "label-column" }),
            ),
            Self::InSheet { sheet, error } => format!(
                "in the sheet {sheet:?}, {}. A sheet without a column of that name is then passed over",
                error.message(spell)
            ),
            Self::MissingColumn { name, columns } => {
                format!("there is no column {name:?}. The columns are {}", describe_columns(columns))
            }
            Self::SameColumn { column } => {
                format!("column {column} is chosen for both the ids and the labels; choose two columns")
            }
            Self::FileChanged { path } => {
                format!("{} was changed by another program just now; try again", path.display())
            }
        }
    }
}

fn describe_columns(columns: &[(usize, String)]) -> String {
    let shown =
        columns.iter().take(MOST_COLUMNS).map(|(number, heading)| format!("{number} {:?}", first_few([heading])));
    let more = if columns.len() > MOST_COLUMNS { " and more" } else { "" };
    format!("{}{more}", shown.collect::<Vec<_>>().join(", "))
}
