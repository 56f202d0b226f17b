//! What can be wrong with labels.

use std::path::PathBuf;

use super::{Spelling, first_few};

/// Why labels cannot be given to the items, or cannot be learnt from.
///
/// Lines and columns count from 1. A list of `columns` has the number and the heading of each, or its first cell if the
/// table has no header. An `example` is the id of one of the items.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text explains its fields")]
pub enum LabelError {
    /// Fewer than two classes have labels. `only` is the one that has, if any.
    TooFewClasses { only: Option<String> },
    /// An item has this `label`, which is not among the declared `classes`.
    UndeclaredClass { label: String, classes: Vec<String> },
    /// The item with this `id` has two `labels`. Each has its file and line in `origins`, if it came from a file.
    ConflictingLabels { id: String, labels: [String; 2], origins: Box<[Option<(PathBuf, u64)>; 2]> },
    /// A status column marks some labels as guesses, and it was not said which rows count.
    PredictionsAsLabels,

    /// These `ids` of a file, each with its line, match no item.
    UnmatchedIds { ids: Vec<(String, u64)>, example: String },
    /// This `id`, which did not come from a file, matches no item.
    UnknownId { id: String, example: String },
    /// This `id` matches each of the `candidates`. It has a `line` if it came from a file.
    AmbiguousId { id: String, line: Option<u64>, candidates: Vec<String> },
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
            Self::UndeclaredClass { label, classes } => format!(
                "the label {label:?} is not one of the classes, which are {}; correct it, or add it to them",
                first_few(classes)
            ),
            Self::ConflictingLabels { id, labels: [first, second], origins } => format!(
                "{id:?} is labelled {first:?} by {} and {second:?} by {}; keep one of them",
                describe_origin(origins[0].as_ref()),
                describe_origin(origins[1].as_ref())
            ),
            Self::PredictionsAsLabels => format!(
                "this table holds predictions, and guesses must not pass for labels. Use {} for the rows whose status \
                 is `given` (set that on each row that you corrected), or {} for every row",
                spell.option_with("label-rows", "given"),
                spell.option_with("label-rows", "all")
            ),
            Self::UnmatchedIds { ids, example } => format!(
                "{} of its ids match no item: {}. The items have ids such as {example:?}; correct or remove those lines",
                ids.len(),
                first_few(ids.iter().map(|(id, line)| format!("{id:?} (line {line})")))
            ),
            Self::UnknownId { id, example } => {
                format!("the id {id:?} does not name one item; the items have ids such as {example:?}")
            }
            Self::AmbiguousId { id, line, candidates } => {
                let place = line.map_or(String::new(), |line| format!(" on line {line}"));
                format!("{id:?}{place} could be any of {}; give its whole id", first_few(candidates))
            }
            Self::WrongCount { labels, items } => format!(
                "there are {labels} labels without ids for {items} items, so row {} (counting from 0) has no partner; \
                 give one for each item, or a table of ids and labels",
                labels.min(items)
            ),
            Self::OneColumn => "there is only one column; give an id and a label on each line".into(),
            Self::UnclearColumn { content, columns } => format!(
                "cannot tell which column holds the {content}. The columns are {}; name them with {} and {}",
                describe_columns(columns),
                spell.option("id-column"),
                spell.option("label-column")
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

fn describe_origin(origin: Option<&(PathBuf, u64)>) -> String {
    match origin {
        Some((path, line)) => format!("line {line} of {}", path.display()),
        None => "its folder or the call".into(),
    }
}

fn describe_columns(columns: &[(usize, String)]) -> String {
    first_few(columns.iter().map(|(number, heading)| format!("{number} {heading:?}")))
}
