//! Compares ids without the differences that typing and spreadsheets introduce.
//!
//! Folders may be missing from the start of what was typed or of the item's id, but not of both.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashMapExt, HashSet};
use unicode_normalization::UnicodeNormalization;

use crate::dataset::folder::is_image_extension;

/// The most matches that are listed. A name such as `1.jpg` can match an item in each of many folders.
const MOST_MATCHES: usize = 100;

/// One spelling for slashes, accents and a leading `./`.
pub(super) fn tidy(id: &str) -> String {
    let mut tidied = String::with_capacity(id.len());
    for part in id.trim().split(['/', '\\']).filter(|part| !["", "."].contains(part)) {
        if !tidied.is_empty() {
            tidied.push('/');
        }
        tidied.push_str(part);
    }
    if tidied.is_ascii() { tidied } else { tidied.nfc().collect() }
}

/// A tidy id in lower case, with a numbered file's name as a plain number.
struct LooseId {
    text: String,
    /// Where an image's extension starts in `text`, or else its length.
    path_end: usize,
}

impl LooseId {
    fn new(tidied: &str) -> Self {
        let mut text = tidied.to_lowercase();
        let dot = text.rfind('.').filter(|&dot| is_image_extension(&text[dot + 1..]));
        let mut path_end = dot.unwrap_or(text.len());
        let name_start = text[..path_end].rfind('/').map_or(0, |slash| slash + 1);
        if let Some(number) = whole_number(&text[name_start..path_end]) {
            let digits = number.to_string();
            text.replace_range(name_start..path_end, &digits);
            path_end = name_start + digits.len();
        }
        Self { text, path_end }
    }

    /// The folders and the file's name, without the extension.
    fn path(&self) -> &str {
        &self.text[..self.path_end]
    }

    fn extension(&self) -> &str {
        match &self.text[self.path_end..] {
            ".jpeg" => ".jpg",
            ".tiff" => ".tif",
            other => other,
        }
    }

    /// A missing extension agrees with any.
    fn agrees_in_extension(&self, other: &Self) -> bool {
        self.extension().is_empty() || other.extension().is_empty() || self.extension() == other.extension()
    }

    /// The path without its first folder, then without its second too, and so on.
    fn shorter_paths(&self) -> impl Iterator<Item = &str> {
        self.path().match_indices('/').map(|(slash, _)| &self.path()[slash + 1..])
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

/// The ids that fit what was typed, once its first `dropped` folders are left out.
#[derive(Default)]
pub(super) struct Found {
    pub numbers: Vec<usize>,
    pub dropped: usize,
}

/// Numbers by the hash of a path. With a million items, a list for each path would take most of the time.
#[derive(Default)]
struct PathIndex {
    first: HashMap<u64, usize>,
    /// A number, and the place in this list of the next with the same hash.
    chain: Vec<(usize, Option<usize>)>,
}

impl PathIndex {
    /// The paths come with their numbers in falling order, so that each chain rises.
    fn new<'a>(paths: impl Iterator<Item = (usize, &'a str)>) -> Self {
        let mut index = Self { first: HashMap::with_capacity(paths.size_hint().0), chain: Vec::new() };
        for (number, path) in paths {
            let next = index.first.insert(FixedState::default().hash_one(path), index.chain.len());
            index.chain.push((number, next));
        }
        index
    }

    /// The numbers of this path, and of any other with the same hash.
    fn get(&self, path: &str) -> impl Iterator<Item = usize> {
        let first = self.first.get(&FixedState::default().hash_one(path)).copied();
        std::iter::successors(first, |&place| self.chain[place].1).map(|place| self.chain[place].0)
    }
}

/// Some ids, which it knows by their numbers.
pub(super) struct LooseIndex {
    ids: Vec<LooseId>,
    whole: PathIndex,
    shortened: PathIndex,
    /// The name of every folder, at any depth.
    folders: HashSet<String>,
}

impl LooseIndex {
    /// Builds on one thread. The others wait for it, and work that this one took over from them would wait too.
    pub fn new<S: AsRef<str>>(ids: impl Iterator<Item = S>) -> Self {
        let ids: Vec<LooseId> = ids.map(|id| LooseId::new(&tidy(id.as_ref()))).collect();
        let numbered = || ids.iter().enumerate().rev();
        let whole = PathIndex::new(numbered().map(|(number, id)| (number, id.path())));
        let shorter = numbered().flat_map(|(number, id)| id.shorter_paths().map(move |path| (number, path)));
        let shortened = PathIndex::new(shorter);
        let folders: HashSet<&str> = ids.iter().flat_map(|id| id.path().rsplit('/').skip(1)).collect();
        let folders = folders.into_iter().map(String::from).collect();
        Self { ids, whole, shortened, folders }
    }

    /// The ids that end with `tidied`, or else those that equal the longest possible end of it.
    pub fn find(&self, tidied: &str) -> Found {
        let typed = LooseId::new(tidied);
        let path = typed.path();
        let ends_so = |&number: &usize| self.ids[number].shorter_paths().any(|shorter| shorter == path);
        let longer = self.shortened.get(path).filter(ends_so);
        let numbers = self.agreeing(self.with_path(path).chain(longer), &typed);
        if !numbers.is_empty() {
            return Found { numbers, dropped: 0 };
        }

        for ((dropped, rest), folder) in (1..).zip(typed.shorter_paths()).zip(path.split('/')) {
            // `tulip/1.jpg` does not mean a bare `1.jpg` when there is a folder `tulip`.
            if !rest.contains('/') && self.folders.contains(folder) {
                break;
            }
            let numbers = self.agreeing(self.with_path(rest), &typed);
            if !numbers.is_empty() {
                return Found { numbers, dropped };
            }
        }
        Found::default()
    }

    fn with_path(&self, path: &str) -> impl Iterator<Item = usize> {
        self.whole.get(path).filter(move |&number| self.ids[number].path() == path)
    }

    fn agreeing(&self, numbers: impl Iterator<Item = usize>, typed: &LooseId) -> Vec<usize> {
        numbers.take(MOST_MATCHES).filter(|&number| self.ids[number].agrees_in_extension(typed)).collect()
    }
}
