//! Keys that stand for ids. With a million items the time goes on waiting for memory, so the indexes hold no text.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

/// Among 128 bits, two texts do not agree by chance.
pub(super) type Fingerprint = [u64; 2];

pub(super) fn fingerprint(text: &str) -> Fingerprint {
    [1, 2].map(|seed| FixedState::with_seed(seed).hash_one(text))
}
