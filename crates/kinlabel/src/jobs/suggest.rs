//! Lists the items to label next.

use std::collections::HashSet;
use std::path::Path;

use itertools::Itertools;
use serde::Serialize;

use super::job::Job;
use super::labelling::{self, Labelling};
use super::learning::{self, RowLabels};
use crate::config::{Command, OptionName, Settings, Switch};
use crate::data::{ChosenBy, Collection, Labels, Status};
use crate::dataset::labels::LabelSource;
use crate::dataset::{Given, Input, Listing};
use crate::error::require;
use crate::formats::output::{self, Outputs};
use crate::pipeline::{self, Chain, Workspace};
use crate::suggest::{Choice, RandomSample};
use crate::{Error, Result, Run, suggest};

/// An item that is worth labelling.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Suggestion {
    /// Its id.
    pub id: String,
    /// How it was chosen.
    pub chosen_by: ChosenBy,
}

/// What a list is for.
#[derive(Clone, Copy)]
enum Purpose {
    Teach(usize),
    Sample(usize),
    /// Without a count, as many as the target needs.
    Check(Option<usize>),
}

impl Job {
    /// Up to `count` unlabelled items that would teach the most, with as many random ones among them as the confidence
    /// needs; or with `random`, only random ones. With `out`, it writes them as a table that, filled in, is a labels file.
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
        self.list(input, labels, if random { Purpose::Sample(count) } else { Purpose::Teach(count) }, out)
    }

    /// The items whose checking brings the table to its target soonest, with as many random ones among them as the
    /// estimate needs. Without a `count` it lists all that the target needs, which may be none.
    ///
    /// # Errors
    /// As for [`Self::suggest`], but it needs as many labels as [`Self::classify`] does.
    pub fn suggest_checks(
        &self,
        input: &Input,
        labels: &LabelSource,
        count: Option<usize>,
        out: Option<&Path>,
    ) -> Result<Vec<Suggestion>> {
        self.list(input, labels, Purpose::Check(count), out)
    }

    fn list(
        &self,
        input: &Input,
        labels: &LabelSource,
        purpose: Purpose,
        out: Option<&Path>,
    ) -> Result<Vec<Suggestion>> {
        self.perform(|run| {
            let count = match purpose {
                Purpose::Teach(count) | Purpose::Sample(count) => Some(count),
                Purpose::Check(count) => count,
            };
            require!(count != Some(0), "count is 0; ask for at least one item");
            if count.is_some() && self.config.overrides.sets(OptionName::Target, "target") {
                return Err(Error::no_effect(&["target"], "the count says how many items to list"));
            }
            let (listing, settings) = self.begin(Command::Suggest, input, run)?;
            let given = Given::read(labels, &listing.items, run)?.with_sites(input, labels, &listing.items, run)?;
            if let Some(out) = out {
                output::check(&[out.into()], &[input.files(), labels.files_read()].concat())?;
                suggest::check_file(out)?;
            }

            let suggestions = match purpose {
                Purpose::Sample(count) => random_sample(&listing, &given.supervision.labels, count, settings.seed),
                Purpose::Teach(count) => {
                    let workspace = Workspace::open(listing, input, &settings, &self.cache, run)?;
                    named(most_useful(&workspace, &given, count, settings, run)?, &workspace.collection)
                }
                Purpose::Check(count) => {
                    let reads_names = || pipeline::may_read_names(&listing, input, &settings, &self.cache, run);
                    learning::require_learnable(&given.supervision.labels, &settings, reads_names)?;
                    let workspace = Workspace::open(listing, input, &settings, &self.cache, run)?;
                    let labelling = labelling::label_items(&workspace, &given, &settings, run)?;
                    named(most_doubtful(&labelling, count, settings.seed), &workspace.collection)
                }
            };
            if count.is_some_and(|count| suggestions.len() < count) {
                run.notice(format!("only {} distinct items are unlabelled", suggestions.len()));
            }

            if let Some(out) = out {
                let lines = suggestions.iter().map(|one| (one.id.as_str(), one.chosen_by)).collect_vec();
                let mut outputs = Outputs::default();
                suggest::add_file(out, &lines, &mut outputs)?;
                outputs.commit()?;
            }
            Ok(suggestions)
        })
    }
}

fn named(choices: Vec<Choice>, collection: &Collection) -> Vec<Suggestion> {
    let of_row =
        |(row, chosen_by): Choice| Suggestion { id: collection.items.ids[collection.item_of[row]].clone(), chosen_by };
    choices.into_iter().map(of_row).collect()
}

/// This needs no features, so nothing is embedded.
fn random_sample(listing: &Listing, labels: &Labels, count: usize, seed: u64) -> Vec<Suggestion> {
    let skipped: HashSet<usize> =
        listing.stored.iter().flat_map(|stored| &stored.skipped).map(|one| one.item).collect();
    let mut items = labels.unlabelled().filter(|item| !skipped.contains(item)).collect_vec();
    fastrand::Rng::with_seed(seed).shuffle(&mut items);
    items.truncate(count);
    listing.items.ids_of(&items).into_iter().map(|id| Suggestion { id, chosen_by: ChosenBy::Random }).collect()
}

fn most_useful(
    workspace: &Workspace,
    given: &Given,
    count: usize,
    settings: Settings,
    run: &Run,
) -> Result<Vec<Choice>> {
    let rows = RowLabels::new(&workspace.collection, given, run);
    let settings = Settings { estimate: Switch::Off, ..settings };
    let chain = workspace.chain(&settings, run);

    // With too few labels to learn from, every row is in doubt.
    let mut confidence = vec![0.0; rows.labels().items()];
    if learning::require_learnable(&rows.of_items, &settings, || Ok(chain.reads_names())).is_ok() {
        let predictions = learning::learn(chain, &rows, |_, _| {})?.assessment.predictions;
        confidence = predictions.iter().map(|row| if row.unfamiliar { 0.0 } else { row.confidence }).collect();
    }
    to_teach(chain, &rows, |row| confidence[row], count)
}

/// The rows that would teach the most, with random ones among them.
pub fn to_teach(
    chain: Chain,
    rows: &RowLabels,
    confidence: impl Fn(usize) -> f32,
    count: usize,
) -> Result<Vec<Choice>> {
    let count = count.min(rows.labels().unlabelled().count());
    let sample = RandomSample::new(rows.labels(), &rows.chosen_by, chain.settings.seed);
    let random = sample.wanted_among(count);
    Ok(sample.mixed_into(suggest::most_useful(chain, rows.labels(), confidence, count - random)?, random))
}

fn most_doubtful(labelling: &Labelling, count: Option<usize>, seed: u64) -> Vec<Choice> {
    let Labelling { predictions, summary, rows, learner, assessment, .. } = labelling;
    let mut errors = vec![None; rows.labels().items()];
    for (prediction, row) in predictions.items.iter().zip(&predictions.row_of) {
        let unlabelled_row = row.map(|row| row as usize).filter(|&row| rows.labels().class(row).is_none());
        if let Some(row) = unlabelled_row.filter(|_| prediction.status != Status::Given) {
            *errors[row].get_or_insert(0.0) += 1.0 - prediction.confidence;
        }
    }

    let sample = RandomSample::new(rows.labels(), &rows.chosen_by, seed);
    let count = count.map(|count| count.min(rows.labels().unlabelled().count()));
    let for_target = summary.table.as_ref().map_or(0, |table| table.to_check);
    let random = sample.wanted_among(count.unwrap_or(for_target));
    let picked = count.map_or(for_target, |count| count - random);
    // One label may give a whole group its class.
    let centres = assessment.groups.iter().map(|group| group[0]).collect_vec();
    let refiner = learner.refiner();
    sample.mixed_into(suggest::most_doubtful(errors, &centres, &refiner.points, &refiner.averaging, picked), random)
}
