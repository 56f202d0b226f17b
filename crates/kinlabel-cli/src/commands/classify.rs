//! The commands that give every item a label.

use std::path::PathBuf;

use clap::Args;
use kinlabel::{Destination, Model, Result};

use crate::flags::{ClassFlags, DetailFlags, GroupFlags, ItemFlags, JobFlags, LabelFlags, ResultFlags, SupplyFlags};

#[derive(Args)]
pub struct Classify {
    #[command(flatten)]
    items: ItemFlags,
    #[command(flatten)]
    details: DetailFlags,
    #[command(flatten)]
    groups: GroupFlags,
    #[command(flatten)]
    labels: LabelFlags,
    #[command(flatten)]
    classes: ClassFlags,
    #[command(flatten)]
    results: ResultFlags,
    /// Leave report.html out
    #[arg(long, help_heading = "Results")]
    no_report: bool,
    #[command(flatten)]
    supplies: SupplyFlags,
    #[command(flatten)]
    job: JobFlags<Self>,
}

impl Classify {
    pub fn run(self) -> Result<String> {
        let out = Destination { report: !self.no_report, ..self.results.into() };
        let input = self.groups.add_to(self.supplies.add_to(self.details.add_to(self.items)))?;
        let summary = self.job.job()?.classify(&input, &self.classes.add_to(self.labels), Some(&out))?.summary;
        let page = if out.report { "; open report.html there to look at them" } else { "" };
        Ok(format!("{summary}Results are in {}{page}\n", out.folder.display()))
    }
}

#[derive(Args)]
pub struct Predict {
    /// The model.kinlabel that `classify` wrote
    model: PathBuf,
    #[command(flatten)]
    items: ItemFlags,
    #[command(flatten)]
    details: DetailFlags,
    #[command(flatten)]
    groups: GroupFlags,
    #[command(flatten)]
    results: ResultFlags,
    #[command(flatten)]
    job: JobFlags<Self>,
}

impl Predict {
    pub fn run(self) -> Result<String> {
        let out = self.results.into();
        let model = Model::load(&self.model)?;
        let input = self.groups.add_to(self.details.add_to(self.items))?;
        let (_, summary) = self.job.job()?.predict(&model, &input, Some(&out))?;
        Ok(format!("{summary}Results are in {}\n", out.folder.display()))
    }
}
