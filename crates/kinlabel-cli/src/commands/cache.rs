//! The command that shows or clears the cache.

use clap::{Args, ValueEnum};
use kinlabel::Result;

use crate::flags::CacheFlags;

#[derive(Args)]
pub struct Cache {
    /// What to do
    #[arg(value_enum, default_value_t = Action::Show)]
    action: Action,
    #[command(flatten)]
    cache: CacheFlags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Action {
    /// Show where it is and how much it holds
    Show,
    /// Delete every entry
    Clear,
}

impl Cache {
    pub fn run(self) -> Result<String> {
        let cache = self.cache.cache()?;
        let folder = cache.folder().expect("the usual cache has one").display();
        let usage = cache.usage();
        let held = format!("{} entries, {:.1} MB", usage.entries, usage.bytes as f64 / 1e6);
        if self.action == Action::Clear {
            cache.clear()?;
            return Ok(format!("Cleared {folder}: {held}\n"));
        }
        Ok(format!("{folder}: {held}, of at most {} GB\n", cache.limit() as f64 / 1e9))
    }
}
