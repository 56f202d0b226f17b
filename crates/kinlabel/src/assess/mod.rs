//! x
pub(crate) mod folds;
pub(crate) mod retrieval;
