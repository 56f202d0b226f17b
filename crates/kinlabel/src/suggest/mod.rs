//! Which items to label next.

mod coverage;
mod file;

pub(crate) use self::coverage::most_useful;
pub(crate) use self::file::{add_file, check_file};
