//! Delimited text. The `csv` crate reads and writes it; here are the choice of dialect, and what spreadsheets need.

mod dialect;
mod reader;
mod writer;

pub use self::dialect::{BYTE_ORDER_MARK, count_line_ends, delimiter, delimiter_for};
pub use self::reader::Reader;
pub use self::writer::{RowBuffer, format_row, guard, mark_for, unguard, write_in_parallel, writer};
