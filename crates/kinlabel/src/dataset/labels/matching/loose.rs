//! Compares ids without the differences that typing and spreadsheets introduce.
//!
//! Folders may be missing from the start of what was typed or of the item's id, but not of both.

use std::borrow::Cow;
use std::sync::OnceLock;

use foldhash::{HashMap, HashMapExt, HashSet};
use itertools::Itertools;
use memchr::{memchr_iter, memrchr, memrchr_iter};
use unicode_normalization::UnicodeNormalization;

use super::fingerprint::{Fingerprint, fingerprint};
use crate::dataset::folder::is_image_extension;

/// The most matches that are listed. A name such as `1.jpg` can match an item in each of many folders.
const MOST_MATCHES: usize = 100;

/// Stands for an image's extension, of which there are few. It is 0 for none.
type Extension = u32;

/// One spelling for slashes, accents and a leading `./`.
pub(super) fn tidy(id: &str) -> Cow<'_, str> {
    let id = id.trim().trim_start_matches(['/', '\\']);
    let id: Cow<str> = if id.contains('\\') { id.replace('\\', "/").into() } else { id.into() };
    let is_a_name = |part: &[u8]| !matches!(part, b"" | b".");
    if id.is_ascii() && id.as_bytes().split(|&byte| byte == b'/').all(is_a_name) {
        return id;
    }
    id.split('/').filter(|part| is_a_name(part.as_bytes())).join("/").nfc().collect()
}

/// A tidy id in lower case, with a numbered file's name as a plain number.
struct LooseId {
    /// The folders and the file's name, without the extension.
    path: String,
    extension: Extension,
}

impl LooseId {
    fn new(tidied: &str) -> Self {
        let mut path = tidied.to_lowercase();
        let mut extension = 0;
        if let Some(dot) = memrchr(b'.', path.as_bytes()).filter(|&dot| is_image_extension(&path[dot + 1..])) {
            let spelling = match &path[dot + 1..] {
                "jpeg" => "jpg",
                "tiff" => "tif",
                other => other,
            };
            extension = spelling.bytes().fold(0, |code, letter| code << u8::BITS | Extension::from(letter));
            path.truncate(dot);
        }
        let name_start = memrchr(b'/', path.as_bytes()).map_or(0, |slash| slash + 1);
        if let Some(number) = whole_number(&path[name_start..]) {
            path.replace_range(name_start.., &number.to_string());
        }
        Self { path, extension }
    }

    /// The number of its folders.
    fn depth(&self) -> usize {
        memchr_iter(b'/', self.path.as_bytes()).count()
    }

    /// The path without its first folder, then without its second too, and so on.
    fn shorter_paths(&self) -> impl Iterator<Item = &str> {
        memchr_iter(b'/', self.path.as_bytes()).map(|slash| &self.path[slash + 1..])
    }

    /// The file's name with its last `depth` folders, if it has more.
    fn end(&self, depth: usize) -> Option<&str> {
        memrchr_iter(b'/', self.path.as_bytes()).nth(depth).map(|slash| &self.path[slash + 1..])
    }

    /// The folder that the file lies in.
    fn folder(&self) -> Option<&str> {
        let mut slashes = memrchr_iter(b'/', self.path.as_bytes());
        let end = slashes.next()?;
        Some(&self.path[slashes.next().map_or(0, |slash| slash + 1)..end])
    }
}

/// The number that a name stands for. A spreadsheet turns 007 into 7, and pandas turns 7 into 7.0.
fn whole_number(name: &str) -> Option<u128> {
    if !name.starts_with(|first: char| first.is_ascii_digit()) {
        return None;
    }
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

/// One id that has some path.
#[derive(Clone, Copy)]
struct Member {
    number: u32,
    extension: Extension,
    /// The place in [`PathIndex::others`] of the next with that path.
    next: Option<u32>,
}

/// Ids by a path of theirs.
struct PathIndex {
    first: HashMap<Fingerprint, Member>,
    others: Vec<Member>,
}

impl PathIndex {
    fn new(paths: Vec<(Fingerprint, Member)>) -> Self {
        let mut index = Self { first: HashMap::with_capacity(paths.len()), others: Vec::new() };
        // Backwards, so that each path lists its ids in order.
        for (path, member) in paths.into_iter().rev() {
            let put_before = |first: &mut Member| {
                index.others.push(*first);
                *first = Member { next: Some(index.others.len() as u32 - 1), ..member };
            };
            index.first.entry(path).and_modify(put_before).or_insert(member);
        }
        index
    }

    /// Adds the ids with this path whose extensions agree. A missing extension agrees with any.
    fn find(&self, path: &str, extension: Extension, numbers: &mut Vec<usize>) {
        let first = self.first.get(&fingerprint(path));
        let members = std::iter::successors(first, |member| Some(&self.others[member.next? as usize]));
        let agrees = |member: &&Member| member.extension == extension || member.extension == 0 || extension == 0;
        numbers.extend(members.take(MOST_MATCHES).filter(agrees).map(|member| member.number as usize));
    }
}

/// Some ids, which it knows by their numbers.
///
/// It is built on one thread. Others may be waiting for it, and work that this one took over from them would wait too.
pub(super) struct LooseIndex {
    ids: Vec<LooseId>,
    /// The depths that occur, in order.
    depths: Vec<usize>,
    whole: PathIndex,
    /// For each depth, the ends of the deeper ids. These and the folders are built when they are first needed.
    shortened: Vec<OnceLock<PathIndex>>,
    folders: OnceLock<HashSet<String>>,
}

impl LooseIndex {
    pub fn new<S: AsRef<str>>(ids: impl Iterator<Item = S>) -> Self {
        let ids = ids.map(|id| LooseId::new(&tidy(id.as_ref()))).collect_vec();
        let depths = ids.iter().map(LooseId::depth).dedup().sorted().dedup().collect_vec();
        let shortened = (0..depths.last().copied().unwrap_or(0)).map(|_| OnceLock::new()).collect();
        let whole = PathIndex::new(members(&ids).map(|(id, member)| (fingerprint(&id.path), member)).collect());
        Self { ids, depths, whole, shortened, folders: OnceLock::new() }
    }

    /// The ids that end with `tidied`, or else those that equal the longest possible end of it.
    pub fn find(&self, tidied: &str) -> Found {
        let typed = LooseId::new(tidied);
        let depth = typed.depth();
        let mut numbers = Vec::new();
        if self.depths.contains(&depth) {
            self.whole.find(&typed.path, typed.extension, &mut numbers);
        }
        if let Some(shortened) = self.shortened(depth) {
            shortened.find(&typed.path, typed.extension, &mut numbers);
        }
        if !numbers.is_empty() {
            return Found { numbers, dropped: 0 };
        }

        let shorter = (1..).zip(typed.shorter_paths());
        for (dropped, rest) in shorter.filter(|(dropped, _)| self.depths.contains(&(depth - dropped))) {
            // `tulip/1.jpg` does not mean a bare `1.jpg` when there is a folder `tulip`.
            if dropped == depth && typed.folder().is_some_and(|folder| self.folders().contains(folder)) {
                break;
            }
            self.whole.find(rest, typed.extension, &mut numbers);
            if !numbers.is_empty() {
                return Found { numbers, dropped };
            }
        }
        Found::default()
    }

    /// Nothing, if no id is deeper.
    fn shortened(&self, depth: usize) -> Option<&PathIndex> {
        let ends = members(&self.ids).filter_map(|(id, member)| Some((fingerprint(id.end(depth)?), member)));
        Some(self.shortened.get(depth)?.get_or_init(|| PathIndex::new(ends.collect())))
    }

    /// The name of every folder, at any depth.
    fn folders(&self) -> &HashSet<String> {
        let folders = self.ids.iter().flat_map(|id| id.path.rsplit('/').skip(1));
        self.folders.get_or_init(|| folders.unique().map(String::from).collect())
    }
}

fn members(ids: &[LooseId]) -> impl Iterator<Item = (&LooseId, Member)> {
    ids.iter().zip(0..).map(|(id, number)| (id, Member { number, extension: id.extension, next: None }))
}
