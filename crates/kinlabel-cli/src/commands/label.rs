//! The commands that help a person to label.

use std::path::PathBuf;

use clap::Args;
use kinlabel::Result;

use crate::flags::{ClassFlags, DetailFlags, GroupFlags, ItemFlags, JobFlags, LabelFlags, ResultFlags, SupplyFlags};
use crate::server;

#[derive(Args)]
pub struct Suggest {
    #[command(flatten)]
    items: ItemFlags,
    #[command(flatten)]
    details: DetailFlags,
    #[command(flatten)]
    groups: GroupFlags,
    /// How many items to list [default with --check: all that the target needs]
    #[arg(long, short = 'n', value_name = "N", required_unless_present = "check")]
    count: Option<usize>,
    /// The list, as .csv or .tsv; filled in, it is a labels file
    #[arg(long, short, value_name = "FILE")]
    out: PathBuf,
    /// List the items whose checking brings the table to its target soonest
    #[arg(long)]
    check: bool,
    /// List only random items, whose labels narrow the intervals
    #[arg(long, conflicts_with = "check")]
    random: bool,
    #[command(flatten)]
    labels: LabelFlags,
    #[command(flatten)]
    classes: ClassFlags,
    #[command(flatten)]
    supplies: SupplyFlags,
    #[command(flatten)]
    job: JobFlags<Self>,
}

impl Suggest {
    pub fn run(self) -> Result<String> {
        let input = self.groups.add_to(self.supplies.add_to(self.details.add_to(self.items)))?;
        let labels = self.classes.add_to(self.labels);
        let job = self.job.job()?;
        let items = match self.count.filter(|_| !self.check) {
            Some(count) => job.suggest(&input, &labels, count, self.random, Some(&self.out))?,
            None => job.suggest_checks(&input, &labels, self.count, Some(&self.out))?,
        };
        if items.is_empty() {
            return Ok(format!("Nothing is left to label or to check, so {} lists no items\n", self.out.display()));
        }
        Ok(format!(
            "Wrote {} items to {}; fill in its label column and pass it as --labels\n",
            items.len(),
            self.out.display()
        ))
    }
}

#[derive(Args)]
#[command(mut_arg("labels", |arg| arg.help("The table that labels are saved in, which may be new; further ones are only read")))]
pub struct Review {
    #[command(flatten)]
    items: ItemFlags,
    #[command(flatten)]
    details: DetailFlags,
    #[command(flatten)]
    groups: GroupFlags,
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long)]
    port: Option<u16>,
    #[command(flatten)]
    labels: LabelFlags,
    #[command(flatten)]
    classes: ClassFlags,
    #[command(flatten)]
    results: ResultFlags,
    #[command(flatten)]
    supplies: SupplyFlags,
    #[command(flatten)]
    job: JobFlags<Self>,
}

impl Review {
    pub fn run(self) -> Result<String> {
        let listener = server::listen(self.port.unwrap_or(0))?;
        let input = self.groups.add_to(self.supplies.add_to(self.details.add_to(self.items)))?;
        let review = self.job.job()?.review(input, &self.classes.add_to(self.labels), self.results.into())?;
        server::serve(listener, review)?;
        Ok(String::new())
    }
}
