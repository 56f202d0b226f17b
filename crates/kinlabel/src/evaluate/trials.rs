//! Runs the trials of one setting. Each is cached when it ends, so a stopped evaluation goes on where it was.

use std::collections::HashMap;

use itertools::Itertools;
use kinlabel_kernels::rows;
use rayon::prelude::*;

use super::protocol::Trial;
use super::score::Confusion;
use crate::cache::{Key, Stage};
use crate::config::Settings;
use crate::data::{Collection, Supervision};
use crate::pipeline::{Chain, Learner};
use crate::{Result, Run};

/// The confusion matrix of each trial. `truth` has the label of every item that is tested or given.
pub fn run(chain: Chain, collection: &Collection, truth: &Supervision, trials: &[Trial]) -> Result<Vec<Confusion>> {
    let cache = &chain.store.cache;
    let settings = chain.settings;
    let keys = keys(chain, collection, truth, trials)?;
    let mut known: HashMap<Key, Confusion> = keys.iter().filter_map(|&key| Some((key, cache.get(key)?))).collect();
    let missing = keys.iter().copied().zip(trials).filter(|(key, _)| !known.contains_key(key));
    let missing = missing.unique_by(|&(key, _)| key).collect_vec();

    if !missing.is_empty() {
        let learner = Learner::new(chain, truth.labels.declared())?;
        let task = chain.run.task("trials", missing.len());
        let run = &chain.run.part();
        let run_one = |&(key, trial): &(Key, &Trial)| -> Result<(Key, Confusion)> {
            let confusion = test(&learner, collection, truth, trial, seed_of(trial, settings), run)?;
            cache.put(key, &confusion, run);
            task.advance(1)?;
            Ok((key, confusion))
        };
        let at_once = Learner::fits_at_once(missing.len(), truth.labels.items(), truth.labels.classes().len());
        for batch in missing.chunks(at_once) {
            known.extend(batch.par_iter().with_max_len(1).map(run_one).collect::<Result<Vec<_>>>()?);
        }
    }
    Ok(keys.iter().map(|key| known[key].clone()).collect())
}

/// The key of each trial's result.
pub fn keys(chain: Chain, collection: &Collection, truth: &Supervision, trials: &[Trial]) -> Result<Vec<Key>> {
    let shared = Key::of_data(&(Learner::key(chain, truth.labels.declared())?, truth, &collection.row_of));
    let key = |trial: &Trial| Key::new(Stage::Trial, &(shared, &trial.given, seed_of(trial, chain.settings)));
    Ok(trials.iter().map(key).collect())
}

/// Only the networks draw random numbers, so the others' repeats of a fold are one trial.
fn seed_of(trial: &Trial, settings: &Settings) -> u64 {
    if settings.classifier.is_network() { settings.seed.wrapping_add(trial.repeat as u64) } else { settings.seed }
}

fn test(
    learner: &Learner,
    collection: &Collection,
    truth: &Supervision,
    trial: &Trial,
    seed: u64,
    run: &Run,
) -> Result<Confusion> {
    // The labels of the tested items stop here.
    let given = collection.by_row(&truth.keeping(|item| trial.given[item]));
    let probabilities = learner.fit(&given, seed, run)?.probabilities;
    let mut confusion = Confusion::new();
    for (item, class) in truth.labels.labelled().filter(|&(item, _)| !trial.given[item]) {
        let row = collection.row(item).expect("a skipped item has no usable label");
        let predicted = rows::argmax(rows::row(&probabilities, row));
        *confusion.entry((class as u32, predicted as u32)).or_default() += 1;
    }
    Ok(confusion)
}
