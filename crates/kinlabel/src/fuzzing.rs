//! The ways in for the fuzz targets, to parsers that are otherwise private.

use crate::cache::{Key, entry};
use crate::data::{Features, Graph};
use crate::neighbors::Neighbors;
use crate::pipeline::NotedFeatures;
use crate::preprocess::Space;

/// Reads `bytes` as an entry of each kind, and as the payload of one whose checksum is right.
pub fn cache_entry(bytes: &[u8]) {
    let key = Key::of_bytes(&[]);
    for content in [bytes.into(), [entry::checksum(key, bytes).as_bytes(), bytes].concat()] {
        entry::decode::<NotedFeatures>(key, &content);
        entry::decode::<Features>(key, &content);
        entry::decode::<Graph>(key, &content);
        entry::decode::<Neighbors>(key, &content);
        entry::decode::<Space>(key, &content);
    }
}

/// Reads `bytes` as ranked lists or a matrix, with and without names.
pub fn udlf_text(bytes: &[u8]) {
    for names in [None, Some(&["a", "b", "1"].map(String::from)[..])] {
        let _ = crate::dataset::lists::from_text(&String::from_utf8_lossy(bytes), names);
    }
}
