//! The labels of a review. The files are the only record: they are read again for every change and every update.

use std::path::Path;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::data::{ChosenBy, Items};
use crate::dataset::labels::columns::Context;
use crate::dataset::labels::matching::Matcher;
use crate::dataset::labels::store::{Edit, LabelFile};
use crate::dataset::labels::{Annotations, LabelSource, means_no_label, review_beside, spelling_key};
use crate::dataset::names::CHOSEN_BY;
use crate::error::{invalid, require};
use crate::formats::output;
use crate::{Error, LabelError, Remedy, Result, Run};

/// A person's word on one item.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    /// The item's number, in the order of the input.
    pub item: usize,
    /// Its class; empty to take its label away.
    pub label: String,
    /// The label that the person saw it have, or empty. If the files now say otherwise, nothing is saved.
    pub was: String,
    /// How it came to be looked at.
    pub chosen_by: ChosenBy,
}

/// An edit that may be saved only while its item still has the `expected` label.
#[derive(Clone)]
struct Change {
    edit: Edit,
    expected: String,
}

/// Where the labels of a review are, and how to take back each answer.
pub struct Ledger {
    /// The first file is the one that is written.
    pub source: LabelSource,
    /// The classes when the review began.
    first_classes: Vec<String>,
    /// For each save, the changes that undo it.
    history: Vec<Vec<Change>>,
}

impl Ledger {
    pub fn open(source: &LabelSource, items: &Items, run: &Run) -> Result<Self> {
        let Some(first) = source.files.first() else {
            let problem = "review needs a file to save labels in, which may be a new .csv file";
            return Err(Error::usage(problem, Remedy::Give(&["labels"])));
        };
        let mut ledger = Self { source: source.clone(), first_classes: Vec::new(), history: Vec::new() };
        // A fault in the labels shows now.
        ledger.first_classes = ledger.read(items, run)?.labels.classes().into();
        if ledger.file(items)?.is_none() {
            require!(first.exists(), "cannot start a labels file named {}; end its name with .csv", first.display());
            ledger.move_beside(first, items, run)?;
        }
        output::check(&ledger.source.files[..1], &[])?;
        Ok(ledger)
    }

    /// The file that is written.
    pub fn path(&self) -> &Path {
        &self.source.files[0]
    }

    /// The labels as they now stand on disk.
    pub fn read(&self, items: &Items, run: &Run) -> Result<Annotations> {
        if self.path().exists() { read(&self.source, items, run) } else { self.read_other_sources(items, run) }
    }

    /// Saves the answers, all or none.
    pub fn answer(&mut self, answers: &[Answer], items: &Items, run: &Run) -> Result<()> {
        for Answer { item, label, .. } in answers {
            require!(*item < items.len(), "there is no item {item}");
            require!(
                !label.contains(char::is_control),
                "the class name {label:?} holds a control character; type it on one line"
            );
            require!(!self.is_no_label(label.trim()), "{label:?} would be read as no label; choose another class name");
        }
        if self.source.declares_classes() {
            // A label outside the list would leave a file that cannot be read with it.
            let classes = self.read(items, run)?.labels.classes().to_vec();
            let is_declared =
                |label: &&str| label.is_empty() || classes.iter().any(|class| self.are_one_class(class, label));
            if let Some(label) = answers.iter().map(|answer| answer.label.trim()).find(|label| !is_declared(label)) {
                return Err(LabelError::UndeclaredClass { label: label.into(), classes }.into());
            }
        }
        let file = self.writable_file(items)?;
        let changes = answers.iter().unique_by(|answer| answer.item).map(|answer| change_for(answer, &file)).collect();
        let undo = self.save(file, changes, items, run)?;
        self.history.push(undo);
        Ok(())
    }

    /// Takes back the latest answers, and returns each of their items with the label that it has again.
    pub fn undo(&mut self, items: &Items, run: &Run) -> Result<Vec<(usize, String)>> {
        // They stay the latest until they are undone, so that a second try cannot undo others.
        let changes = self.history.last().ok_or_else(|| invalid!("there is nothing to undo"))?.clone();
        self.save(self.writable_file(items)?, changes.clone(), items, run)?;
        self.history.pop();
        let label_again = |edit: Edit| if self.is_no_label(&edit.label) { String::new() } else { edit.label };
        Ok(changes.into_iter().map(|change| (change.edit.item, label_again(change.edit))).collect())
    }

    /// Leaves `original` alone from here on, and copies to a file beside it the labels that are not there yet.
    fn move_beside(&mut self, original: &Path, items: &Items, run: &Run) -> Result<()> {
        let only_original = LabelSource {
            files: vec![original.into()],
            from_folders: false,
            folder_level: None,
            ..self.source.clone()
        };
        let own = read(&only_original, items, &Run::default())?;
        let beside = review_beside(original);
        self.source.files[0] = beside.clone();
        // The new file has the usual columns.
        if self.source.files.len() == 1 {
            self.source.id_column = None;
            self.source.label_column = None;
        }

        let file = self.writable_file(items)?;
        let labelled = own.labels.labelled().map(|(item, _)| item);
        let copy = |item: usize| Edit {
            item,
            label: own.labels.name(item).unwrap_or_default().into(),
            chosen_by: own.extra[item].clone().unwrap_or_default(),
            removes_row: false,
        };
        let missing = labelled.clone().filter(|&item| !file.lists(item)).map(copy).collect_vec();
        file.save(&missing, &items.ids)?;
        run.notice(format!(
            "{} cannot be rewritten faithfully, so it is left alone; all its labels and the new ones are in {}",
            original.display(),
            beside.display()
        ));

        let now = self.read(items, run)?.labels;
        let differing = labelled.filter(|&item| now.name(item) != own.labels.name(item)).count();
        if differing > 0 {
            run.notice(format!("{differing} labels differ between the two files; those in {} count", beside.display()));
        }
        Ok(())
    }

    /// Nothing, if the file cannot be rewritten faithfully.
    fn file(&self, items: &Items) -> Result<Option<LabelFile<'_>>> {
        LabelFile::open(self.path(), &Context::new(&self.source, &Matcher::of(items), &items.columns))
    }

    fn writable_file(&self, items: &Items) -> Result<LabelFile<'_>> {
        let changed =
            || invalid!("{} can no longer be rewritten faithfully; save it as UTF-8 CSV", self.path().display());
        self.file(items)?.ok_or_else(changed)
    }

    /// The labels from everywhere but the file that is written.
    fn read_other_sources(&self, items: &Items, run: &Run) -> Result<Annotations> {
        let mut others = self.source.clone();
        others.files.remove(0);
        if others.files.is_empty() {
            // These options would now be refused as having no effect.
            others.id_column = None;
            others.label_column = None;
            if others.by_id.is_empty() {
                others.rows = None;
            }
        }
        read(&others, items, run)
    }

    /// Saves the changes, and returns those that undo them.
    fn save(&self, file: LabelFile, changes: Vec<Change>, items: &Items, run: &Run) -> Result<Vec<Change>> {
        let now = self.read(items, run)?.labels;
        let elsewhere = self.read_other_sources(items, run)?.labels;
        for Change { edit, expected } in &changes {
            let id = &items.ids[edit.item];
            let found = now.name(edit.item).unwrap_or_default();
            require!(
                self.are_one_class(found, expected),
                "the label of {id} was changed to {found:?} outside this page, so nothing was saved; look at it again"
            );
            require!(
                elsewhere.name(edit.item).is_none_or(|fixed| self.are_one_class(fixed, &edit.label)),
                "{id} is labelled by its folder or by another file than {}; change it there",
                self.path().display()
            );
        }
        let edits = changes.into_iter().map(|change| change.edit).collect_vec();
        let undoing = file.save(&edits, &items.ids)?;
        let labels_after = edits.into_iter().map(|edit| elsewhere.name(edit.item).map_or(edit.label, String::from));
        Ok(undoing.into_iter().zip(labels_after).map(|(edit, expected)| Change { edit, expected }).collect())
    }

    /// Whether a label is a mark such as `NA`, and not a class that happens to be named so.
    fn is_no_label(&self, label: &str) -> bool {
        !self.source.exact && means_no_label(label) && !self.first_classes.iter().any(|class| class == label)
    }

    fn are_one_class(&self, a: &str, b: &str) -> bool {
        if self.source.exact { a == b } else { spelling_key(a) == spelling_key(b) }
    }
}

fn read(source: &LabelSource, items: &Items, run: &Run) -> Result<Annotations> {
    source.read(items, Some(CHOSEN_BY), run)
}

fn change_for(answer: &Answer, file: &LabelFile) -> Change {
    // A label keeps its origin, so that a random sample stays whole.
    let new_origin = if answer.was.is_empty() { answer.chosen_by.into() } else { "" };
    let chosen_by = file.chosen_by(answer.item).unwrap_or(new_origin).to_string();
    let edit = Edit { item: answer.item, label: answer.label.trim().into(), chosen_by, removes_row: false };
    Change { edit, expected: answer.was.clone() }
}
