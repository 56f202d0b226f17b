//! Tells the items' own folder, as another machine names it, from another folder whose files have the same names.
//!
//! Cameras number their files, so `Site1/IMG_1.JPG` must not label the `IMG_1.JPG` in `Site2`. But
//! `C:\Pictures\IMG_1.JPG` is the same file before it was copied. A *prefix* is what stands before an item's id.

use std::path::{Component, Path, PathBuf};

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::loose::tidy;
use crate::dataset::names;

/// The folder of the items, both as it was given and without links. Features have none.
pub struct Root(Vec<PathBuf>);

/// The first place, from the end, at which a prefix and the root name different folders.
struct Fork<'a> {
    /// The number of folders below it that agree.
    agreeing: usize,
    /// The prefix up to and including the folder that differs.
    typed: &'a str,
    /// Likewise for the root.
    own: &'a Path,
}

impl Root {
    pub fn new(folder: Option<&Path>) -> Self {
        let Some(folder) = folder else { return Self(Vec::new()) };
        let given = std::path::absolute(folder).ok();
        let given = given.filter(|path| !path.components().contains(&Component::ParentDir));
        Self(given.into_iter().chain(folder.canonicalize().ok()).collect())
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.0.iter().any(|root| name_of(root) == name.to_lowercase())
    }

    /// Whether a folder of this name is evidently another of the root's kind.
    pub fn has_sibling(&self, name: &str) -> bool {
        !self.is_named(name) && self.0.iter().any(|root| is_sibling(name, root))
    }

    /// The prefixes that name some other folder. `uses` has each prefix of one file, with the item that it precedes.
    pub fn others<'a>(&self, uses: &[(&'a str, usize)]) -> HashSet<&'a str> {
        let prefixes: HashSet<&str> = uses.iter().map(|&(prefix, _)| prefix).collect();
        let starts: HashSet<String> = prefixes.iter().flat_map(|prefix| starts_of(prefix)).collect();
        let mut others = HashSet::default();
        let mut unknown = HashSet::default();
        for &prefix in &prefixes {
            let forks: Option<Vec<Fork>> = self.0.iter().map(|root| Fork::of(prefix, root)).collect();
            // Without a fork, the prefix is the root.
            let Some(forks) = forks else { continue };
            match forks.into_iter().max_by_key(|fork| fork.agreeing) {
                Some(fork) if fork.leads_elsewhere(&starts) => others.insert(prefix),
                Some(fork) if fork.agreeing > 0 => continue,
                _ => unknown.insert(prefix),
            };
        }
        if unknown.len() > 1 && share_an_item(uses.iter().filter(|(prefix, _)| unknown.contains(prefix))) {
            others.extend(unknown);
        }
        others
    }
}

/// Whether one item comes with two prefixes. Then its name does not identify it.
fn share_an_item<'a>(uses: impl IntoIterator<Item = &'a (&'a str, usize)>) -> bool {
    let mut prefix_of_item = HashMap::default();
    uses.into_iter().any(|&(prefix, item)| !prefix_of_item.entry(item).or_insert(prefix).eq_ignore_ascii_case(prefix))
}

/// `a`, `a/b` and `a/b/c` for `a/b/c`, in lower case.
fn starts_of(prefix: &str) -> impl Iterator<Item = String> {
    let ends = prefix.match_indices('/').map(|(slash, _)| slash).chain([prefix.len()]);
    ends.map(|end| prefix[..end].to_lowercase())
}

fn name_of(folder: &Path) -> String {
    tidy(&folder.file_name().unwrap_or_default().to_string_lossy()).to_lowercase()
}

impl<'a> Fork<'a> {
    /// Nothing, if the root ends with the prefix.
    fn of(prefix: &'a str, root: &'a Path) -> Option<Self> {
        let mut fork = Self { agreeing: 0, typed: prefix, own: root };
        loop {
            let (above, folder) = fork.split();
            if ["", ".."].contains(&folder) {
                return None;
            }
            if folder.to_lowercase() != name_of(fork.own) {
                return Some(fork);
            }
            let typed = above.strip_suffix('/').unwrap_or(above);
            fork = Self { agreeing: fork.agreeing + 1, typed, own: fork.own.parent()? };
        }
    }

    /// What was typed above the folder that differs, and that folder.
    fn split(&self) -> (&'a str, &'a str) {
        self.typed.split_at(self.typed.rfind('/').map_or(0, |slash| slash + 1))
    }

    /// `starts` are those of all the file's prefixes.
    fn leads_elsewhere(&self, starts: &HashSet<String>) -> bool {
        let (above, folder) = self.split();
        let own = name_of(self.own);
        if own.is_empty() {
            return false;
        }
        let file_names_both = starts.contains(&(above.to_lowercase() + &own));
        let splits = names::split_word(folder).zip(names::split_word(&own));
        let is_another_split = splits.is_some_and(|(typed, own)| typed != own);
        // A whole path may come from any machine, but a relative one says which folder it means.
        let is_relative = !self.typed.starts_with(['/', '~']) && !self.typed.contains(':');
        let names_its_folder = is_relative && self.agreeing == 0 && !names::PICTURE_FOLDERS.contains(folder);
        file_names_both || is_sibling(folder, self.own) || is_another_split || names_its_folder
    }
}

/// Whether a folder of this `name` lies beside `own`, or the two differ only in their numbers.
fn is_sibling(name: &str, own: &Path) -> bool {
    let without_digits = |name: &str| name.to_lowercase().replace(|letter: char| letter.is_ascii_digit(), "");
    if without_digits(name) == without_digits(&name_of(own)) {
        return true;
    }
    let is_plain_name = matches!(Path::new(name).components().exactly_one(), Ok(Component::Normal(_)));
    let beside = own.with_file_name(name);
    // It may be just a link to `own`.
    is_plain_name && beside.is_dir() && beside.canonicalize().ok() != own.canonicalize().ok()
}
