//! The ways in for the fuzz targets, to parsers that are otherwise private.

use std::path::Path;

use crate::cache::{Key, entry};
use crate::data::{Features, Graph, Items, Source};
use crate::dataset::labels::columns::Context;
use crate::dataset::labels::matching::Matcher;
use crate::dataset::labels::store::LabelFile;
use crate::dataset::labels::{LabelSource, item_table};
use crate::neighbors::Neighbors;
use crate::pipeline::Reading;
use crate::preprocess::Space;
use crate::run::Run;

/// Reads `bytes` as an entry of each kind, and as the payload of one whose checksum is right.
pub fn cache_entry(bytes: &[u8]) {
    let key = Key::of_bytes(&[]);
    for content in [bytes.into(), [entry::checksum(key, bytes).as_bytes(), bytes].concat()] {
        entry::decode::<(Vec<f32>, Reading)>(key, &content);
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

/// Reads `bytes` as a labels file and as a table of items. The first byte chooses the format and the options.
///
/// # Panics
/// If the item `q.jpg` gets a label from plain text that has no `q` in it.
pub fn labels(bytes: &[u8]) {
    let Some((&choice, content)) = bytes.split_first() else { return };
    let is_set = |bit: u8| choice >> bit & 1 == 1;
    let file = tempfile::Builder::new().suffix(if is_set(0) { ".json" } else { ".csv" }).tempfile().expect("a file");
    std::fs::write(&file, content).expect("written");
    let items = items();
    let source = LabelSource {
        ignore_missing: is_set(1),
        ignore_conflicts: is_set(2),
        exact: is_set(3),
        id_column: is_set(4).then(|| "1".into()),
        label_column: is_set(5).then(|| "b".into()),
        ..LabelSource::file(file.path())
    };
    let run = Run::default();
    let _ = item_table::read(file.path(), &items, &run);
    let _ = LabelFile::open(file.path(), &Context::new(&source, &Matcher::of(&items), &[]));
    let Ok(found) = source.read(&items, Some("c"), &run) else { return };
    let is_plain = content.iter().all(|byte| byte.is_ascii() && !b"%\\\"".contains(byte));
    let is_in_order = run.inputs().iter().flat_map(|input| &input.columns).any(|used| used.from.contains("order"));
    let is_named = content.iter().any(|byte| byte.eq_ignore_ascii_case(&b'q'));
    assert!(!is_plain || is_in_order || is_named || found.labels.name(0).is_none());
}

/// Matches each line of `bytes` as an id, to items that are its other lines.
///
/// # Panics
/// If an item's own id does not find it.
pub fn ids(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let lines: Vec<&str> = text.lines().collect();
    let own: Vec<String> = lines.iter().step_by(2).map(|&line| line.into()).collect();
    let sources = own.iter().map(|id| Source::Image(Path::new("Site2/photos").join(id))).collect();
    let items = Items { sources, ..Items::from_ids(own) };
    let matches = Matcher::of(&items).find_all(&lines);
    for (line, found) in lines.iter().zip(&matches).step_by(2) {
        assert_eq!(found.item().map(|item| items.ids[item].as_str()), Some(*line));
    }
}

fn items() -> Items {
    Items::from_ids(["q.jpg", "a/1.jpg", "b/1.jpg", "2.png", "0", "1", "\u{e9} x.JPG"].map(String::from).into())
}
