//! The command that scores settings on labelled items.

use std::path::PathBuf;

use clap::Args;
use kinlabel::{Input, Protocol, Result, Study};

use crate::flags::{ClassFlags, DetailFlags, JobFlags, LabelFlags, SupplyFlags, USUAL_OUT};

#[derive(Args)]
pub struct Evaluate {
    /// Folders of images or features files, each evaluated in turn; with --study, the folder that its paths start from
    #[arg(value_name = "INPUT", required_unless_present = "study")]
    inputs: Vec<PathBuf>,
    /// The ids of the features files' rows, one to a line
    #[arg(long, value_name = "FILE")]
    ids: Option<PathBuf>,
    #[command(flatten)]
    details: DetailFlags,
    /// Data sets with their labels, and grids of settings, as TOML
    #[arg(long, value_name = "FILE", conflicts_with_all = ["ids", "columns_file", "views", "boxes", "LabelFlags", "ClassFlags", "SupplyFlags"])]
    study: Option<PathBuf>,
    /// The folder for the results
    #[arg(long, short, value_name = "DIR", default_value = USUAL_OUT)]
    out: PathBuf,
    /// Leave out report.html and Figure 2
    #[arg(long)]
    no_report: bool,
    /// Folds, of which each in turn is labelled and the others tested [default: 10]
    #[arg(long, value_name = "N", help_heading = "Protocol")]
    folds: Option<usize>,
    /// How often everything is done, with other seeds [default: 5]
    #[arg(long, value_name = "N", help_heading = "Protocol")]
    repeats: Option<usize>,
    /// In place of folds, this many random labels of each class
    #[arg(long, value_name = "N", help_heading = "Protocol")]
    per_class: Option<usize>,
    /// Items that agree in this column of --items or of the labels stay in one fold
    #[arg(long, value_name = "COLUMN", help_heading = "Protocol")]
    group_column: Option<String>,
    #[command(flatten)]
    labels: LabelFlags,
    #[command(flatten)]
    classes: ClassFlags,
    #[command(flatten)]
    supplies: SupplyFlags,
    #[command(flatten)]
    job: JobFlags<Self>,
}

impl Evaluate {
    pub fn run(self) -> Result<String> {
        let items = |path| Input { ids: self.ids.clone(), ..Input::path(path) };
        let input = |path| self.supplies.add_to(self.details.add_to(items(path)));
        let inputs = self.inputs.iter().map(input).collect();
        let protocol = Protocol {
            folds: self.folds,
            repeats: self.repeats,
            per_class: self.per_class,
            group_column: self.group_column,
        };
        let study = Study::new(self.study.as_deref(), inputs, self.classes.add_to(self.labels), &protocol)?;
        let evaluation = self.job.job()?.evaluate(&study, Some(&self.out), !self.no_report)?;
        Ok(format!("{}\nResults are in {}\n", evaluation.to_markdown(), self.out.display()))
    }
}
