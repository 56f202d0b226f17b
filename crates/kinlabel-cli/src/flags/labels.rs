//! The flags that say where the labels are.

use std::path::PathBuf;

use clap::Args;
use kinlabel::{LabelRows, LabelSource};

use super::choice::choice;

#[derive(Args)]
pub struct LabelFlags {
    /// A table with an id column and a label column; repeatable
    #[arg(long, value_name = "FILE", help_heading = "Labels")]
    labels: Vec<PathBuf>,
    /// Take each image's first folder as its class; loose images and the folder `unlabelled` have none
    #[arg(long, help_heading = "Labels")]
    labels_from_folders: bool,
    /// The id column, by name or by number from 1
    #[arg(long, value_name = "COLUMN", help_heading = "Labels")]
    id_column: Option<String>,
    /// The label column, by name or by number from 1
    #[arg(long, value_name = "COLUMN", help_heading = "Labels")]
    label_column: Option<String>,
    /// Keep labels apart that differ only in case or spacing
    #[arg(long, help_heading = "Labels")]
    exact_labels: bool,
    /// Which rows of an earlier predictions.csv count as labels
    #[arg(long, value_name = "ROWS", value_parser = choice::<LabelRows>(), help_heading = "Labels")]
    label_rows: Option<LabelRows>,
}

impl From<LabelFlags> for LabelSource {
    fn from(flags: LabelFlags) -> Self {
        Self {
            files: flags.labels,
            from_folders: flags.labels_from_folders,
            id_column: flags.id_column,
            label_column: flags.label_column,
            exact: flags.exact_labels,
            rows: flags.label_rows,
            ..Self::default()
        }
    }
}
