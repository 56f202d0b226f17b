//! Flags that several commands share.

use std::marker::PhantomData;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgMatches, Args, FromArgMatches};
use kinlabel::settings::VariantNames;
use kinlabel::{
    Cache, Choices, Command, Destination, Input, Items, Job, LabelRows, LabelSource, OPTIONS, Preset, Result, Run,
    TableFormat,
};

use crate::progress::Progress;

pub const USUAL_OUT: &str = "kinlabel-out";

/// Parses one of the library's enums, and lists its values in the help.
pub fn choice<
    T: VariantNames + std::str::FromStr<Err: std::error::Error + Send + Sync> + Clone + Send + Sync + 'static,
>() -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(T::VARIANTS).try_map(|value| value.parse::<T>())
}

/// A command that runs a job.
pub trait Runs {
    const COMMAND: Command;
}

/// The library's options for the command `C`.
pub struct Options<C>(Vec<(String, String)>, PhantomData<C>);

impl<C: Runs> Args for Options<C> {
    fn augment_args(command: clap::Command) -> clap::Command {
        command.args(OPTIONS.iter().filter(|option| option.belongs_to(C::COMMAND)).map(|option| {
            let arg = Arg::new(option.name)
                .long(option.name)
                .value_name("VALUE")
                .help_heading("Method")
                .allow_negative_numbers(true);
            let lists =
                if C::COMMAND == Command::Evaluate && option.in_grid { "; takes a comma-separated list" } else { "" };
            match option.values {
                [] => arg.help(format!("{}{lists}", option.help)),
                // A grid's lists are split by the library.
                values if C::COMMAND == Command::Evaluate => {
                    arg.help(format!("{}{lists} [values: {}]", option.help, values.join(", ")))
                }
                values => arg.help(option.help).value_parser(PossibleValuesParser::new(values)).ignore_case(true),
            }
        }))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl<C> FromArgMatches for Options<C> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |name: &str| Some((name.to_string(), matches.try_get_one::<String>(name).ok()??.clone()));
        Ok(Self(OPTIONS.iter().filter_map(|option| given(option.name)).collect(), PhantomData))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|options| *self = options)
    }
}

#[derive(Args)]
pub struct CacheFlags {
    /// Where features, projections and graphs are kept [default: the user's cache folder]
    #[arg(long, env = "KINLABEL_CACHE", value_name = "DIR", help_heading = "Running")]
    cache_dir: Option<PathBuf>,
    /// The cache's size cap, in gigabytes
    #[arg(long, env = "KINLABEL_CACHE_GB", value_name = "GB", default_value_t = Cache::DEFAULT_LIMIT as f64 / 1e9, help_heading = "Running")]
    pub cache_gb: f64,
}

/// The cache that a command uses when no flag names one.
pub fn usual_cache() -> Result<Cache, clap::Error> {
    let matches = CacheFlags::augment_args(clap::Command::new("kinlabel")).try_get_matches_from(["kinlabel"])?;
    CacheFlags::from_arg_matches(&matches).map(|flags| flags.cache())
}

impl CacheFlags {
    pub fn folder(&self) -> PathBuf {
        self.cache_dir.clone().unwrap_or_else(|| dirs::cache_dir().unwrap_or_else(std::env::temp_dir).join("kinlabel"))
    }

    pub fn cache(&self) -> Cache {
        Cache::new(self.folder()).with_limit((self.cache_gb * 1e9) as u64)
    }
}

#[derive(Args)]
pub struct JobFlags<C: Runs> {
    /// The settings that the other options change
    #[arg(long, value_parser = choice::<Preset>(), help_heading = "Method")]
    preset: Option<Preset>,
    /// Any settings as TOML, such as the settings.toml of an earlier run
    #[arg(long, value_name = "FILE", help_heading = "Method")]
    config: Option<PathBuf>,
    #[command(flatten)]
    options: Options<C>,
    /// How many threads work; results do not depend on it [default: all cores]
    #[arg(long, value_name = "N", help_heading = "Running")]
    threads: Option<NonZeroUsize>,
    #[command(flatten)]
    cache: CacheFlags,
    /// Show no progress and no notices
    #[arg(long, short, help_heading = "Running")]
    quiet: bool,
    /// Show the seconds of each step
    #[arg(long, conflicts_with = "quiet", help_heading = "Running")]
    timings: bool,
}

impl<C: Runs> JobFlags<C> {
    pub fn job(self) -> Result<Job> {
        let run = self.threads.map_or(Ok(Run::default()), |threads| Run::default().with_threads(threads))?;
        let run = if self.quiet { run } else { run.with_observer(Arc::new(Progress::new(self.timings))) };
        Ok(Job {
            choices: Choices { preset: self.preset, config: self.config, options: self.options.0 },
            cache: self.cache.cache(),
            run,
        })
    }
}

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
        Self { ids: flags.ids, ..Items::Paths(flags.paths).into() }
    }
}

#[derive(Args)]
pub struct StartFlags {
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

impl StartFlags {
    pub fn with(&self, items: impl Into<Input<'static>>) -> Input<'static> {
        Input { lists: self.lists.clone(), edges: self.edges.clone(), fuse: self.fuse.clone(), ..items.into() }
    }
}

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
        let LabelFlags {
            labels: files,
            labels_from_folders: from_folders,
            id_column,
            label_column,
            exact_labels: exact,
            label_rows: rows,
        } = flags;
        Self { files, from_folders, id_column, label_column, exact, rows, ..Self::default() }
    }
}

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
    /// Also make a folder of links for each class, here
    #[arg(long, value_name = "DIR", help_heading = "Results")]
    export_folders: Option<PathBuf>,
}

impl From<ResultFlags> for Destination {
    fn from(flags: ResultFlags) -> Self {
        let (usual, ResultFlags { format, probabilities, export_folders, .. }) = (Self::new(&flags.out), flags);
        Self { format: format.unwrap_or(usual.format), probabilities, export_folders, ..usual }
    }
}
