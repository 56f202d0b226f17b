//! The flags that say where the results go.

use std::path::PathBuf;

use clap::Args;
use kinlabel::{Destination, ExportFormat, TableFormat};

use super::choice::choice;

pub const USUAL_OUT: &str = "kinlabel-out";

#[derive(Args)]
pub struct ResultFlags {
    /// The folder for the results
    #[arg(long, short, value_name = "DIR", default_value = USUAL_OUT, help_heading = "Results")]
    out: PathBuf,
    /// The format of the predictions and the probabilities [default: csv]
    #[arg(long, value_parser = choice::<TableFormat>(), help_heading = "Results")]
    format: Option<TableFormat>,
    /// Also write every class's probability
    #[arg(long, help_heading = "Results")]
    probabilities: bool,
    /// Also write the labels for another tool; can be repeated
    #[arg(long, value_name = "TOOL", value_parser = choice::<ExportFormat>(), help_heading = "Results")]
    export: Vec<ExportFormat>,
    /// Also make a folder of links for each class, here
    #[arg(long, value_name = "DIR", help_heading = "Results")]
    export_folders: Option<PathBuf>,
}

impl From<ResultFlags> for Destination {
    fn from(flags: ResultFlags) -> Self {
        let usual = Self::new(flags.out);
        Self {
            format: flags.format.unwrap_or(usual.format),
            probabilities: flags.probabilities,
            export: flags.export,
            export_folders: flags.export_folders,
            ..usual
        }
    }
}
