//! The saved model, which labels new items without the collection that it was learnt from.

mod file;
mod inductive;

pub use self::inductive::Model;
