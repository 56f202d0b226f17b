//! Finds the item that somebody meant by an id.
//!
//! An exact match wins. Otherwise the id is compared [loosely](loose), as typed and then as a [web address](address).
//! An id that matches only without its first folders may be a file of the same name [somewhere else](elsewhere).

mod address;
mod elsewhere;
mod fingerprint;
mod loose;
mod matcher;

pub use self::matcher::{Match, Matcher};
