//! The bytes of an entry: a checksum, and then the value in postcard's format.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::key::Key;

pub fn payload(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("results are plain data")
}

/// Covers the key too, so that an entry under another's name is refused.
pub fn checksum(key: Key, payload: &[u8]) -> blake3::Hash {
    blake3::keyed_hash(key.bytes(), payload)
}

/// The value of an entry, unless it is damaged.
pub fn decode<T: DeserializeOwned>(key: Key, entry: &[u8]) -> Option<T> {
    let (stored, payload) = entry.split_first_chunk::<{ blake3::OUT_LEN }>()?;
    if checksum(key, payload) != *stored {
        return None;
    }
    postcard::from_bytes(payload).ok()
}
