//! Which items to label next.

mod coverage;
mod doubts;
mod file;
mod sample;

pub(crate) use self::coverage::most_useful;
pub(crate) use self::doubts::most_doubtful;
pub(crate) use self::file::{add_file, check_file};
pub(crate) use self::sample::{Choice, RandomSample};
