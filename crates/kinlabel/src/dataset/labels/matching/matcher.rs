//! An index of the items' ids.

use std::path::Path;
use std::sync::OnceLock;

use foldhash::HashMap;
use itertools::Itertools;
use memchr::memchr_iter;
use rayon::prelude::*;

use super::address;
use super::elsewhere::Root;
use super::fingerprint::{Fingerprint, fingerprint};
use super::loose::{Found, LooseIndex, tidy};
use crate::data::Items;

/// What an id names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Match {
    Nothing,
    Item(usize),
    /// An item, if these folders before its id are the items' own.
    Below(Box<str>, usize),
    /// A file that has an item's name, in some other folder.
    Elsewhere,
    Several(Box<[usize]>),
}

impl Match {
    /// The item, if there is just one.
    pub fn item(&self) -> Option<usize> {
        match self {
            Self::Item(item) | Self::Below(_, item) => Some(*item),
            _ => None,
        }
    }
}

/// Finds items by their ids.
pub struct Matcher<'a> {
    ids: &'a [String],
    /// Further paths by which links reach an item. The loose indexes number them after the ids.
    aliases: &'a [(String, usize)],
    root: Root,
    /// These three are built when they are first needed.
    exact: OnceLock<ExactIndex>,
    loose: OnceLock<LooseIndex>,
    uploads: OnceLock<LooseIndex>,
}

struct ExactIndex {
    items: HashMap<Fingerprint, usize>,
    /// The length of the longest id. Most whole paths are longer, and are spared a search.
    longest: usize,
}

impl<'a> Matcher<'a> {
    /// Each of the `aliases` is a further id with the number of its item.
    pub fn new(ids: &'a [String], aliases: &'a [(String, usize)]) -> Self {
        let root = Root::new(None);
        Self { ids, aliases, root, exact: OnceLock::new(), loose: OnceLock::new(), uploads: OnceLock::new() }
    }

    /// A matcher that also knows the folder that the items lie in.
    pub fn of(items: &'a Items) -> Self {
        let folder = |image: &'a Path| image.ancestors().nth(Path::new(&items.ids[0]).components().count());
        let root = items.image(0).and_then(folder).filter(|root| !root.as_os_str().is_empty());
        Self { root: Root::new(root), ..Self::new(&items.ids, &items.aliases) }
    }

    /// Does now what the first search would do, so that a file can be read meanwhile.
    pub fn prepare(&self) {
        self.exact();
    }

    pub fn root(&self) -> &Root {
        &self.root
    }

    /// An item's own id.
    pub fn id(&self, item: usize) -> &str {
        &self.ids[item]
    }

    /// Whether `typed` is an id to the letter.
    pub fn is_exact(&self, typed: &str) -> bool {
        self.exactly(typed).is_some()
    }

    /// The one item that `typed` names.
    ///
    /// # Errors
    /// The items that fit it, if there are none or several.
    pub fn item(&self, typed: &str) -> Result<usize, Vec<usize>> {
        match self.find(typed) {
            Match::Item(item) | Match::Below(_, item) => Ok(item),
            Match::Several(items) => Err(items.into()),
            Match::Nothing | Match::Elsewhere => Err(Vec::new()),
        }
    }

    /// What each id of one file names. Only together do they show which lie in another folder.
    pub fn find_all<S: AsRef<str> + Sync>(&self, ids: &[S]) -> Vec<Match> {
        let mut matches: Vec<Match> = ids.par_iter().map(|id| self.find(id.as_ref())).collect();
        let mut uses = Vec::new();
        for found in &matches {
            if let Match::Below(prefix, item) = found {
                uses.push((&**prefix, *item));
            }
        }
        let others = self.root.others(&uses);
        let is_elsewhere = |found: &Match| matches!(found, Match::Below(prefix, _) if others.contains(&**prefix));
        for row in matches.iter().positions(is_elsewhere).collect_vec() {
            matches[row] = Match::Elsewhere;
        }
        matches
    }

    /// What one id names, taken on its own.
    pub fn find(&self, typed: &str) -> Match {
        if let Some(item) = self.exactly(typed) {
            return Match::Item(item);
        }
        if typed.is_empty() {
            return Match::Nothing;
        }
        let path = address::without_query(typed);
        let mut found = self.find_path(path);
        let decoded = if found == Match::Nothing { address::decoded(path) } else { None };
        if let Some(decoded) = &decoded {
            found = self.find_path(decoded);
        }
        if found == Match::Nothing
            && let Some(name) = address::upload_name(decoded.as_deref().unwrap_or(path))
        {
            let uploaded = |id: &str| address::name_on_upload(&tidy(id));
            let index = self.uploads.get_or_init(|| LooseIndex::new(self.names().map(uploaded)));
            found = self.choose(&index.find(&uploaded(name)).numbers, name);
        }
        found
    }

    fn find_path(&self, path: &str) -> Match {
        let tidied = tidy(path);
        if tidied != path
            && let Some(item) = self.exactly(&tidied)
        {
            return Match::Item(item);
        }
        let index = self.loose.get_or_init(|| LooseIndex::new(self.names()));
        let Found { numbers, dropped } = index.find(&tidied);
        let Some(slash) = memchr_iter(b'/', tidied.as_bytes()).take(dropped).last() else {
            return self.choose(&numbers, &tidied);
        };
        let start = if path.starts_with(['/', '\\']) { "/" } else { "" };
        match self.choose(&numbers, &tidied[slash + 1..]) {
            Match::Item(item) => Match::Below([start, &tidied[..slash]].concat().into(), item),
            other => other,
        }
    }

    /// Among several loose matches, one that is spelled as `tidied` is the one meant.
    fn choose(&self, numbers: &[usize], tidied: &str) -> Match {
        let items = numbers.iter().map(|&number| self.name(number).1);
        match items.clone().all_equal_value() {
            Ok(item) => Match::Item(item),
            Err(_) if numbers.is_empty() => Match::Nothing,
            Err(_) => match numbers.iter().map(|&number| self.name(number)).find(|(name, _)| tidy(name) == tidied) {
                Some((_, item)) => Match::Item(item),
                None => Match::Several(items.unique().collect()),
            },
        }
    }

    fn exactly(&self, typed: &str) -> Option<usize> {
        let ExactIndex { items, longest } = self.exact();
        if typed.len() > *longest { None } else { items.get(&fingerprint(typed)).copied() }
    }

    fn exact(&self) -> &ExactIndex {
        self.exact.get_or_init(|| {
            let aliases = self.aliases.iter().map(|(alias, item)| (fingerprint(alias), *item));
            let items = self.ids.iter().map(|id| fingerprint(id)).zip(0..).chain(aliases).collect();
            ExactIndex { items, longest: self.names().map(str::len).max().unwrap_or(0) }
        })
    }

    /// The ids, and then the aliases.
    fn names(&self) -> impl Iterator<Item = &str> {
        self.ids.iter().chain(self.aliases.iter().map(|(alias, _)| alias)).map(String::as_str)
    }

    /// One of the [names](Self::names), with its item.
    fn name(&self, number: usize) -> (&String, usize) {
        match self.ids.get(number) {
            Some(id) => (id, number),
            None => {
                let (alias, item) = &self.aliases[number - self.ids.len()];
                (alias, *item)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_match_as_people_and_programs_write_them() {
        let ids = ["rose/1.jpg", "tulip/1.jpg", "tulip/Caf\u{e9}.JPG", "2.png", "007", "rose/x.png", "rose/x.jpg"];
        let ids = ids.into_iter().chain(["rose/my cat (2).jpg", "50%25.jpg"]).map(String::from).collect_vec();
        let aliases = [("best/link.jpg".into(), 1)];
        let matcher = Matcher::new(&ids, &aliases);
        let cases: [(&str, &[usize]); 25] = [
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
            ("", &[]),
            ("/data/local-files/?d=photos/tulip/Caf%C3%A9.JPG", &[2]),
            ("/data/local-files/?d=rose%5C1.jpg", &[0]),
            ("https://example.org/rose/1.jpg?signature=a/b", &[0]),
            ("old/50%25.jpg", &[8]),
            ("/data/upload/1/3fa85f64-my_cat_2.jpg", &[7]),
            ("images/3fa85f64__2.png", &[3]),
            ("/data/upload/1/3fa85f64-1.jpg", &[0, 1]),
            ("/data/upload/1/20240501-2.png", &[3]),
            ("20240501-2.png", &[]),
        ];
        for (typed, items) in cases {
            assert_eq!(matcher.item(typed).map_or_else(|several| several, |item| vec![item]), items, "{typed}");
        }
    }
}
