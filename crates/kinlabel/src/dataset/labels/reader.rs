//! Joins the labels of every source into one label, or none, for each item.

use super::entries::{self, Entry};
use super::file::FileReader;
use super::matching::Matcher;
use super::source::LabelSource;
use super::spelling;
use super::store::review_beside;
use crate::data::{ChosenBy, Labels};
use crate::error::LabelError;
use crate::{Error, Result, Run};

/// The labels of the items, and what else their rows say.
pub struct Annotations {
    pub labels: Labels,
    /// For each item, its cell in the further column that was asked for.
    pub extra: Vec<Option<String>>,
}

impl LabelSource {
    /// Reads the labels of the items that have these `ids` and `aliases`, with their cells in `extra_column`.
    ///
    /// # Errors
    /// A [`LabelError`] if the labels cannot be given to the items; another error if a file cannot be read, or an
    /// option would have no effect.
    pub(crate) fn read(
        &self,
        ids: &[String],
        aliases: &[(String, usize)],
        extra_column: Option<&str>,
        run: &Run,
    ) -> Result<Annotations> {
        let _task = run.task("labels", 0);
        self.check_options()?;
        let matcher = Matcher::new(ids, aliases);

        let mut entries = if self.from_folders { entries::from_folders(ids, aliases) } else { Vec::new() };
        let reader = FileReader { source: self, matcher: &matcher, items: ids.len(), extra_column };
        for path in &self.files {
            entries.extend(reader.read(path).map_err(|error| error.in_file(path))?);
        }
        self.notice_unused_reviews(run);
        notice_minus_ones(&entries, run);
        if !self.exact {
            match &self.classes {
                Some(classes) => spelling::use_declared(&mut entries, classes, run),
                None => spelling::use_commonest(&mut entries, run),
            }
        }

        // Labels in memory come after the spelling is settled, since they are taken exactly.
        if let Some(labels) = &self.by_position {
            let labels = labels.iter().map(|label| label.clone().unwrap_or_default()).collect();
            entries.extend(entries::by_position(labels, ids.len(), |_| None)?);
        }
        entries.extend(entries::by_id(self, &matcher, extra_column)?);

        let names = label_of_each_item(&entries, ids)?;
        let labels = match &self.classes {
            Some(classes) => Labels::of_classes(classes.clone(), &names)?,
            None => Labels::new(&names)?,
        };
        Ok(Annotations { labels, extra: extra_of_each_item(&entries, ids.len()) })
    }

    /// Refuses the options for tables if there is no table.
    fn check_options(&self) -> Result<()> {
        if !self.files.is_empty() {
            return Ok(());
        }
        let mut unused = Vec::new();
        if self.id_column.is_some() {
            unused.push("id-column");
        }
        if self.label_column.is_some() {
            unused.push("label-column");
        }
        if self.rows.is_some() && self.by_id.is_empty() {
            unused.push("label-rows");
        }
        if unused.is_empty() { Ok(()) } else { Err(Error::no_effect(&unused, "there is no labels file")) }
    }

    fn notice_unused_reviews(&self, run: &Run) {
        for path in &self.files {
            let review = review_beside(path);
            if review.exists() && !self.files.contains(&review) {
                run.notice(format!(
                    "the labels that `review` added to {} are in {}; pass that file to use them",
                    path.display(),
                    review.display()
                ));
            }
        }
    }
}

fn notice_minus_ones(entries: &[Entry], run: &Run) {
    let minus_ones = entries.iter().filter(|entry| entry.label == "-1").count();
    if 2 * minus_ones > entries.len() {
        run.notice("most labels are -1, which in a table is a class; leave the cell empty for an unlabelled item");
    }
}

/// Each item's label, on which all of its entries must agree.
fn label_of_each_item<'a>(entries: &'a [Entry], ids: &[String]) -> Result<Vec<Option<&'a str>>> {
    let mut first_entries: Vec<Option<&Entry>> = vec![None; ids.len()];
    for entry in entries {
        let first = *first_entries[entry.item].get_or_insert(entry);
        if first.label != entry.label {
            return Err(conflict(&ids[entry.item], [first, entry]).into());
        }
    }
    Ok(first_entries.into_iter().map(|entry| entry.map(|entry| entry.label.as_str())).collect())
}

fn conflict(id: &str, entries: [&Entry; 2]) -> LabelError {
    let labels = entries.map(|entry| entry.label.clone());
    let origins = entries.map(|entry| entry.origin.map(|origin| (origin.path.into(), origin.line)));
    LabelError::ConflictingLabels { id: id.into(), labels, origins: Box::new(origins) }
}

/// Each item's first extra cell. But an item of a random sample stays one when earlier predictions list it too.
fn extra_of_each_item(entries: &[Entry], items: usize) -> Vec<Option<String>> {
    let random: &str = ChosenBy::Random.into();
    let mut extra = vec![None; items];
    for entry in entries {
        if extra[entry.item].is_none() || entry.extra.as_deref() == Some(random) {
            extra[entry.item].clone_from(&entry.extra);
        }
    }
    extra
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::dataset::labels::LabelRows;
    use crate::dataset::names::CHOSEN_BY;

    const IDS: [&str; 4] = ["a", "b", "c", "d"];
    const LABELS: [&str; 4] = ["x", "y", "x", ""];

    /// Each item's label and how it was chosen.
    fn read(source: LabelSource) -> Result<String> {
        let found = source.read(&IDS.map(String::from), &[], Some(CHOSEN_BY), &Run::default())?;
        let describe = |item| {
            format!("{}:{}", found.labels.name(item).unwrap_or("-"), found.extra[item].as_deref().unwrap_or("-"))
        };
        Ok((0..IDS.len()).map(describe).join(" "))
    }

    fn in_memory(statuses: Option<&[&str]>, rows: Option<LabelRows>) -> Result<String> {
        let by_id = IDS.iter().zip(LABELS).map(|(id, label)| (id.to_string(), label.to_string())).collect();
        let statuses = statuses.map(|cells| cells.iter().map(ToString::to_string).collect());
        read(LabelSource { by_id, statuses, rows, ..LabelSource::default() })
    }

    fn in_a_file(statuses: &[&str], rows: Option<LabelRows>) -> Result<String> {
        let file = tempfile::Builder::new().suffix(".csv").tempfile().unwrap();
        let lines = (0..IDS.len()).map(|row| format!("{},{},{}\n", IDS[row], LABELS[row], statuses[row])).join("");
        std::fs::write(&file, format!("id,label,status\n{lines}")).unwrap();
        read(LabelSource { rows, ..LabelSource::file(file.path()) })
    }

    #[test]
    fn statuses_are_judged_alike_in_memory_and_in_a_file() {
        let guesses = ["given", " Given ", "predicted", "skipped"];
        let no_guesses = ["given", "checked", "", ""];
        let cases = [
            (guesses, None, None),
            (["given", "given", "given", "unsure"], None, None),
            (guesses, Some(LabelRows::Given), Some("x:review y:review -:- -:-")),
            (guesses, Some(LabelRows::All), Some("x:review y:review x:review -:-")),
            (no_guesses, None, Some("x:- y:- x:- -:-")),
            (no_guesses, Some(LabelRows::Given), Some("x:- y:- x:- -:-")),
        ];
        for (statuses, rows, expected) in cases {
            for result in [in_memory(Some(&statuses), rows), in_a_file(&statuses, rows)] {
                match expected {
                    Some(expected) => assert_eq!(result.unwrap(), expected),
                    None => {
                        assert!(matches!(result.unwrap_err().root(), Error::Labels(LabelError::PredictionsAsLabels)))
                    }
                }
            }
        }
    }

    #[test]
    fn rows_without_statuses_change_nothing_and_miscounted_statuses_are_refused() {
        assert_eq!(in_memory(None, Some(LabelRows::Given)).unwrap(), "x:- y:- x:- -:-");
        assert!(matches!(in_memory(Some(&["given"]), None), Err(Error::RowCount { rows: 1, items: 4, .. })));
    }
}
