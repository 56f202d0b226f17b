//! Whole jobs, from paths or arrays to results and files. Each command is a method of [`Job`], in a file of its name.

mod classify;
mod confidence_features;
mod destination;
mod embed;
mod evaluate;
mod job;
mod labelling;
mod learning;
mod predict;
mod review;
mod search;
#[cfg(test)]
mod stage_versions;
mod stages;
mod suggest;
mod summary;
mod summary_text;

pub use self::classify::Classification;
pub use self::destination::{Destination, TableFormat};
pub use self::evaluate::Evaluation;
pub use self::job::Job;
pub use self::review::Review;
pub use self::search::{Hit, Query};
pub use self::stages::ListsOutput;
pub use self::suggest::Suggestion;
pub use self::summary::{Counts, Group, Summary, Suspect};
