//! The refinement: the unlabelled rows teach which directions tell classes apart and which are noise.

mod head;
mod params;
mod refiner;

pub(crate) use self::head::{Head, scatter};
pub use self::params::RefineParams;
pub(crate) use self::refiner::{Refiner, Start, clamp_labels};
