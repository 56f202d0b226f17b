//! The flags that say what a job starts from.

use std::path::PathBuf;

use clap::Args;
use kinlabel::{Fuse, Grouping, Input, ItemsFrom, Result, Supplied};

#[derive(Args)]
pub struct ItemFlags {
    /// A folder of images, some image files, a features file (.npy, .npz, .csv, .tsv, .parquet, .safetensors), or the shards of one
    #[arg(required = true, value_name = "INPUT")]
    paths: Vec<PathBuf>,
    /// The ids of a features file's rows, one to a line
    #[arg(long, value_name = "FILE")]
    ids: Option<PathBuf>,
}

impl From<ItemFlags> for Input<'_> {
    fn from(flags: ItemFlags) -> Self {
        Self { ids: flags.ids, ..ItemsFrom::Paths(flags.paths).into() }
    }
}

#[derive(Args)]
pub struct BoxFlags {
    /// The box around each image's subject: MegaDetector's JSON, COCO, or a table
    #[arg(long, value_name = "FILE")]
    pub boxes: Option<PathBuf>,
}

/// What else is known of the items.
#[derive(Args)]
pub struct DetailFlags {
    /// A table of ids and any other columns, such as site and time; they are carried into the predictions
    #[arg(long = "items", value_name = "FILE")]
    columns_file: Option<PathBuf>,
    /// A further features file for the same items; repeatable
    #[arg(long = "view", value_name = "FILE")]
    views: Vec<PathBuf>,
    #[command(flatten)]
    boxes: BoxFlags,
}

impl DetailFlags {
    pub fn add_to(&self, items: impl Into<Input<'static>>) -> Input<'static> {
        Input {
            columns_file: self.columns_file.clone(),
            views: self.views.iter().cloned().map(Supplied::File).collect(),
            boxes: self.boxes.boxes.clone(),
            ..items.into()
        }
    }
}

#[derive(Args)]
pub struct GroupFlags {
    /// Items that agree in this column of --items or of the labels are of one site, patient or batch
    #[arg(long, value_name = "COLUMN")]
    group_column: Option<String>,
    /// Items in the same folder are of one site, patient or batch
    #[arg(long, conflicts_with = "group_column")]
    group_by_folder: bool,
}

impl GroupFlags {
    pub fn add_to(self, input: Input<'static>) -> Result<Input<'static>> {
        Ok(Input { groups: Grouping::of_options(self.group_column, self.group_by_folder)?, ..input })
    }
}

#[derive(Args)]
pub struct SupplyFlags {
    /// Start from these ranked lists (.npy or UDLF text)
    #[arg(long, value_name = "FILE", help_heading = "Method")]
    lists: Option<PathBuf>,
    /// Start from this graph (.npy or a table of source, target and perhaps weight)
    #[arg(long, value_name = "FILE", help_heading = "Method")]
    edges: Option<PathBuf>,
    /// A further backbone, features file or lists file whose ranked lists are fused in; repeatable
    #[arg(long, value_name = "SOURCE", help_heading = "Method")]
    fuse: Vec<String>,
}

impl SupplyFlags {
    pub fn add_to(&self, items: impl Into<Input<'static>>) -> Input<'static> {
        Input {
            lists: self.lists.clone().map(Supplied::File),
            edges: self.edges.clone().map(Supplied::File),
            fuse: self.fuse.iter().cloned().map(Fuse::Named).collect(),
            ..items.into()
        }
    }
}
