//! Cross-validates a grid of settings on labelled data sets.

mod figure;
mod study;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use rayon::prelude::*;

pub use self::study::{Dataset, Study};
use super::{Job, check_outputs};
use crate::assess::{Confusion, Score, Trial};
use crate::cache::Key;
use crate::data::Labels;
use crate::dataset::labels::Annotations;
use crate::error::require;
use crate::formats::output::Outputs;
use crate::pipeline::collection::Collection;
use crate::pipeline::input::Listing;
use crate::pipeline::learner::Learner;
use crate::pipeline::{Choices, Command, Input, Items, OPTIONS, Settings};
use crate::report::{self, tables};
use crate::run::Task;
use crate::{Result, Run};
use kinlabel_kernels::rows;

const FILES: [&str; 5] = ["results.csv", "tables.md", "tables.tex", "figure2.svg", "report.html"];
/// Trials run side by side up to this many items times classes. Above it, one trial keeps every thread busy.
const SIDE_BY_SIDE_UP_TO: usize = 4_000_000;

/// What `evaluate` found.
#[derive(Clone, Debug)]
pub struct Evaluation {
    /// One for each input and setting.
    pub scores: Vec<Score>,
}

impl Evaluation {
    /// The scores in the paper's layout.
    pub fn to_markdown(&self) -> String {
        tables::markdown(&tables::all(&self.scores))
    }

    /// The text of `results.csv`.
    pub fn to_csv(&self) -> String {
        tables::csv(&self.scores)
    }
}

/// One input, checked and ready to run.
struct Plan<'s, 'a> {
    dataset: String,
    input: &'s Input<'a>,
    listing: Listing<'a>,
    truth: Annotations,
    grid: Vec<Settings>,
}

impl Job {
    /// Scores every setting of the study on each of its inputs. With `out`, it writes the results and their tables
    /// there, and with `page` also Figure 2 and `report.html`.
    ///
    /// Each finished trial is cached, so a stopped evaluation goes on where it was.
    pub fn evaluate(&self, study: &Study, out: Option<&Path>, page: bool) -> Result<Evaluation> {
        self.perform(|run| {
            let paths = out.map(|out| FILES.map(|name| out.join(name)));
            let inputs = study
                .datasets
                .iter()
                .flat_map(|set| set.inputs.iter().flat_map(Input::files).chain(set.labels.files.clone()));
            check_outputs(
                paths.as_ref().map_or(&[], |paths| paths),
                &inputs.chain(self.choices.config.clone()).collect_vec(),
            )?;
            let plans: Vec<Plan> = study
                .datasets
                .iter()
                .flat_map(|set| set.inputs.iter().map(|input| self.plan(study, set, input, run)))
                .try_collect()?;
            require!(!plans.is_empty(), "there is nothing to evaluate; give an input, or a --study");

            let (mut scores, mut classes, mut figure) = (Vec::new(), HashMap::new(), None);
            let task = run.task("evaluate", plans.iter().map(|plan| plan.grid.len()).sum());
            for plan in &plans {
                // Settings that see the same rows share one collection, and so every stage that they have in common.
                let rows =
                    |settings: &&Settings| (settings.embed.clone(), settings.merge_copies, settings.skip_zero_rows);
                for key in plan.grid.iter().map(|settings| rows(&settings)).fold(Vec::new(), push_new) {
                    let grid = plan.grid.iter().filter(|settings| rows(settings) == key).collect_vec();
                    let collection = Collection::load(plan.listing.clone(), plan.input, grid[0], &self.cache, run)?;
                    let truth = collection.usable_labels(&plan.truth.labels, run)?;
                    let features = plan.features_name(grid[0], &scores);
                    for settings in &grid {
                        let trials = study.protocol.trials(&truth, &plan.truth.extra, settings.seed)?;
                        let outcomes = self.outcomes(&collection, settings, &truth, &trials, &task, run)?;
                        let outcomes = trials.iter().map(|trial| trial.repeat).zip(&outcomes).collect_vec();
                        scores.push(Score::new(&plan.dataset, &features, plan.options(settings), &outcomes));
                        task.advance(1)?;
                    }
                    if page && out.is_some() && figure.is_none() {
                        let trials = study.protocol.trials(&truth, &plan.truth.extra, grid[0].seed)?;
                        figure = Some(figure::draw(&collection, grid[0], &truth, &trials[0], run)?);
                    }
                    classes.insert((plan.dataset.clone(), features), truth.classes().to_vec());
                }
            }
            drop(task);

            let (evaluation, mut outputs) = (Evaluation { scores }, Outputs::default());
            if let Some([results, markdown, latex, picture, report]) = &paths {
                outputs.add_bytes(results, evaluation.to_csv())?;
                outputs.add_bytes(markdown, evaluation.to_markdown())?;
                outputs.add_bytes(latex, tables::latex(&tables::all(&evaluation.scores)))?;
                if let Some(figure) = figure {
                    outputs.add_bytes(
                        report,
                        report::evaluation(&evaluation.scores, &classes, &study.protocol, &figure),
                    )?;
                    outputs.add_bytes(picture, figure)?;
                }
            }
            outputs.commit().map(|()| evaluation)
        })
    }

    fn plan<'s, 'a>(&self, study: &Study, set: &Dataset, input: &'s Input<'a>, run: &Run) -> Result<Plan<'s, 'a>> {
        let listing = Listing::open(input, run)?;
        require!(!set.labels.is_empty(), "evaluate needs the true labels; give --labels or --labels-from-folders");
        let truth = set.labels.read(&listing.ids, &listing.aliases, study.protocol.group_column.as_deref(), run)?;
        study.protocol.trials(&truth.labels, &truth.extra, 0)?;
        let grid_of = |grid: &Vec<(String, String)>| {
            let options = study::overridden(&study::overridden(grid, &set.options), &self.choices.options);
            let choices =
                Choices { preset: self.choices.preset.or(study.preset), config: self.choices.config.clone(), options };
            choices.grid(&listing.start(Command::Evaluate, input), !study.grids.is_empty())
        };
        let grids: Vec<_> =
            study.grids.iter().chain(study.grids.is_empty().then_some(&Vec::new())).map(grid_of).try_collect()?;
        let grid = grids.into_iter().flatten().unique_by(Settings::to_toml).collect();
        let first = stem(&set.inputs[0]);
        let dataset = set.name.clone().unwrap_or_else(|| first.split('.').next().unwrap_or_default().into());
        Ok(Plan { dataset, input, listing, truth, grid })
    }

    fn outcomes(
        &self,
        collection: &Collection,
        settings: &Settings,
        truth: &Labels,
        trials: &[Trial],
        task: &Task,
        run: &Run,
    ) -> Result<Vec<Confusion>> {
        let stages = collection.store.stages(settings, run);
        let shared = Key::new("trials 1", &(Learner::key(stages)?, truth, &collection.row_of));
        // Only the networks draw random numbers, so the others' repeats of a fold are one trial.
        let seed = |trial: &Trial| {
            settings.seed.wrapping_add(if settings.classifier.is_network() { trial.repeat as u64 } else { 0 })
        };
        let keys = trials.iter().map(|trial| Key::new("trial 1", &(shared, &trial.given, seed(trial)))).collect_vec();
        let mut known: HashMap<Key, Confusion> =
            keys.iter().filter_map(|&key| Some((key, self.cache.get(key)?))).collect();
        let missing = keys
            .iter()
            .zip(trials)
            .filter(|(key, _)| !known.contains_key(key))
            .unique_by(|(key, _)| *key)
            .collect_vec();
        if !missing.is_empty() {
            let (learner, part) = (Learner::new(stages)?, run.part());
            let outcome = |&(&key, trial): &(&Key, &Trial)| {
                task.advance(0)?;
                let given = collection.row_labels(&truth.keeping(|item| trial.given[item]));
                let (probabilities, mut confusion) =
                    (learner.fit(&given, seed(trial), &part)?.probabilities, Confusion::new());
                for (item, class) in truth.labelled().filter(|&(item, _)| !trial.given[item]) {
                    let row = collection.row_of[item].expect("a skipped item has no usable label") as usize;
                    let guess = given.class(row).unwrap_or_else(|| rows::argmax(rows::row(&probabilities, row)));
                    *confusion.entry((class as u32, guess as u32)).or_default() += 1;
                }
                self.cache.put(key, &confusion, run);
                Ok((key, confusion))
            };
            let at_once = if truth.items() * truth.classes().len() <= SIDE_BY_SIDE_UP_TO { missing.len() } else { 1 };
            for batch in missing.chunks(at_once) {
                known.extend(batch.par_iter().with_max_len(1).map(outcome).collect::<Result<Vec<_>>>()?);
            }
        }
        Ok(keys.iter().map(|key| known[key].clone()).collect())
    }
}

fn push_new<T: PartialEq>(mut all: Vec<T>, one: T) -> Vec<T> {
    if !all.contains(&one) {
        all.push(one);
    }
    all
}

fn stem(input: &Input) -> String {
    let Items::Paths(paths) = &input.items else { return "features".into() };
    let path = paths.first().and_then(|path| path.canonicalize().ok()).unwrap_or_else(PathBuf::new);
    if path.is_dir() { path.file_name() } else { path.file_stem() }.unwrap_or_default().to_string_lossy().into()
}

impl Plan<'_, '_> {
    /// The backbone, or the file's name without the data set's; numbered if another input has the same.
    fn features_name(&self, settings: &Settings, earlier: &[Score]) -> String {
        let stem = stem(self.input);
        let name = match self.listing.stored {
            None => &settings.embed.backbone,
            Some(_) => stem.strip_prefix(&format!("{}.", self.dataset)).unwrap_or(&stem),
        };
        let options = self.options(settings);
        let taken = |name: &String| {
            earlier
                .iter()
                .any(|score| (&score.dataset, &score.features, &score.options) == (&self.dataset, name, &options))
        };
        [name.to_string()]
            .into_iter()
            .chain((2..).map(|number| format!("{name} ({number})")))
            .find(|name| !taken(name))
            .unwrap_or_default()
    }

    fn options(&self, settings: &Settings) -> Vec<(String, String)> {
        let start = self.listing.start(Command::Evaluate, self.input);
        let options = OPTIONS.iter().filter(|option| option.in_grid && option.name != "backbone");
        options.map(|option| (option.name.into(), option.value(settings, &start).unwrap_or("none".into()))).collect()
    }
}
