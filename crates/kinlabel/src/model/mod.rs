//! The saved model, which labels new items without the collection that it was learnt from.

mod distillation;
mod examples;
mod file;
mod inductive;
mod scorer;

pub(crate) use self::distillation::Teacher;
pub use self::inductive::Model;
