//! Flags that several commands share, each group with the library value that it becomes.

mod choice;
mod input;
mod job;
mod labels;
mod options;
mod results;

pub use self::choice::choice;
pub use self::input::{BoxFlags, DetailFlags, GroupFlags, ItemFlags, SupplyFlags};
pub use self::job::{CacheFlags, JobFlags};
pub use self::labels::{ClassFlags, LabelFlags};
pub use self::options::Runs;
pub use self::results::{ResultFlags, USUAL_OUT};
