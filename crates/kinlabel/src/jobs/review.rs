//! A session of looking and labelling: all that the review page needs, without the server.

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use itertools::Itertools;
use kinlabel_kernels::rows;
use serde::Serialize;

use super::destination::Destination;
use super::job::Job;
use super::labelling::{self, Labelling};
use super::learning::{self, RowLabels};
use super::suggest;
use super::summary::Summary;
use crate::config::{Command, Settings, Switch};
use crate::data::{ChosenBy, Features, Items, Labels, Predictions, Sites};
use crate::dataset::labels::LabelSource;
use crate::dataset::{Given, Input};
use crate::pipeline::Workspace;
use crate::report::{self, Highlights, Page, thumbnail};
use crate::review::{Answer, Ledger};
use crate::{Result, Run};

/// Suggestions in one batch.
const QUEUE: usize = 24;
/// Labelled neighbours shown for an item.
const NEIGHBORS: usize = 6;
/// Above this many items, the labels are cross-validated on export alone, so that updates stay quick.
const TESTED_UP_TO: usize = 6000;
/// The longer side of a picture in a grid, and of one on its own, in pixels.
const SMALL_SIDE: u32 = 256;
const LARGE_SIDE: u32 = 1024;

/// An open review. Its methods may be called from many threads: labels are saved while an update runs.
pub struct Review {
    job: Job,
    input: Input<'static>,
    out: Destination,
    settings: Settings,
    workspace: Workspace<'static>,
    map: Features<'static>,
    convolved: Features<'static>,
    ledger: Mutex<Ledger>,
    /// The labelled items at the latest update.
    labelled: Mutex<Vec<usize>>,
    /// The items that some queue drew at random.
    drawn: Mutex<HashSet<usize>>,
    sites: Option<Sites>,
}

/// What the page gets with each update.
#[derive(Serialize)]
struct State<'a> {
    page: Page<'a>,
    summary: Summary,
    queue: Vec<usize>,
    has_images: bool,
    file: String,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Job {
    /// Runs every stage that needs no labels, and opens a review. New labels go to the first of the `labels` files,
    /// which need not exist yet, and an export goes to `out`.
    ///
    /// # Errors
    /// If no labels file is named or it cannot be written, and otherwise as for [`Self::classify`]. It needs no labels.
    pub fn review(&self, input: Input<'static>, labels: &LabelSource, out: Destination) -> Result<Review> {
        self.perform(|run| {
            let (listing, mut settings) = self.begin(Command::Review, &input, run)?;
            let ledger = Ledger::open(labels, &listing.items, run)?;
            let given = Given::new(ledger.read(&listing.items, &Run::default())?, &ledger.source)?;
            let sites = given.with_sites(&input, &ledger.source, &listing.items, run)?.sites;
            out.check(&[], &listing.items, &[input.files(), ledger.source.files_read()].concat())?;
            if listing.items.len() > TESTED_UP_TO {
                settings.estimate = Switch::Off;
            }
            let workspace = Workspace::open(listing, &input, &settings, &self.cache, run)?;
            let chain = workspace.chain(&settings, run);
            let map = chain.map_layout().get()?;
            let convolved = chain.convolved(chain.point_graph()).get()?;
            Ok(Review {
                job: self.clone(),
                input,
                out,
                settings,
                workspace,
                map,
                convolved,
                ledger: Mutex::new(ledger),
                labelled: Mutex::default(),
                drawn: Mutex::default(),
                sites,
            })
        })
    }
}

impl Review {
    /// The page, which asks for everything else by relative addresses.
    pub fn page() -> String {
        report::review_page()
    }

    /// Saves the answers, all or none. They are on disk when this returns.
    ///
    /// # Errors
    /// If the label of one of their items was changed elsewhere meanwhile, or the file cannot be written.
    pub fn answer(&self, answers: &[Answer]) -> Result<()> {
        // The page does not know which items of its queue are random, so that they get no special care.
        let with_origin = |answer: &Answer| {
            let is_random = answer.chosen_by == ChosenBy::Suggest && locked(&self.drawn).contains(&answer.item);
            Answer { chosen_by: if is_random { ChosenBy::Random } else { answer.chosen_by }, ..answer.clone() }
        };
        let answers = answers.iter().map(with_origin).collect_vec();
        locked(&self.ledger).answer(&answers, self.items(), &Run::default())
    }

    /// Takes back the latest answers, and returns each of their items with the label that it has again.
    ///
    /// # Errors
    /// If there are none, and otherwise as for [`Self::answer`].
    pub fn undo(&self) -> Result<Vec<(usize, String)>> {
        locked(&self.ledger).undo(self.items(), &Run::default())
    }

    /// Predicts from the labels as they now stand on disk, and returns all that the page shows, as JSON.
    ///
    /// # Errors
    /// If the labels can no longer be read.
    pub fn update(&self) -> Result<String> {
        self.job.perform(|run| {
            let run = &run.part();
            let ledger = locked(&self.ledger);
            let mut given = Given::new(ledger.read(self.items(), run)?, &ledger.source)?;
            given.sites.clone_from(&self.sites);
            let file = ledger.path().display().to_string();
            drop(ledger);

            let rows = RowLabels::new(&self.workspace.collection, &given, run);
            let labels = &rows.of_items;
            *locked(&self.labelled) = labels.labelled().map(|(item, _)| item).collect();
            let (predictions, summary, highlights) = self.predict(&given, labels, run)?;
            let state = State {
                queue: self.queue(&rows, &predictions, run)?,
                page: Page::new(&self.map, &predictions, &highlights, usize::MAX),
                summary,
                has_images: self.items().have_sources(),
                file,
            };
            Ok(serde_json::to_string(&state).expect("plain data"))
        })
    }

    /// The labelled items that bear most on an item's prediction, each with its cosine to it.
    pub fn neighbors(&self, item: usize) -> Vec<(usize, f32)> {
        let Some(own) = self.point(item) else { return Vec::new() };
        let labelled = locked(&self.labelled);
        let others = labelled.iter().filter(|&&other| other != item);
        let cosines = others.filter_map(|&other| Some((other, rows::dot(own, self.point(other)?))));
        cosines.k_largest_by(NEIGHBORS, |a, b| a.1.total_cmp(&b.1)).collect()
    }

    /// An item's picture as a JPEG, at most 1024 pixels a side if `large` and else 256.
    pub fn image(&self, item: usize, large: bool) -> Option<Vec<u8>> {
        let side = if large { LARGE_SIDE } else { SMALL_SIDE };
        thumbnail::of(self.items().image(item)?, side, &self.job.cache, &self.job.run)
    }

    /// Runs `classify` on the labels as they stand, and says what it found and where that is.
    ///
    /// # Errors
    /// As for [`Job::classify`].
    pub fn export(&self) -> Result<String> {
        let source = locked(&self.ledger).source.clone();
        let summary = self.job.classify(&self.input, &source, Some(&self.out))?.summary;
        Ok(format!("{summary}Results are in {}\n", self.out.folder.display()))
    }

    fn items(&self) -> &Items {
        &self.workspace.collection.items
    }

    /// Nothing for a skipped item, or a number that is no item.
    fn point(&self, item: usize) -> Option<&[f32]> {
        let row = self.workspace.collection.row_of.get(item).copied().flatten()?;
        Some(self.convolved.row(row as usize))
    }

    fn predict(&self, given: &Given, labels: &Labels, run: &Run) -> Result<(Predictions, Summary, Highlights)> {
        let reads_names = self.workspace.chain(&self.settings, run).reads_names();
        if learning::require_learnable(labels, &self.settings, || Ok(reads_names)).is_err() {
            let predictions = Predictions::given_only(&self.workspace.collection, labels);
            let mut summary = Summary::new(&predictions, self.items().passed_over);
            summary.no_estimate = Some("label items of two classes first".into());
            return Ok((predictions, summary, Highlights::default()));
        }
        let Labelling { predictions, mut summary, highlights, .. } =
            labelling::label_items(&self.workspace, given, &self.settings, run)?;
        if self.settings.estimate == Switch::Off {
            summary.no_estimate = Some("Export makes one, and lists the labels that look wrong".into());
        }
        Ok((predictions, summary, highlights))
    }

    /// The items to label next.
    fn queue(&self, rows: &RowLabels, predictions: &Predictions, run: &Run) -> Result<Vec<usize>> {
        let collection = &self.workspace.collection;
        // Every note is a doubt, except one that only says how the file was read.
        let confidence = |row: usize| {
            let item = collection.item_of[row];
            let prediction = &predictions.items[item];
            let is_doubted = !prediction.note.is_empty() && collection.notes.get(&item) != Some(&prediction.note);
            if is_doubted { 0.0 } else { prediction.confidence }
        };
        let chain = self.workspace.chain(&self.settings, run);
        let choices = suggest::to_teach(chain, rows, confidence, QUEUE)?;
        let random = choices.iter().filter(|&&(_, chosen_by)| chosen_by == ChosenBy::Random);
        locked(&self.drawn).extend(random.map(|&(row, _)| collection.item_of[row]));
        Ok(choices.into_iter().map(|(row, _)| collection.item_of[row]).collect())
    }
}
