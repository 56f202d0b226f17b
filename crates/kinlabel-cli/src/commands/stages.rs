//! The commands that run one stage.

use std::path::PathBuf;

use clap::Args;
use kinlabel::{ListsFormat, ListsOutput, Measure, Result, Shard};

use crate::flags::{BoxFlags, ItemFlags, JobFlags, LabelFlags, choice};

#[derive(Args)]
pub struct Embed {
    /// A folder of images, searched recursively
    folder: PathBuf,
    /// The features file: .npy, .npz, .csv, .tsv, .parquet or .safetensors
    #[arg(long, short, value_name = "FILE")]
    out: PathBuf,
    /// Embed only part I of N; `classify` takes the parts together
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    boxes: BoxFlags,
    #[command(flatten)]
    job: JobFlags<Self>,
}

impl Embed {
    pub fn run(self) -> Result<String> {
        let images =
            self.job.job()?.embed_with_boxes(&self.folder, self.boxes.boxes.as_deref(), self.shard, &self.out)?;
        Ok(format!("Wrote the features of {images} images to {}\n", self.out.display()))
    }
}

#[derive(Args)]
#[command(mut_arg("paths", |arg| arg.value_name("FEATURES").help("A features file, or the shards of one")))]
pub struct Project {
    #[command(flatten)]
    items: ItemFlags,
    /// The projection, in any format of features
    #[arg(long, short, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    job: JobFlags<Self>,
}

impl Project {
    pub fn run(self) -> Result<String> {
        let layout = self.job.job()?.project(&self.items.into(), &self.out)?;
        Ok(format!("Wrote {} items in {} dimensions to {}\n", layout.items(), layout.dimensions(), self.out.display()))
    }
}

#[derive(Args)]
struct ListsFlags {
    /// The ranked lists: .npy, or .txt for UDLF
    #[arg(long, short, value_name = "FILE")]
    out: PathBuf,
    /// The form of a .txt file [default: numbers]
    #[arg(long, value_parser = choice::<ListsFormat>())]
    format: Option<ListsFormat>,
}

impl From<ListsFlags> for ListsOutput {
    fn from(flags: ListsFlags) -> Self {
        Self { path: flags.out, format: flags.format, ..Self::default() }
    }
}

fn describe(out: &ListsOutput, measures: &[Measure]) -> String {
    let line = |Measure { name, before, after }: &Measure| match before {
        Some(before) => format!(
            "{name:<10} before {before:.4}  after {after:.4}  gain {:+.2}%\n",
            100.0 * (after - before) / before
        ),
        None => format!("{name:<10} {after:.4}\n"),
    };
    format!("{}Wrote ranked lists to {}\n", measures.iter().map(line).collect::<String>(), out.path.display())
}

#[derive(Args)]
#[command(mut_arg("paths", |arg| arg.value_name("FEATURES").help("A features file or a projection")))]
pub struct Rank {
    #[command(flatten)]
    items: ItemFlags,
    #[command(flatten)]
    out: ListsFlags,
    #[command(flatten)]
    labels: LabelFlags,
    #[command(flatten)]
    job: JobFlags<Self>,
}

impl Rank {
    pub fn run(self) -> Result<String> {
        let out = self.out.into();
        Ok(describe(&out, &self.job.job()?.rank(&self.items.into(), &self.labels.into(), &out)?))
    }
}

#[derive(Args)]
struct ListsInput {
    /// Ranked lists or a distance matrix: .npy or UDLF text
    lists: PathBuf,
    /// The items' ids, one to a line: UDLF's lists file
    #[arg(long, value_name = "FILE")]
    ids: Option<PathBuf>,
}

#[derive(Args)]
pub struct Rerank {
    #[command(flatten)]
    input: ListsInput,
    #[command(flatten)]
    out: ListsFlags,
    /// A further lists or features file to fuse in; repeatable
    #[arg(long, value_name = "FILE")]
    fuse: Vec<PathBuf>,
    /// Also write RFE's embeddings: .npy or .txt
    #[arg(long, value_name = "FILE")]
    embeddings: Option<PathBuf>,
    /// Also write each item's RFE component, or -1: .npy or .txt
    #[arg(long, value_name = "FILE")]
    components: Option<PathBuf>,
    #[command(flatten)]
    labels: LabelFlags,
    #[command(flatten)]
    job: JobFlags<Self>,
}

impl Rerank {
    pub fn run(self) -> Result<String> {
        let out = ListsOutput { embeddings: self.embeddings, components: self.components, ..self.out.into() };
        let measures = self.job.job()?.rerank(
            &self.input.lists,
            self.input.ids.as_deref(),
            &self.fuse,
            &self.labels.into(),
            &out,
        )?;
        Ok(describe(&out, &measures))
    }
}

#[derive(Args)]
pub struct Graph {
    #[command(flatten)]
    input: ListsInput,
    /// The edges: .npy, .csv or .tsv
    #[arg(long, short, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    job: JobFlags<Self>,
}

impl Graph {
    pub fn run(self) -> Result<String> {
        let edges = self.job.job()?.graph(&self.input.lists, self.input.ids.as_deref(), &self.out)?;
        Ok(format!("Wrote {edges} edges to {}\n", self.out.display()))
    }
}
