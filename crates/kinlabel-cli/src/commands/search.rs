//! The command that finds items.

use std::path::PathBuf;

use clap::Args;
use kinlabel::{Hit, Input, Query, Result};

use crate::flags::{BoxFlags, JobFlags};

#[derive(Args)]
pub struct Search {
    /// A folder of images, a features file, or a folder of shards
    input: PathBuf,
    /// What the pictures should show, in any language that the backbone knows
    #[arg(required_unless_present = "like", conflicts_with = "like")]
    text: Option<String>,
    /// Look for items like this one, or like an image file from elsewhere
    #[arg(long, value_name = "ID")]
    like: Option<String>,
    /// How many items to list [default: 100]
    #[arg(long, short = 'n', value_name = "N")]
    count: Option<usize>,
    /// Write the list to this .csv file, and not to standard output
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The ids of a features file's rows, one to a line
    #[arg(long, value_name = "FILE")]
    ids: Option<PathBuf>,
    #[command(flatten)]
    boxes: BoxFlags,
    #[command(flatten)]
    job: JobFlags<Self>,
}

impl Search {
    pub fn run(self) -> Result<String> {
        let input = Input { ids: self.ids, boxes: self.boxes.boxes, ..Input::path(self.input) };
        let query = Query::either(self.text, self.like)?;
        let hits = self.job.job()?.search(&input, &query, self.count, self.out.as_deref())?;
        Ok(match self.out {
            Some(out) => format!("Wrote {} items to {}\n", hits.len(), out.display()),
            None => Hit::to_csv(&hits),
        })
    }
}
