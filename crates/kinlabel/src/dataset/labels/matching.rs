//! Finds the item that somebody meant by an id.

use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;

use crate::dataset::folder::is_image_extension;

pub struct Matcher<'a> {
    /// Each id, and each further path by which a link reaches an item.
    names: Vec<(&'a str, usize)>,
    exact: HashMap<&'a str, usize>,
    loose: OnceLock<LooseIndex>,
}

/// An id without the differences that typing and spreadsheets introduce.
struct Loose {
    /// Folders and file name, without an image's extension.
    parts: Vec<String>,
    extension: Option<String>,
}

struct LooseIndex {
    names: Vec<Loose>,
    /// The names that end with these parts, joined.
    by_ending: HashMap<String, Vec<usize>>,
    folders: HashSet<String>,
}

/// One spelling for slashes, accents and a leading `./`.
fn tidy(id: &str) -> String {
    let id: String = id.trim().nfc().collect();
    id.split(['/', '\\']).filter(|part| !["", "."].contains(part)).join("/")
}

impl Loose {
    fn new(id: &str) -> Self {
        let id = tidy(id).to_lowercase();
        let (stem, extension) = match id.rsplit_once('.') {
            Some((stem, extension)) if is_image_extension(extension) => (stem, Some(extension.replace("jpeg", "jpg"))),
            _ => (id.as_str(), None),
        };
        let mut parts: Vec<String> = stem.split('/').map(String::from).collect();
        let name = parts.last_mut().expect("split yields a part");
        // A spreadsheet turns 007 into 7, and pandas turns 7 into 7.0.
        let whole = name.split_once(['.', ',']).filter(|(_, zeros)| zeros.bytes().all(|byte| byte == b'0'));
        if let Ok(number) = whole.map_or(name.as_str(), |(whole, _)| whole).parse::<u128>() {
            *name = number.to_string();
        }
        Self { parts, extension }
    }
}

impl<'a> Matcher<'a> {
    pub fn new(ids: &'a [String], aliases: &'a [(String, usize)]) -> Self {
        let aliases = aliases.iter().map(|(alias, item)| (alias.as_str(), *item));
        let names: Vec<_> = ids.iter().map(String::as_str).zip(0..).chain(aliases).collect();
        Self { exact: names.iter().copied().collect(), names, loose: OnceLock::new() }
    }

    fn index(&self) -> &LooseIndex {
        self.loose.get_or_init(|| {
            let names: Vec<Loose> = self.names.iter().map(|(name, _)| Loose::new(name)).collect();
            let mut by_ending: HashMap<String, Vec<usize>> = HashMap::default();
            for (number, name) in names.iter().enumerate() {
                (0..name.parts.len())
                    .for_each(|from| by_ending.entry(name.parts[from..].join("/")).or_default().push(number));
            }
            let folders = names.iter().flat_map(|name| name.parts.iter().rev().skip(1).cloned()).collect();
            LooseIndex { names, by_ending, folders }
        })
    }

    /// The item that `typed` names, or else its [candidates](Self::candidates).
    pub fn item(&self, typed: &str) -> Result<usize, Vec<usize>> {
        let loosely = || self.candidates(typed).try_into().map(|[item]: [usize; 1]| item);
        self.exact.get(typed).copied().map_or_else(loosely, Ok)
    }

    /// The items that fit `typed` best. Exactly one is a match.
    pub fn candidates(&self, typed: &str) -> Vec<usize> {
        if let Some(&item) = self.exact.get(typed).or_else(|| self.exact.get(tidy(typed).as_str())) {
            return vec![item];
        }
        let (index, loose) = (self.index(), Loose::new(typed));
        for dropped in 0..loose.parts.len() {
            let ending = &loose.parts[dropped..];
            let fits = |&number: &usize| {
                let name = &index.names[number];
                // Folders may be missing from what was typed, or from the id, but not from both.
                (dropped == 0 || name.parts.len() == ending.len())
                    && loose.extension.as_ref().zip(name.extension.as_ref()).is_none_or(|(a, b)| a == b)
            };
            let mut found: Vec<usize> =
                index.by_ending.get(&ending.join("/")).into_iter().flatten().copied().filter(fits).collect();
            // Among several, one that differs only in how its accents are stored is the one meant.
            let typed = tidy(typed);
            if let Some(&same) = found.iter().take(100).find(|&&number| tidy(self.names[number].0) == typed) {
                found = vec![same];
            }
            if !found.is_empty() {
                // `tulip/1.jpg` does not mean a loose `1.jpg` when there is a folder `tulip`.
                let names_another_folder =
                    dropped > 0 && ending.len() == 1 && index.folders.contains(&loose.parts[dropped - 1]);
                return found
                    .into_iter()
                    .filter(|_| !names_another_folder)
                    .map(|number| self.names[number].1)
                    .unique()
                    .collect();
            }
        }
        Vec::new()
    }

    pub fn id(&self, item: usize) -> &str {
        self.names[item].0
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
