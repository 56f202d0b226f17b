//! Reads labels from tables, folder names and the caller, gives them to items, and saves them again.
//!
//! [`LabelSource::read`] collects an entry for each label from every source, settles their spelling, and checks that
//! the entries of an item agree. In a table, [`header`] and [`columns`] find where the labels lie, and [`matching`]
//! finds the item that an id means.

pub(crate) mod columns;
mod entries;
mod file;
mod header;
pub(crate) mod matching;
mod reader;
mod source;
mod spelling;
mod status;
pub(crate) mod store;

pub use self::reader::Annotations;
pub use self::source::{LabelRows, LabelSource};
pub use self::spelling::spelling_key;
pub use self::store::review_beside;
