//! A session of looking and labelling: all that the review page needs, without the server.

mod ledger;

use std::sync::{Mutex, MutexGuard, PoisonError};

use itertools::Itertools;
use serde::Serialize;

pub use self::ledger::Answer;
use self::ledger::Ledger;
use super::outcome::{self, Outcome};
use super::{Destination, Job, Summary, suggest};
use crate::data::{Features, Labels, Prediction, Predictions, Status};
use crate::dataset::labels::LabelSource;
use crate::pipeline::collection::Collection;
use crate::pipeline::input::Listing;
use crate::pipeline::{Command, Input, Settings, Switch};
use crate::report::{self, Highlights, Page, thumbnail};
use crate::{Result, Run};
use kinlabel_kernels::rows;

/// Suggestions in one batch.
const QUEUE: usize = 24;
/// Labelled neighbours shown for an item.
const NEIGHBORS: usize = 6;
/// Above this many items, the labels are cross-validated on export alone, so that updates stay quick.
const TESTED_UP_TO: usize = 6000;

/// An open review. Its methods may be called from many threads: labels are saved while an update runs.
pub struct Review {
    job: Job,
    input: Input<'static>,
    out: Destination,
    settings: Settings,
    collection: Collection<'static>,
    layout: Features<'static>,
    convolved: Features<'static>,
    ledger: Mutex<Ledger>,
    /// The labelled items at the latest update.
    labelled: Mutex<Vec<usize>>,
}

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
    pub fn review(&self, input: Input<'static>, labels: &LabelSource, out: Destination) -> Result<Review> {
        self.perform(|run| {
            let listing = Listing::open(&input, run)?;
            let mut settings = self.choices.resolve(&listing.start(Command::Review, &input))?;
            let ledger = Ledger::open(labels, &listing, run)?;
            out.check(&[], &listing, &[input.files(), ledger.source.files.clone()].concat())?;
            if listing.ids.len() > TESTED_UP_TO {
                settings.estimate = Switch::Off;
            }
            let collection = Collection::load(listing, &input, &settings, &self.cache, run)?;
            let stages = collection.store.stages(&settings, run);
            let (layout, convolved) =
                (stages.layout(2).get()?, stages.convolved(stages.smoothing(settings.refinement.neighbors)).get()?);
            Ok(Review {
                job: self.clone(),
                input,
                out,
                settings,
                collection,
                layout,
                convolved,
                ledger: ledger.into(),
                labelled: Mutex::default(),
            })
        })
    }
}

impl Review {
    /// The page, which asks for everything else by relative addresses.
    pub fn page() -> String {
        report::review()
    }

    /// Saves the answers, all or none. They are on disk when this returns.
    pub fn answer(&self, answers: &[Answer]) -> Result<()> {
        locked(&self.ledger).answer(answers, &self.collection.listing, &Run::default())
    }

    /// Takes back the latest answers, and returns each of their items with the label that it has again.
    pub fn undo(&self) -> Result<Vec<(usize, String)>> {
        locked(&self.ledger).undo(&self.collection.listing, &Run::default())
    }

    /// Predicts from the labels as they now stand on disk, and returns all that the page shows, as JSON.
    pub fn update(&self) -> Result<String> {
        self.job.perform(|run| {
            let (Self { collection, settings, .. }, run) = (self, &run.part());
            let (annotations, file) = {
                let ledger = locked(&self.ledger);
                (ledger.read(&collection.listing, run)?, ledger.path().display().to_string())
            };
            let labels = collection.usable_labels(&annotations.labels, run)?;
            *locked(&self.labelled) = labels.labelled().map(|(item, _)| item).collect();
            let (predictions, summary, highlights) = if labels.classes().len() >= 2 {
                let Outcome { predictions, summary, highlights, .. } =
                    outcome::conclude(collection, &annotations, settings, run)?;
                let later = (settings.estimate == Switch::Off)
                    .then(|| "Export makes one, and lists the labels that look wrong".into());
                (predictions, Summary { no_estimate: later.or(summary.no_estimate), ..summary }, highlights)
            } else {
                let predictions = self.unpredicted(&labels);
                let summary = Summary {
                    no_estimate: Some("label items of two classes first".into()),
                    ..Summary::new(&predictions, 0)
                };
                (predictions, summary, Highlights::default())
            };
            let confidence = |row: usize| {
                Some(&predictions.items[collection.item_of[row]])
                    .filter(|own| own.note.is_empty())
                    .map_or(0.0, |own| own.confidence)
            };
            let queue =
                suggest::most_useful(collection, &collection.row_labels(&labels), confidence, QUEUE, settings, run)?;
            let page = Page::new(&self.layout, &predictions, &highlights, usize::MAX);
            Ok(serde_json::to_string(&State {
                page,
                summary,
                queue,
                has_images: !collection.listing.images.is_empty(),
                file,
            })
            .expect("plain data"))
        })
    }

    fn unpredicted(&self, labels: &Labels) -> Predictions {
        let of_item = |item: usize| match labels.class(item) {
            Some(class) => {
                Prediction { label: Some(class), confidence: 1.0, status: Status::Given, ..Prediction::skipped("") }
            }
            None => Prediction { status: Status::Unsure, ..Prediction::skipped("") },
        };
        let (Collection { listing, row_of, skipped, .. }, mut items) =
            (&self.collection, (0..labels.items()).map(of_item).collect_vec());
        skipped.iter().for_each(|(item, reason)| items[*item] = Prediction::skipped(reason));
        Predictions {
            ids: listing.ids.clone(),
            classes: labels.classes().into(),
            items,
            columns: Vec::new(),
            raw: Default::default(),
            row_of: row_of.clone(),
        }
    }

    /// The labelled items that bear most on an item's prediction, each with its likeness from -1 to 1.
    pub fn neighbors(&self, item: usize) -> Vec<(usize, f32)> {
        let point = |item: usize| Some(self.convolved.row((*self.collection.row_of.get(item)?)? as usize));
        let likeness = |&other: &usize| Some((other, rows::dot(point(item)?, point(other)?))).filter(|_| other != item);
        locked(&self.labelled).iter().filter_map(likeness).k_largest_by(NEIGHBORS, |a, b| a.1.total_cmp(&b.1)).collect()
    }

    /// An item's picture as a JPEG, at most 1024 pixels a side if `large` and else 256.
    pub fn image(&self, item: usize, large: bool) -> Option<Vec<u8>> {
        thumbnail::of(
            self.collection.listing.image(item)?,
            if large { 1024 } else { 256 },
            &self.job.cache,
            &self.job.run,
        )
    }

    /// Runs `classify` on the labels as they stand, and says what it found and where that is.
    pub fn export(&self) -> Result<String> {
        let source = locked(&self.ledger).source.clone();
        let summary = self.job.classify(&self.input, &source, Some(&self.out))?.summary;
        Ok(format!("{summary}Results are in {}\n", self.out.folder.display()))
    }
}
