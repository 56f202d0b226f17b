//! An index of the items' ids.

use std::path::Path;
use std::sync::OnceLock;

use foldhash::HashMap;
use itertools::Itertools;
use rayon::prelude::*;

use super::address;
use super::elsewhere::Root;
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
    /// Each item's id in order, and then the aliases.
    names: Vec<Name<'a>>,
    root: Root,
    exact: HashMap<&'a str, usize>,
    /// These two are built when they are first needed, which with exact ids is never.
    loose: OnceLock<LooseIndex>,
    uploads: OnceLock<LooseIndex>,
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
        Self { names, root: Root::new(None), exact, loose: OnceLock::new(), uploads: OnceLock::new() }
    }

    /// A matcher that also knows the folder that the items lie in.
    pub fn of(items: &'a Items) -> Self {
        let folder = |image: &'a Path| image.ancestors().nth(Path::new(&items.ids[0]).components().count());
        let root = items.image(0).and_then(folder).filter(|root| !root.as_os_str().is_empty());
        Self { root: Root::new(root), ..Self::new(&items.ids, &items.aliases) }
    }

    /// An item's own id.
    pub fn id(&self, item: usize) -> &str {
        self.names[item].text
    }

    /// Whether `typed` is an id to the letter.
    pub fn is_exact(&self, typed: &str) -> bool {
        self.exact.contains_key(typed)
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
        if let Some(&item) = self.exact.get(typed) {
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
            let index = self.uploads.get_or_init(|| LooseIndex::new(self.names.iter().map(|own| uploaded(own.text))));
            found = self.choose(&index.find(&uploaded(name)).numbers, name);
        }
        found
    }

    fn find_path(&self, path: &str) -> Match {
        let tidied = tidy(path);
        if tidied != path
            && let Some(&item) = self.exact.get(tidied.as_str())
        {
            return Match::Item(item);
        }
        let index = self.loose.get_or_init(|| LooseIndex::new(self.names.iter().map(|name| name.text)));
        let Found { numbers, dropped } = index.find(&tidied);
        let Some((slash, _)) = tidied.match_indices('/').take(dropped).last() else {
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
        let names = numbers.iter().map(|&number| &self.names[number]);
        match names.clone().map(|name| name.item).all_equal_value() {
            Ok(item) => Match::Item(item),
            Err(_) if numbers.is_empty() => Match::Nothing,
            Err(_) => match names.clone().find(|name| tidy(name.text) == tidied) {
                Some(name) => Match::Item(name.item),
                None => Match::Several(names.map(|name| name.item).unique().collect()),
            },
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
