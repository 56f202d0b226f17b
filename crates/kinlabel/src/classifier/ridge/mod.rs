//! The default classifier: a graph convolution, and kernel ridge regression in place of a trained network.

mod convolution;
mod kernel;
mod params;
mod regression;

pub use self::convolution::convolve;
pub use self::kernel::Inputs;
pub use self::params::RidgeParams;
pub use self::regression::{Margin, margins, scores};
