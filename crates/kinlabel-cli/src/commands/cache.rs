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
        let (cache, folder) = (self.cache.cache(), self.cache.folder());
        let usage = cache.usage();
        let held = format!("{} entries, {:.1} MB", usage.entries, usage.bytes as f64 / 1e6);
        Ok(match self.action {
            Action::Show => format!("{}: {held}, of at most {} GB\n", folder.display(), self.cache.cache_gb),
            Action::Clear => cache.clear().map(|()| format!("Cleared {}: {held}\n", folder.display()))?,
        })
    }
}
