//! Finds the subject in the frames of fixed cameras, with no detector: the collection shows what the background is.
//!
//! [`scenes`] tells from a sample of tiny pictures whether the cameras are fixed. If so, a backbone gives the
//! [`Patches`] of each frame. A subject is then where a frame is [novel](novelty) beside the most similar frames, and
//! has the [appearance] that novel places have throughout the collection.

mod appearance;
mod heat;
mod locate;
mod novelty;
mod params;
mod patches;
pub mod scenes;

pub use self::locate::locate;
pub use self::params::SubjectParams;
pub use self::patches::Patches;
