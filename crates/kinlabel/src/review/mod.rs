//! The record of a review: the answers that a person gives on the page, saved into their labels file.

mod ledger;

pub use self::ledger::Answer;
pub(crate) use self::ledger::Ledger;
