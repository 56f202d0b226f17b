//! Lists the items to label next.

use std::collections::HashSet;
use std::path::Path;

use itertools::Itertools;
use serde::Serialize;

use super::job::Job;
use super::labelling;
use crate::config::{Command, Settings, Switch};
use crate::data::{ChosenBy, Labels};
use crate::dataset::labels::LabelSource;
use crate::dataset::{Given, Input, Listing};
use crate::error::require;
use crate::formats::output::{self, Outputs};
use crate::pipeline::Workspace;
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
    ///
    /// # Errors
    /// If `out` already holds labels, and otherwise as for [`Self::classify`]. It needs no labels.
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
            let (listing, settings) = self.begin(Command::Suggest, input, run)?;
            let given = Given::read(labels, &listing.items, run)?;
            if let Some(out) = out {
                output::check(&[out.into()], &[input.files(), labels.files_read()].concat())?;
                suggest::check_file(out)?;
            }

            let chosen_by = if random { ChosenBy::Random } else { ChosenBy::Suggest };
            let ids = if random {
                random_sample(&listing, &given.supervision.labels, count, settings.seed)
            } else {
                let workspace = Workspace::open(listing, input, &settings, &self.cache, run)?;
                most_useful(&workspace, &given, count, settings, run)?
            };
            if ids.len() < count {
                run.notice(format!("only {} distinct items are unlabelled", ids.len()));
            }

            if let Some(out) = out {
                let mut outputs = Outputs::default();
                suggest::add_file(out, &ids, chosen_by, &mut outputs)?;
                outputs.commit()?;
            }
            Ok(ids.into_iter().map(|id| Suggestion { id, chosen_by }).collect())
        })
    }
}

/// This needs no features, so nothing is embedded.
fn random_sample(listing: &Listing, labels: &Labels, count: usize, seed: u64) -> Vec<String> {
    let skipped: HashSet<usize> =
        listing.stored.iter().flat_map(|stored| &stored.skipped).map(|one| one.item).collect();
    let mut items = labels.unlabelled().filter(|item| !skipped.contains(item)).collect_vec();
    fastrand::Rng::with_seed(seed).shuffle(&mut items);
    items.truncate(count);
    listing.items.ids_of(&items)
}

fn most_useful(
    workspace: &Workspace,
    given: &Given,
    count: usize,
    settings: Settings,
    run: &Run,
) -> Result<Vec<String>> {
    let collection = &workspace.collection;
    let of_items = given.usable(collection, run);
    let of_rows = collection.by_row(&of_items);
    let settings = Settings { estimate: Switch::Off, ..settings };
    let chain = workspace.chain(&settings, run);

    // With too few labels to learn from, every row is in doubt.
    let mut confidence = vec![0.0; of_rows.labels.items()];
    if labelling::require_learnable(&of_items.labels, &settings, || Ok(chain.reads_names())).is_ok() {
        let predictions = labelling::learn(chain, &of_rows, &[])?.assessment.predictions;
        confidence = predictions.iter().map(|row| if row.unfamiliar { 0.0 } else { row.confidence }).collect();
    }
    let rows = suggest::most_useful(chain, &of_rows.labels, |row| confidence[row], count)?;
    Ok(collection.items.ids_of(&rows.into_iter().map(|row| collection.item_of[row]).collect_vec()))
}
