//! A researcher's measurements on items whose labels are all known: protocols, trials, scores and studies.

pub(crate) mod figure;
mod protocol;
pub(crate) mod retrieval;
mod score;
mod study;
pub(crate) mod trials;

pub use self::protocol::Protocol;
pub(crate) use self::protocol::Trial;
pub use self::retrieval::Measure;
pub use self::score::Score;
pub use self::study::{Dataset, Study};
