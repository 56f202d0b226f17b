//! Reads labels from tables, folder names and the caller, gives them to items, and saves them again.
//!
//! [`LabelSource::read`] collects a batch of entries from every source, takes out those that only say "no label",
//! settles the spelling of the rest, and reports at once all that cannot be given to an item. Every file, JSON too,
//! first becomes a table. In that, [`columns`] finds where the labels lie, and [`matching`] what an id means.

pub(crate) mod boxes;
pub(crate) mod columns;
mod entries;
mod file;
mod folders;
pub(crate) mod item_table;
mod json;
mod label_studio;
pub(crate) mod matching;
mod memory;
mod mismatches;
mod open;
mod reader;
mod sheets;
mod source;
mod spelling;
pub(crate) mod store;
mod table;
mod unlabelled;

pub use self::reader::Annotations;
pub use self::source::{LabelRows, LabelSource};
pub use self::spelling::spelling_key;
pub use self::store::review_beside;
pub use self::unlabelled::means_no_label;
