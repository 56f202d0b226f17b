//! Cross-validates a grid of settings on labelled data sets.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use strum::VariantArray;

use super::job::Job;
use crate::config::{self, Command, Context, OptionName, Settings};
use crate::dataset::{Given, Input, Listing};
use crate::evaluate::figure::{self, Figure};
use crate::evaluate::{Dataset, Protocol, Score, Study, Trial, trials};
use crate::formats::csv;
use crate::formats::output::{self, Outputs};
use crate::pipeline::Workspace;
use crate::report::{self, tables};
use crate::run::Task;
use crate::{Error, Remedy, Result, Run};

const RESULTS_FILE: &str = "results.csv";
const MARKDOWN_FILE: &str = "tables.md";
const LATEX_FILE: &str = "tables.tex";
const FIGURE_FILE: &str = "figure2.svg";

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
    context: Context,
    /// Its further column holds the groups.
    truth: Given,
    protocol: &'s Protocol,
    grid: Vec<Settings>,
}

/// What the plans have given so far.
#[derive(Default)]
struct Findings {
    scores: Vec<Score>,
    /// The class names, by data set and features.
    classes: HashMap<(String, String), Vec<String>>,
    wants_figure: bool,
    /// That of the first input and setting.
    figure: Option<Figure>,
}

impl Job {
    /// Scores every setting of the study on each of its inputs. With `out`, it writes the results and their tables
    /// there, and with `page` also Figure 2 and `report.html`. If another page has that name, such as the one of
    /// [`Self::classify`], the report is `evaluation.html`.
    ///
    /// Each finished trial is cached, so a stopped evaluation goes on where it was.
    ///
    /// # Errors
    /// If the protocol does not suit the labels, and otherwise as for [`Self::classify`]. Every input is checked before
    /// the first is run.
    pub fn evaluate(&self, study: &Study, out: Option<&Path>, page: bool) -> Result<Evaluation> {
        self.perform(|run| {
            if let Some(out) = out {
                let names = [RESULTS_FILE, MARKDOWN_FILE, LATEX_FILE, FIGURE_FILE, report_name(out)];
                output::check(&names.map(|name| out.join(name)), &self.files_read(study))?;
            }
            let mut plans = Vec::new();
            for dataset in &study.datasets {
                for input in &dataset.inputs {
                    plans.push(self.plan(study, dataset, input, run)?);
                }
            }
            if plans.is_empty() {
                return Err(Error::usage("there is no input to evaluate", Remedy::Give(&["study"])));
            }

            let mut findings = Findings { wants_figure: page && out.is_some(), ..Findings::default() };
            let task = run.task("evaluate", plans.iter().map(|plan| plan.grid.len()).sum());
            for plan in &plans {
                for grid in plan.grids_sharing_rows() {
                    self.score_grid(plan, &grid, &mut findings, &task, run)?;
                }
            }
            drop(task);

            if let Some(out) = out {
                write_results(out, &findings, &study.protocol, run)?;
            }
            Ok(Evaluation { scores: findings.scores })
        })
    }

    fn files_read(&self, study: &Study) -> Vec<PathBuf> {
        let mut files = Vec::from_iter(self.settings_file());
        for dataset in &study.datasets {
            files.extend(dataset.inputs.iter().flat_map(Input::files));
            files.extend(dataset.labels.files_read());
        }
        files
    }

    fn plan<'s, 'a>(
        &self,
        study: &'s Study,
        dataset: &Dataset,
        input: &'s Input<'a>,
        run: &Run,
    ) -> Result<Plan<'s, 'a>> {
        let listing = Listing::open(input, run)?;
        if dataset.labels.is_empty() {
            return Err(Error::usage(
                "evaluate needs the true labels",
                Remedy::Give(&["labels", "labels-from-folders"]),
            ));
        }
        let protocol = &study.protocol;
        let group_column = protocol.group_column.as_deref();
        let mut truth = Given::read_with(&dataset.labels, &listing.items, group_column, run)?;
        if let Some(column) = group_column.and_then(|name| listing.items.column(name)) {
            truth.column.clone_from(&column.cells);
        }
        // A protocol that does not suit the labels should show before the long work.
        protocol.trials(&truth.supervision.labels, &truth.column, 0)?;

        let context = Context::new(Command::Evaluate, input, &listing.items);
        let grid = study.settings(dataset, &self.config, &context)?;
        let name_of_first_input = || stem(&dataset.inputs[0]).split('.').next().unwrap_or_default().into();
        let dataset = dataset.name.clone().unwrap_or_else(name_of_first_input);
        Ok(Plan { dataset, input, listing, context, truth, protocol, grid })
    }

    /// Scores settings that see the same rows. They share one workspace, and so every stage that they have in common.
    fn score_grid(
        &self,
        plan: &Plan,
        grid: &[&Settings],
        findings: &mut Findings,
        task: &Task,
        run: &Run,
    ) -> Result<()> {
        let first = grid[0];
        let workspace = Workspace::open(plan.listing.clone(), plan.input, first, &self.cache, run)?;
        let truth = plan.truth.usable(&workspace.collection, run);
        let trials_for = |settings: &Settings| -> Result<Vec<Trial>> {
            plan.protocol.trials(&truth.labels, &plan.truth.column, settings.seed)
        };
        let features = plan.features_name(first, &findings.scores);
        for settings in grid {
            let trials = trials_for(settings)?;
            let confusions = trials::run(workspace.chain(settings, run), &workspace.collection, &truth, &trials)?;
            findings.scores.push(Score::new(&plan.dataset, &features, plan.options(settings), &trials, &confusions));
            task.advance(1)?;
        }
        if findings.wants_figure && findings.figure.is_none() {
            findings.figure = Some(figure::compute(&workspace, first, &truth.labels, &trials_for(first)?[0], run)?);
        }
        findings.classes.insert((plan.dataset.clone(), features), truth.labels.classes().to_vec());
        Ok(())
    }
}

impl Plan<'_, '_> {
    /// The grid in parts, each of settings that give the items the same rows.
    fn grids_sharing_rows(&self) -> Vec<Vec<&Settings>> {
        let same_rows = |a: &Settings, b: &Settings| {
            (&a.embed, &a.subject, a.merge_copies, a.skip_zero_rows)
                == (&b.embed, &b.subject, b.merge_copies, b.skip_zero_rows)
        };
        let mut parts: Vec<Vec<&Settings>> = Vec::new();
        for settings in &self.grid {
            match parts.iter_mut().find(|part| same_rows(part[0], settings)) {
                Some(part) => part.push(settings),
                None => parts.push(vec![settings]),
            }
        }
        parts
    }

    /// The backbone, or the file's name without the data set's; numbered if an `earlier` input has the same.
    fn features_name(&self, settings: &Settings, earlier: &[Score]) -> String {
        let stem = stem(self.input);
        let base = if self.context.embeds {
            &settings.embed.backbone
        } else {
            stem.strip_prefix(&format!("{}.", self.dataset)).unwrap_or(&stem)
        };
        let options = self.options(settings);
        let alike = earlier.iter().filter(|score| score.dataset == self.dataset && score.options == options);
        let taken = alike.map(|score| &score.features).collect_vec();
        let numbered = (2..).map(|number| format!("{base} ({number})"));
        let mut names = std::iter::once(base.to_string()).chain(numbered);
        names.find(|name| !taken.contains(&name)).expect("there is no last name")
    }

    /// Each option of the grid with its value. The backbone is not one, since it names the features.
    fn options(&self, settings: &Settings) -> Vec<(String, String)> {
        let names = OptionName::VARIANTS.iter().filter(|name| name.in_grid() && **name != OptionName::Backbone);
        let value = |name| config::effective_value(name, settings, &self.context).unwrap_or_else(|| "none".into());
        names.map(|&name| (name.to_string(), value(name))).collect()
    }
}

/// The name of an input's folder, or of its file without the extension.
fn stem(input: &Input) -> String {
    let Some(path) = input.paths().first() else { return "features".into() };
    let path = path.canonicalize().unwrap_or_default();
    let name = if path.is_dir() { path.file_name() } else { path.file_stem() };
    name.unwrap_or_default().to_string_lossy().into()
}

/// The usual name of a report, unless that is taken by another kind of page.
fn report_name(out: &Path) -> &'static str {
    let usual = out.join(report::FILE_NAME);
    let is_taken = usual.exists() && !report::is_evaluation(&usual);
    if is_taken { report::EVALUATION_FILE_NAME } else { report::FILE_NAME }
}

fn write_results(out: &Path, findings: &Findings, protocol: &Protocol, run: &Run) -> Result<()> {
    let all_tables = tables::all(&findings.scores);
    let mut outputs = Outputs::default();
    let results = tables::csv(&findings.scores);
    outputs.add_bytes(&out.join(RESULTS_FILE), [csv::mark_for([&results]), &results].concat())?;
    outputs.add_bytes(&out.join(MARKDOWN_FILE), tables::markdown(&all_tables))?;
    outputs.add_bytes(&out.join(LATEX_FILE), tables::latex(&all_tables))?;
    if let Some(figure) = &findings.figure {
        let svg = report::figure_as_svg(figure);
        let page = report::of_evaluation(&findings.scores, &findings.classes, protocol, &svg);
        let name = report_name(out);
        if name != report::FILE_NAME {
            let taken = out.join(report::FILE_NAME);
            run.notice(format!("{} is from another command, so this report is {name}", taken.display()));
        }
        outputs.add_bytes(&out.join(name), page)?;
        outputs.add_bytes(&out.join(FIGURE_FILE), svg)?;
    }
    outputs.commit()
}
