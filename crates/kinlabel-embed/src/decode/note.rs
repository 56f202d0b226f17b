//! What a user should know of an image that was read, but not whole.

use serde::{Deserialize, Serialize};

/// A way in which a picture is less than its file, or its file less than it should be. Its text is written for the
/// item's row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text explains it")]
pub enum Note {
    #[strum(to_string = "only the first picture of a stack was read")]
    Stack,
    #[strum(to_string = "some channels were left out")]
    MoreChannels,
    #[strum(to_string = "part of the file is missing")]
    CutShort,
}
