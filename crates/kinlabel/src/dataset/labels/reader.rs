//! Joins the labels of every source into one label, or none, for each item.

use foldhash::HashMap;

use super::entries::Batch;
use super::file::FileReader;
use super::matching::Matcher;
use super::source::LabelSource;
use super::store::review_beside;
use super::{folders, memory, mismatches, spelling, unlabelled};
use crate::data::{ChosenBy, Items, Labels};
use crate::dataset::class_list;
use crate::error::LabelError;
use crate::{Error, Result, Run, Understood};

/// The labels of the items, and what else their rows say.
pub struct Annotations {
    pub labels: Labels,
    /// For each item, its cell in the further column that was asked for.
    pub extra: Vec<Option<String>>,
}

impl LabelSource {
    /// Reads the labels of the items, with their cells in `extra_column`, and says how it read each source.
    ///
    /// # Errors
    /// A [`LabelError`] if the labels cannot be given to the items; another error if a file cannot be read, or an
    /// option would have no effect.
    pub(crate) fn read(&self, items: &Items, extra_column: Option<&str>, run: &Run) -> Result<Annotations> {
        if let Some(path) = &self.classes_file {
            let classes = Some(class_list::read(path, run)?);
            return Self { classes, classes_file: None, ..self.clone() }.read(items, extra_column, run);
        }
        let _task = run.task("labels", 0);
        self.check_options()?;
        let mut batches = self.read_batches(items, extra_column, run)?;
        let mismatches = mismatches::take(&mut batches, &items.ids, self);
        for batch in &batches {
            run.understood(with_counts(batch, items.len()));
        }
        if !mismatches.is_empty() {
            return Err(LabelError::Mismatches(mismatches.into()).into());
        }

        let mut names = vec![None; items.len()];
        let mut extra = vec![None; items.len()];
        let random: &str = ChosenBy::Random.into();
        for entry in batches.iter().flat_map(|batch| &batch.entries) {
            names[entry.item] = Some(&*entry.label);
            // An item of a random sample stays one when earlier predictions list it too.
            if let Some(cell) = &entry.extra
                && (extra[entry.item].is_none() || cell == random)
            {
                extra[entry.item] = Some(cell.clone());
            }
        }
        let labels = match &self.classes {
            Some(classes) => Labels::of_classes(classes.clone(), &names)?,
            None => Labels::new(&names)?,
        };
        Ok(Annotations { labels, extra })
    }

    fn read_batches(&self, items: &Items, extra_column: Option<&str>, run: &Run) -> Result<Vec<Batch>> {
        let matcher = Matcher::of(items);
        let reader = FileReader { source: self, items, matcher: &matcher, extra_column, run };
        let mut batches = Vec::new();
        if self.from_folders {
            let is_only_source = self.files.is_empty() && !self.is_in_memory();
            batches.push(folders::read(items, self.folder_level, is_only_source, run)?);
        }
        for path in &self.files {
            batches.extend(reader.read(path).map_err(|error| error.in_file(path))?);
        }
        self.notice_unused_reviews(run);
        if !self.exact {
            unlabelled::remove(&mut batches, self.classes.as_ref(), run);
            spelling::settle(&mut batches, self.classes.as_ref(), run);
        }
        // Labels in memory come after the spelling is settled, since they are taken to the letter.
        batches.extend(memory::read(&reader)?);
        Ok(batches)
    }

    /// Refuses the options for a source that is not there.
    fn check_options(&self) -> Result<()> {
        if self.folder_level.is_some() && !self.from_folders {
            return Err(Error::no_effect(&["folder-level"], "the labels do not come from folders"));
        }
        if !self.files.is_empty() || !self.table.is_empty() {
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

/// How a batch was read, with the number of items that it gives to each class.
fn with_counts(batch: &Batch, items: usize) -> Understood {
    let mut is_counted = vec![false; items];
    let mut counts: HashMap<&str, usize> = HashMap::default();
    for entry in &batch.entries {
        if !std::mem::replace(&mut is_counted[entry.item], true) {
            *counts.entry(&entry.label).or_default() += 1;
        }
    }
    let items = counts.values().sum();
    let classes = counts.into_iter().map(|(class, count)| (class.into(), count)).collect();
    Understood { items, classes, ..batch.understood.clone() }
}
