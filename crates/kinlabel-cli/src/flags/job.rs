//! The flags of every job: its settings, cache, threads and progress.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use kinlabel::{Cache, Config, Job, Preset, Result, Run};

use super::choice::choice;
use super::options::{Options, Runs};
use crate::progress::Progress;

#[derive(Args)]
pub struct CacheFlags {
    /// Where features, projections and graphs are kept [default: $KINLABEL_CACHE, or the user's cache folder]
    #[arg(long, value_name = "DIR", help_heading = "Running")]
    cache_dir: Option<PathBuf>,
    /// The cache's size cap, in gigabytes [default: $KINLABEL_CACHE_GB, or 20]
    #[arg(long, value_name = "GB", help_heading = "Running")]
    cache_gb: Option<f64>,
}

impl CacheFlags {
    pub fn cache(self) -> Result<Cache> {
        Cache::usual(self.cache_dir, self.cache_gb)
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
        let mut run = Run::default();
        if let Some(threads) = self.threads {
            run = run.with_threads(threads)?;
        }
        if !self.quiet {
            run = run.with_observer(Arc::new(Progress::new(self.timings)));
        }
        let config = Config::new(self.preset, self.config.as_deref(), self.options.parse()?)?;
        Ok(Job { config, cache: self.cache.cache()?, run })
    }
}
