//! Settings, and the chain of stages from images, features, ranked lists or a graph to probabilities.

mod choices;
pub(crate) mod collection;
pub(crate) mod input;
pub(crate) mod learner;
pub(crate) mod options;
mod settings;
pub(crate) mod stages;

pub use choices::Choices;
pub use input::{Input, Items};
pub use options::{Command, OPTIONS, SettingOption};
pub use settings::{NodeFeatures, Preset, Projection, Settings, Switch};
