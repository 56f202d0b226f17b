//! Which items to label next.

use std::io;
use std::path::Path;

use itertools::Itertools;
use serde::Serialize;

use super::{Job, check_outputs};
use crate::assess::{self, ChosenBy};
use crate::data::Labels;
use crate::dataset::labels::LabelSource;
use crate::dataset::labels::columns::CHOSEN_BY;
use crate::error::require;
use crate::formats::output::Outputs;
use crate::formats::table;
use crate::pipeline::collection::Collection;
use crate::pipeline::input::Listing;
use crate::pipeline::{Command, Input, Settings, Switch};
use crate::{Result, Run, suggest};

/// An item that is worth labelling.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Suggestion {
    /// Its id.
    pub id: String,
    /// How it was chosen.
    pub chosen_by: ChosenBy,
}

impl Job {
    /// Up to `count` unlabelled items, the most useful first; or with `random`, a fair sample for the accuracy
    /// estimate. With `out`, it writes them as a table that, filled in, is a labels file.
    pub fn suggest(
        &self,
        input: &Input,
        labels: &LabelSource,
        count: usize,
        random: bool,
        out: Option<&Path>,
    ) -> Result<Vec<Suggestion>> {
        self.perform(|run| {
            require!(count > 0, "count is 0; ask for at least one item");
            let listing = Listing::open(input, run)?;
            let settings = self.choices.resolve(&listing.start(Command::Suggest, input))?;
            let given = labels.read(&listing.ids, &listing.aliases, None, run)?.labels;
            if let Some(out) = out {
                crate::formats::require_format(out, "suggestions", &["csv", "tsv"])?;
                check_outputs(&[out.into()], &[input.files(), labels.files.clone()].concat())?;
                require!(
                    !holds_answers(out),
                    "{} already holds labels, which would be lost; choose another output",
                    out.display()
                );
            }
            let (ids, chosen_by) = if random {
                let open = (0..given.items()).filter(|&item| given.class(item).is_none());
                let skipped = listing
                    .stored
                    .iter()
                    .flat_map(|stored| &stored.skipped)
                    .map(|(item, _)| *item)
                    .collect::<std::collections::HashSet<_>>();
                let mut open = open.filter(|item| !skipped.contains(item)).collect_vec();
                fastrand::Rng::with_seed(settings.seed).shuffle(&mut open);
                (listing.ids_of(&open[..count.min(open.len())]), ChosenBy::Random)
            } else {
                let collection = Collection::load(listing, input, &settings, &self.cache, run)?;
                let labels = collection.row_labels(&collection.usable_labels(&given, run)?);
                let settings = Settings { estimate: Switch::Off, ..settings };
                let judge =
                    || assess::judge(collection.store.stages(&settings, run), &labels, &vec![None; labels.items()]);
                let verdict = (labels.classes().len() >= 2).then(judge).transpose()?;
                let confidence = |row: usize| {
                    verdict
                        .as_ref()
                        .filter(|verdict| !verdict.unfamiliar[row])
                        .map_or(0.0, |verdict| verdict.confidence[row])
                };
                (
                    collection.listing.ids_of(&most_useful(&collection, &labels, confidence, count, &settings, run)?),
                    ChosenBy::Suggest,
                )
            };
            if ids.len() < count {
                run.notice(format!("only {} distinct items are unlabelled", ids.len()));
            }
            let mut outputs = Outputs::default();
            out.iter()
                .try_for_each(|path| outputs.add(path, |out| write(table::writer(path, out), &ids, chosen_by)))?;
            outputs.commit().map(|()| ids.into_iter().map(|id| Suggestion { id, chosen_by }).collect())
        })
    }
}

/// The items to label next, given the `labels` of the rows and the `confidence` in each other row.
pub(super) fn most_useful(
    collection: &Collection,
    labels: &Labels,
    confidence: impl Fn(usize) -> f32,
    count: usize,
    settings: &Settings,
    run: &Run,
) -> Result<Vec<usize>> {
    let stages = collection.store.stages(settings, run);
    let views = stages.views(stages.smoothing(settings.refinement.neighbors), None).get()?;
    let (labelled, open): (Vec<usize>, Vec<usize>) = (0..labels.items()).partition(|&row| labels.class(row).is_some());
    // Doubt only doubles a weight: the most doubtful items are mostly outliers, whose labels teach little.
    let weight = |row: usize| 2.0 - confidence(row);
    Ok(suggest::cover(&views, &open, &labelled, weight, count, run)?
        .into_iter()
        .map(|row| collection.item_of[row])
        .collect())
}

/// Whether a file is there that is more than a list of suggestions that nobody has answered.
fn holds_answers(path: &Path) -> bool {
    let unanswered = |row: &table::Row| {
        let is_header = row.cells == vec!["id", "label", CHOSEN_BY];
        is_header || (row.width() == 3 && row.cell(1).is_empty() && row.cell(2).parse::<ChosenBy>().is_ok())
    };
    let rows = table::Table::open(path, crate::data::limits::TABLE_BYTES).and_then(table::Table::into_rows);
    path.exists() && !rows.is_ok_and(|rows| rows.iter().all(unanswered))
}

fn write(mut writer: csv::Writer<impl io::Write>, ids: &[String], chosen_by: ChosenBy) -> io::Result<()> {
    writer.write_record(["id", "label", CHOSEN_BY])?;
    ids.iter().try_for_each(|id| writer.serialize((table::guard(id), "", chosen_by)))?;
    writer.flush()
}
