//! Excel and OpenDocument spreadsheets, read as a person sees them. They need the Cargo feature `workbooks`.

#[cfg(feature = "workbooks")]
mod cell;
#[cfg(not(feature = "workbooks"))]
mod disabled;
#[cfg(feature = "workbooks")]
mod grid;
#[cfg(feature = "workbooks")]
mod ods;
#[cfg(feature = "workbooks")]
mod reader;
#[cfg(feature = "workbooks")]
mod size;
#[cfg(test)]
#[cfg(feature = "workbooks")]
mod tests;

#[cfg(not(feature = "workbooks"))]
pub use self::disabled::read;
#[cfg(feature = "workbooks")]
pub use self::reader::read;
