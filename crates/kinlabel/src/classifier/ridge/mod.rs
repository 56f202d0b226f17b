//! The default classifier: a graph convolution, and kernel ridge regression in place of a trained network.

mod convolution;
mod kernel;
mod likeness;
mod params;
mod regression;
mod shares;

pub use self::convolution::convolve;
pub use self::kernel::{Inputs, Kernel};
pub use self::likeness::{Likeness, mean_of_two_largest};
pub use self::params::RidgeParams;
pub use self::regression::{Margin, choose_centres, graph_weight, margins, regress, scores};
pub use self::shares::favour_common_classes;
