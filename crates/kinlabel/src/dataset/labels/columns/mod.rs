//! Finds where the ids, the labels and the statuses lie in a table. The headings that it knows are in `dataset::names`.

mod folders;
mod grid;
mod header;
mod ids;
mod labels;
mod layout;
mod link;
mod status;

pub use self::grid::Grid;
pub use self::ids::{Evidence, IdColumns};
pub use self::labels::LabelColumns;
pub use self::layout::{Context, Layout};
