//! The labels of a review. The files are the only record: they are read again for every change and every update.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::assess::ChosenBy;
use crate::dataset::labels::columns::CHOSEN_BY;
use crate::dataset::labels::matching::Matcher;
use crate::dataset::labels::store::{Edit, LabelFile};
use crate::dataset::labels::{Annotations, LabelSource, review_beside, spelling_key};
use crate::error::{invalid, require};
use crate::pipeline::input::Listing;
use crate::{Result, Run};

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

pub struct Ledger {
    /// The first file is the one that is written.
    pub source: LabelSource,
    /// For each change, the edits that undo it, with the label that it gave.
    history: Vec<Vec<(Edit, String)>>,
}

impl Ledger {
    pub fn open(source: &LabelSource, listing: &Listing, run: &Run) -> Result<Self> {
        let first = source.files.first().ok_or_else(|| {
            invalid!("review needs a file to save labels in; give --labels, which may name a new .csv file")
        })?;
        let mut ledger = Self { source: source.clone(), history: Vec::new() };
        ledger.read(listing, &Run::default())?;
        if ledger.file(listing)?.is_none() {
            require!(first.exists(), "cannot start a labels file named {}; end its name with .csv", first.display());
            ledger.move_beside(first, listing, run)?;
        }
        super::super::check_outputs(&ledger.source.files[..1], &[])?;
        Ok(ledger)
    }

    /// Leaves `original` alone from here on, and copies to a file beside it the labels that are not there yet.
    fn move_beside(&mut self, original: &Path, listing: &Listing, run: &Run) -> Result<()> {
        let own = LabelSource { files: vec![original.into()], from_folders: false, ..self.source.clone() };
        let (own, beside) =
            (own.read(&listing.ids, &listing.aliases, Some(CHOSEN_BY), &Run::default())?, review_beside(original));
        if self.source.files.len() == 1 {
            (self.source.id_column, self.source.label_column) = (None, None);
        }
        self.source.files[0] = beside.clone();
        let file = self.writable(listing)?;
        let copy = |(item, _)| Edit {
            item,
            label: own.labels.name(item).unwrap_or_default().into(),
            chosen_by: own.extra[item].clone().unwrap_or_default(),
            removes_row: false,
        };
        let missing = own.labels.labelled().filter(|&(item, _)| !file.lists(item)).map(copy).collect_vec();
        file.save(&missing, &listing.ids)?;
        run.notice(format!(
            "{} cannot be rewritten faithfully, so it is left alone; all its labels and the new ones are in {}",
            original.display(),
            beside.display()
        ));
        let now = self.read(listing, run)?.labels;
        let differing = own.labels.labelled().filter(|&(item, _)| now.name(item) != own.labels.name(item)).count();
        if differing > 0 {
            run.notice(format!("{differing} labels differ between the two files; those in {} count", beside.display()));
        }
        Ok(())
    }

    pub fn path(&self) -> &PathBuf {
        &self.source.files[0]
    }

    fn file(&self, listing: &Listing) -> Result<Option<LabelFile<'_>>> {
        let columns = [self.source.id_column.as_deref(), self.source.label_column.as_deref()];
        LabelFile::open(self.path(), &Matcher::new(&listing.ids, &listing.aliases), columns)
    }

    fn writable(&self, listing: &Listing) -> Result<LabelFile<'_>> {
        self.file(listing)?.ok_or_else(|| {
            invalid!("{} can no longer be rewritten faithfully; save it as UTF-8 CSV", self.path().display())
        })
    }

    /// The sources without their first `skipped` files.
    fn read_from(&self, skipped: usize, listing: &Listing, run: &Run) -> Result<Annotations> {
        let source = match &self.source.files[skipped..] {
            [] => LabelSource {
                files: Vec::new(),
                id_column: None,
                label_column: None,
                rows: None,
                ..self.source.clone()
            },
            files => LabelSource { files: files.into(), ..self.source.clone() },
        };
        source.read(&listing.ids, &listing.aliases, Some(CHOSEN_BY), run)
    }

    pub fn read(&self, listing: &Listing, run: &Run) -> Result<Annotations> {
        self.read_from(usize::from(!self.path().exists()), listing, run)
    }

    /// Saves each edit if its item still has the label beside it, and returns those that undo them.
    fn save(
        &self,
        edits: impl Fn(&LabelFile) -> Vec<(Edit, String)>,
        listing: &Listing,
        run: &Run,
    ) -> Result<Vec<(Edit, String)>> {
        let (file, now, others) =
            (self.writable(listing)?, self.read(listing, run)?, self.read_from(1, listing, run)?.labels);
        let edits = edits(&file);
        let alike = |a: &str, b: &str| if self.source.exact { a == b } else { spelling_key(a) == spelling_key(b) };
        for (Edit { item, label, .. }, was) in &edits {
            let (id, found) = (&listing.ids[*item], now.labels.name(*item).unwrap_or_default());
            require!(
                alike(found, was),
                "the label of {id} was changed to {found:?} outside this page, so nothing was saved; look at it again"
            );
            let fixed = others.name(*item).filter(|fixed| !alike(fixed, label));
            require!(
                fixed.is_none(),
                "{id} is labelled by its folder or by another file than {}; change it there",
                self.path().display()
            );
        }
        let edits = edits.into_iter().map(|(edit, _)| edit).collect_vec();
        let after = |edit: Edit| others.name(edit.item).map_or(edit.label, String::from);
        Ok(file.save(&edits, &listing.ids)?.into_iter().zip(edits.into_iter().map(after)).collect())
    }

    pub fn answer(&mut self, answers: &[Answer], listing: &Listing, run: &Run) -> Result<()> {
        for Answer { item, label, .. } in answers {
            require!(*item < listing.ids.len(), "there is no item {item}");
            require!(
                !label.contains(char::is_control),
                "the class name {label:?} holds a control character; type it on one line"
            );
        }
        let edit = |file: &LabelFile, answer: &Answer| {
            // A label keeps its origin, so that an audit sample stays whole.
            let usual = if answer.was.is_empty() { answer.chosen_by.into() } else { "" };
            let chosen_by = file.chosen_by(answer.item).unwrap_or(usual).to_string();
            (
                Edit { item: answer.item, label: answer.label.trim().into(), chosen_by, removes_row: false },
                answer.was.clone(),
            )
        };
        let undo = self.save(
            |file| answers.iter().unique_by(|answer| answer.item).map(|answer| edit(file, answer)).collect(),
            listing,
            run,
        )?;
        self.history.push(undo);
        Ok(())
    }

    /// Takes back the latest change, and returns each of its items with the label that it has again.
    pub fn undo(&mut self, listing: &Listing, run: &Run) -> Result<Vec<(usize, String)>> {
        // It stays the latest until it is undone, so that a second try cannot undo another.
        let edits = self.history.last().ok_or_else(|| invalid!("there is nothing to undo"))?.clone();
        self.save(|_| edits.clone(), listing, run)?;
        self.history.pop();
        Ok(edits.into_iter().map(|(edit, _)| (edit.item, edit.label)).collect())
    }
}
