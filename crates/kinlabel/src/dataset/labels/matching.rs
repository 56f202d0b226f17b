//! Finds the item that somebody meant by an id.
//!
//! An exact match wins. Otherwise ids are compared as [`LooseId`]s, and folders may be missing from the start of what
//! was typed or of the item's id, but not of both.

use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;

use crate::dataset::folder::is_image_extension;

/// The most loose matches that are searched for one that differs only in its accents. The search is repeated for every
/// row of a file, and a name such as `1.jpg` can match an item in each of many folders.
const ACCENT_SEARCH_LIMIT: usize = 100;

/// An index of the items' ids.
pub struct Matcher<'a> {
    /// Each item's id in order, and then the aliases.
    names: Vec<Name<'a>>,
    exact: HashMap<&'a str, usize>,
    /// Built when it is first needed, which with exact ids is never.
    loose: OnceLock<LooseIndex>,
}

/// An item's id, or a further path by which a link reaches it.
struct Name<'a> {
    text: &'a str,
    item: usize,
}

impl<'a> Matcher<'a> {
    /// Each of the `aliases` is a further id with the number of its item.
    pub fn new(ids: &'a [String], aliases: &'a [(String, usize)]) -> Self {
        let own = ids.iter().enumerate().map(|(item, id)| Name { text: id, item });
        let aliases = aliases.iter().map(|(alias, item)| Name { text: alias, item: *item });
        let names = own.chain(aliases).collect_vec();
        let exact = names.iter().map(|name| (name.text, name.item)).collect();
        Self { names, exact, loose: OnceLock::new() }
    }

    /// An item's own id.
    pub fn id(&self, item: usize) -> &str {
        self.names[item].text
    }

    /// The one item that `typed` names.
    ///
    /// # Errors
    /// Its [candidates](Self::candidates), if there are none or several.
    pub fn item(&self, typed: &str) -> Result<usize, Vec<usize>> {
        // The usual case needs no allocation.
        if let Some(&item) = self.exact.get(typed) {
            return Ok(item);
        }
        let candidates = self.candidates(typed);
        if candidates.len() == 1 { Ok(candidates[0]) } else { Err(candidates) }
    }

    /// The items that fit `typed` best.
    pub fn candidates(&self, typed: &str) -> Vec<usize> {
        if let Some(&item) = self.exact.get(typed) {
            return vec![item];
        }
        let tidied = tidy(typed);
        if let Some(&item) = self.exact.get(tidied.as_str()) {
            return vec![item];
        }
        let index = self.loose.get_or_init(|| LooseIndex::new(&self.names));
        let found = index.find(&LooseId::new(typed));
        let names = found.iter().map(|&number| &self.names[number]);
        // Among several, one that differs only in how its accents are stored is the one meant.
        match names.clone().take(ACCENT_SEARCH_LIMIT).find(|name| tidy(name.text) == tidied) {
            Some(name) => vec![name.item],
            None => names.map(|name| name.item).unique().collect(),
        }
    }
}

/// One spelling for slashes, accents and a leading `./`.
fn tidy(id: &str) -> String {
    let id: String = id.trim().nfc().collect();
    id.split(['/', '\\']).filter(|part| !["", "."].contains(part)).join("/")
}

/// An id without the differences that typing and spreadsheets introduce.
struct LooseId {
    /// The folders and then the file name, in lower case and without an image's extension.
    parts: Vec<String>,
    extension: Option<String>,
}

impl LooseId {
    fn new(id: &str) -> Self {
        let id = tidy(id).to_lowercase();
        let (stem, extension) = match id.rsplit_once('.') {
            Some((stem, extension)) if is_image_extension(extension) => (stem, Some(extension.replace("jpeg", "jpg"))),
            _ => (id.as_str(), None),
        };
        let mut parts: Vec<String> = stem.split('/').map(String::from).collect();
        let file_name = parts.last_mut().expect("split yields a part");
        if let Some(number) = whole_number(file_name) {
            *file_name = number.to_string();
        }
        Self { parts, extension }
    }

    fn folders(&self) -> &[String] {
        &self.parts[..self.parts.len() - 1]
    }

    /// A missing extension agrees with any.
    fn agrees_in_extension(&self, other: &Self) -> bool {
        match (&self.extension, &other.extension) {
            (Some(own), Some(other)) => own == other,
            _ => true,
        }
    }
}

/// The number that a name stands for. A spreadsheet turns 007 into 7, and pandas turns 7 into 7.0.
fn whole_number(name: &str) -> Option<u128> {
    let digits = match name.split_once(['.', ',']) {
        Some((whole, fraction)) if fraction.bytes().all(|digit| digit == b'0') => whole,
        _ => name,
    };
    digits.parse().ok()
}

/// The [`Matcher`]'s names as loose ids, under the same numbers.
struct LooseIndex {
    ids: Vec<LooseId>,
    /// The ids that end with these parts, joined by slashes.
    by_suffix: HashMap<String, Vec<usize>>,
    /// The name of every folder, at any depth.
    folders: HashSet<String>,
}

impl LooseIndex {
    fn new(names: &[Name]) -> Self {
        let ids = names.iter().map(|name| LooseId::new(name.text)).collect_vec();
        let mut by_suffix: HashMap<String, Vec<usize>> = HashMap::default();
        for (number, id) in ids.iter().enumerate() {
            for first in 0..id.parts.len() {
                by_suffix.entry(id.parts[first..].join("/")).or_default().push(number);
            }
        }
        let folders = ids.iter().flat_map(LooseId::folders).cloned().collect();
        Self { ids, by_suffix, folders }
    }

    /// The ids that end with `typed`, or else those that equal the longest possible suffix of it.
    fn find(&self, typed: &LooseId) -> Vec<usize> {
        for dropped in 0..typed.parts.len() {
            let suffix = &typed.parts[dropped..];
            // `tulip/1.jpg` does not mean a bare `1.jpg` when there is a folder `tulip`.
            let dropped_every_folder = dropped > 0 && suffix.len() == 1;
            if dropped_every_folder && self.folders.contains(&typed.parts[dropped - 1]) {
                break;
            }
            let Some(with_suffix) = self.by_suffix.get(&suffix.join("/")) else { continue };
            let fits = |id: &LooseId| (dropped == 0 || id.parts.len() == suffix.len()) && id.agrees_in_extension(typed);
            let found = with_suffix.iter().copied().filter(|&number| fits(&self.ids[number])).collect_vec();
            if !found.is_empty() {
                return found;
            }
        }
        Vec::new()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_match_as_people_type_them() {
        let ids = ["rose/1.jpg", "tulip/1.jpg", "tulip/Caf\u{e9}.JPG", "2.png", "007", "rose/x.png", "rose/x.jpg"]
            .map(String::from);
        let aliases = [("best/link.jpg".into(), 1)];
        let matcher = Matcher::new(&ids, &aliases);
        let cases: [(&str, &[usize]); 15] = [
            ("rose\\1.jpg", &[0]),
            ("./rose/1.jpg", &[0]),
            ("/home/me/photos/rose/1.jpg", &[0]),
            ("C:\\Photos\\tulip\\1.jpg", &[1]),
            ("rose/1", &[0]),
            ("1.jpg", &[0, 1]),
            ("cafe\u{301}.jpg", &[2]),
            ("photos/2.png", &[3]),
            ("tulip/2.png", &[]),
            ("2.jpg", &[]),
            ("7", &[4]),
            ("7.0", &[4]),
            ("x", &[5, 6]),
            ("link.jpg", &[1]),
            ("lily/1.jpg", &[]),
        ];
        for (typed, items) in cases {
            assert_eq!(matcher.candidates(typed), items, "{typed}");
        }
    }
}
