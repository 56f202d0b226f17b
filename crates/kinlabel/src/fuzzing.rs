//! The ways in for the fuzz targets, to parsers that are otherwise private.

use crate::cache::{self, Key};
use crate::data::{Features, Graph};
use crate::embed::Embedding;
use crate::neighbors::Neighbors;
use crate::preprocess::Space;

/// Reads `bytes` as an entry of each kind, and as the payload of one whose checksum is right.
pub fn cache_entry(bytes: &[u8]) {
    let key = Key::of_bytes(&[]);
    for entry in [bytes.into(), [cache::checksum(key, bytes).as_bytes(), bytes].concat()] {
        cache::decode::<Embedding>(key, &entry);
        cache::decode::<Features>(key, &entry);
        cache::decode::<Graph>(key, &entry);
        cache::decode::<Neighbors>(key, &entry);
        cache::decode::<Space>(key, &entry);
    }
}

/// Reads `bytes` as ranked lists or a matrix, with and without names.
pub fn udlf_text(bytes: &[u8]) {
    for names in [None, Some(&["a", "b", "1"].map(String::from)[..])] {
        let _ = crate::dataset::lists::from_text(&String::from_utf8_lossy(bytes), names);
    }
}
