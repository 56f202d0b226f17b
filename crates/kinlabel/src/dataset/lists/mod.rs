//! Ranked lists as NumPy arrays and as UDLF's text files.

mod matrix;
mod reader;
mod writer;

#[cfg(fuzzing)]
pub use self::reader::from_text;
pub use self::reader::{read, read_if_lists};
pub use self::writer::{ListsFormat, classes_beside, paths, write, write_classes};
