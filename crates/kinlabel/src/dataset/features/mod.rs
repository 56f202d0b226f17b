//! Features files, in every format. [`read`] and [`write`] each have the one `match` on the format.

mod arrays;
mod file;
mod parquet;
mod reader;
mod roles;
mod table;
mod writer;

pub use self::reader::read;
pub use self::roles::{ColumnProfile, Content, Roles};
pub use self::writer::{paths, write};
