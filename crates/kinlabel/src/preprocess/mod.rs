//! From the features of one or more views to the prepared space in which the default method works.

mod centre;
mod evidence;
mod space;

pub(crate) use self::centre::{Join, centred};
pub(crate) use self::space::Space;
pub use self::space::SpaceParams;
