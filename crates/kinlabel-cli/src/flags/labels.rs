//! The flags that say where the labels are.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use kinlabel::{LabelRows, LabelSource};

use super::choice::choice;

#[derive(Args)]
pub struct LabelFlags {
    /// A table of ids and labels (CSV, a workbook, Parquet, JSON, JSON Lines, COCO or Label Studio); repeatable
    #[arg(long, value_name = "FILE", help_heading = "Labels")]
    labels: Vec<PathBuf>,
    /// Take the images' folders as their classes; loose images and the folder `unlabelled` have none
    #[arg(long, help_heading = "Labels")]
    labels_from_folders: bool,
    /// Which of an image's folders is its class, from 1 [default: the first below any train, val and test]
    #[arg(long, value_name = "N", help_heading = "Labels")]
    folder_level: Option<NonZeroUsize>,
    /// Pass over labels whose ids match no item
    #[arg(long, help_heading = "Labels")]
    ignore_missing: bool,
    /// Pass over items with several labels, and ids that fit several items
    #[arg(long, help_heading = "Labels")]
    ignore_conflicts: bool,
    /// The id column, by name or by number from 1
    #[arg(long, value_name = "COLUMN", help_heading = "Labels")]
    id_column: Option<String>,
    /// The label column, by name or by number from 1
    #[arg(long, value_name = "COLUMN", help_heading = "Labels")]
    label_column: Option<String>,
    /// Take every label as it is written: NA and -1 are classes, and Rose is not rose
    #[arg(long, help_heading = "Labels")]
    exact_labels: bool,
    /// Which rows count as labels, in an earlier predictions.csv or another table with guesses
    #[arg(long, value_name = "ROWS", value_parser = choice::<LabelRows>(), help_heading = "Labels")]
    label_rows: Option<LabelRows>,
}

impl From<LabelFlags> for LabelSource {
    fn from(flags: LabelFlags) -> Self {
        Self {
            files: flags.labels,
            from_folders: flags.labels_from_folders,
            folder_level: flags.folder_level,
            ignore_missing: flags.ignore_missing,
            ignore_conflicts: flags.ignore_conflicts,
            id_column: flags.id_column,
            label_column: flags.label_column,
            exact: flags.exact_labels,
            rows: flags.label_rows,
            ..Self::default()
        }
    }
}

#[derive(Args)]
pub struct ClassFlags {
    /// The classes, one to a line, or a table with a description column; with it, labels are optional
    #[arg(long, value_name = "FILE", help_heading = "Labels")]
    classes: Option<PathBuf>,
}

impl ClassFlags {
    pub fn add_to(self, labels: LabelFlags) -> LabelSource {
        LabelSource { classes_file: self.classes, ..labels.into() }
    }
}
