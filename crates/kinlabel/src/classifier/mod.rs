//! From a few labels to a probability of each class for every item.

pub(crate) mod baselines;
pub(crate) mod calibration;
mod kind;
mod lbfgs;
pub(crate) mod logistic;
pub(crate) mod network;
mod params;
pub(crate) mod ridge;
#[cfg(test)]
mod tests;

pub use self::kind::Classifier;
pub use self::params::{BaselineParams, NetworkParams};
pub use self::ridge::RidgeParams;
