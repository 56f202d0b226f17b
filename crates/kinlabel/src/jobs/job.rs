//! What every job has: settings, a cache and threads.

use std::path::PathBuf;

use crate::cache::Cache;
use crate::config::{Command, Config, Context, Override, Settings};
use crate::dataset::{Input, Listing};
use crate::{Result, Run};

/// The settings, cache and threads with which a job is done. Each job is a method.
#[derive(Clone, Default)]
pub struct Job {
    /// The settings that were chosen.
    pub config: Config,
    /// Where results that need no labels are kept. By default, nowhere.
    pub cache: Cache,
    /// Threads, progress and cancellation.
    pub run: Run,
}

impl Job {
    /// A job with these [`Settings`], or with a [`Preset`](crate::Preset), on every core and without a cache.
    pub fn new(settings: impl Into<Config>) -> Self {
        Self { config: settings.into(), ..Self::default() }
    }

    /// The same job with one more option. Unlike a field of [`Settings`], an option is refused if it has no effect.
    pub fn with(mut self, option: Override) -> Self {
        self.config.overrides.set(option);
        self
    }

    /// The same for an option as it is typed on the command line, or a setting by its path. If that cannot be parsed,
    /// running the job gives the error.
    pub fn option(mut self, name: &str, value: impl ToString) -> Self {
        self.config.overrides.set_text_later(name, &value.to_string());
        self
    }

    /// Runs `work` on the job's threads, with notices and times of its own.
    pub(super) fn perform<T: Send>(&self, work: impl FnOnce(&Run) -> Result<T> + Send) -> Result<T> {
        let run = self.run.afresh();
        self.cache.begin_job();
        let result = run.install(|| work(&run))?;
        run.check_unchanged()?;
        self.cache.trim();
        Ok(result)
    }

    /// Lists the items of an input, and finds the settings in force for `command` on them.
    pub(super) fn begin<'a>(&self, command: Command, input: &Input<'a>, run: &Run) -> Result<(Listing<'a>, Settings)> {
        let listing = Listing::open(input, run)?;
        let settings = self.config.resolve(&Context::new(command, input, &listing.items))?;
        Ok((listing, settings))
    }

    /// The settings file, which is an input like any other.
    pub(super) fn settings_file(&self) -> Option<PathBuf> {
        self.config.file.as_ref().map(|file| file.path().into())
    }
}
