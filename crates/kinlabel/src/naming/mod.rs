//! What the names of the classes say about the rows, by a backbone that compares pictures with texts.
//!
//! Each class gets a few [`prompts`]. Their cosines to the rows become [`NameScores`], which need no labels. The labels
//! then show how far those can be [trusted](trust), and so turn them into a prior.

pub mod prompts;
mod scores;
mod trust;

pub use self::scores::{NameScores, cosines};
pub use self::trust::inverse_temperature;
