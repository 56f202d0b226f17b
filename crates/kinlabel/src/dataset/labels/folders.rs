//! Takes the items' classes from the folders that they lie in.

use std::num::NonZeroUsize;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::entries::{Batch, Origin};
use crate::data::Items;
use crate::dataset::names;
use crate::error::first_few;
use crate::{Error, Remedy, Result, Run};

/// An item's folders, from the top.
struct Placed<'a> {
    item: usize,
    folders: Vec<&'a str>,
}

/// What lies directly in one folder.
#[derive(Default)]
struct Content<'a> {
    has_items: bool,
    folders: HashSet<&'a str>,
}

/// The class of each item is its folder at `level`, from 1. Without that, it is its first that is not a mere container.
///
/// # Errors
/// If it is not evident at which level the classes lie.
pub(super) fn read(items: &Items, level: Option<NonZeroUsize>, is_only_source: bool, run: &Run) -> Result<Batch> {
    let aliases = items.aliases.iter().map(|(alias, item)| (alias, *item));
    let placed = items.ids.iter().zip(0..).chain(aliases).map(|(id, item)| Placed::new(id, item)).collect_vec();
    let depth = match level {
        Some(level) => level.get() - 1,
        None => depth_of_classes(&placed, is_only_source, run)?,
    };

    let mut batch = Batch::new("the folders");
    batch.understood.took("labels", format!("level {}", depth + 1));
    let origin = Origin::new("", "its folder");
    for one in &placed {
        // `test/images` holds no class.
        if let Some(folder) = one.folder_at(depth).filter(|&folder| depth == 0 || folder != names::IMAGES) {
            batch.add_for(one.item, folder, origin.clone());
        }
    }
    Ok(batch)
}

impl<'a> Placed<'a> {
    fn new(id: &'a str, item: usize) -> Self {
        let folders = id.rsplit_once('/').map_or(Vec::new(), |(folders, _)| folders.split('/').collect());
        Self { item, folders }
    }

    /// Nothing, if the item lies higher up, or that folder or one above it says that it has no label.
    fn folder_at(&self, depth: usize) -> Option<&'a str> {
        let folders = self.folders.get(..=depth)?;
        if folders.iter().any(|folder| is_unlabelled(folder)) { None } else { Some(folders[depth]) }
    }
}

fn is_unlabelled(folder: &str) -> bool {
    let says_so =
        names::NO_LABEL_WORDS.contains(folder) || names::words(folder).any(|word| names::NO_LABEL_WORDS.contains(word));
    says_so || folder.trim().is_empty() || folder == names::UNSURE_FOLDER || names::UNLABELLED_FOLDERS.contains(folder)
}

/// The number of levels of containers above the classes.
fn depth_of_classes(placed: &[Placed], is_only_source: bool, run: &Run) -> Result<usize> {
    let mut depth = 0;
    loop {
        let mut contents: HashMap<&str, Content> = HashMap::default();
        for one in placed {
            let Some(folder) = one.folder_at(depth) else { continue };
            let content = contents.entry(folder).or_default();
            match one.folders.get(depth + 1) {
                Some(inner) => content.folders.extend([*inner]),
                None => content.has_items = true,
            }
        }
        if !are_containers(&contents, is_only_source)? {
            notice_repeated_folders(&contents, depth, run);
            return Ok(depth);
        }
        depth += 1;
    }
}

/// Whether the folders of one level only hold the classes. A name alone is not enough, since `train` is a class too.
fn are_containers(contents: &HashMap<&str, Content>, is_only_source: bool) -> Result<bool> {
    if let Ok((folder, only)) = contents.iter().exactly_one() {
        let is_named = names::split_word(folder).is_some() || names::PICTURE_FOLDERS.contains(folder);
        // One class alone is nothing to learn from.
        return Ok(!only.folders.is_empty() && (is_named || (is_only_source && !only.has_items)));
    }
    // `positive_test` and `negative_test` are not two splits.
    let splits = contents.keys().filter_map(|folder| names::split_word(folder)).collect_vec();
    if splits.len() > 1 && splits.iter().all_equal() {
        return Ok(false);
    }
    if !contents.is_empty() && splits.len() == contents.len() {
        let hold_folders = contents.values().any(|content| !content.folders.is_empty());
        return Ok(hold_folders || contents.keys().all(|folder| names::is_only_a_split(folder)));
    }
    let could_be_split = |folder: &str, content: &Content| {
        names::split_word(folder).is_some() && !content.has_items && content.folders.len() > 1
    };
    match contents.iter().filter(|(folder, content)| could_be_split(folder, content)).map(|(folder, _)| folder).min() {
        None => Ok(false),
        Some(folder) => {
            let problem = format!("cannot tell whether the folder {folder:?} is a class or holds the classes");
            Err(Error::usage(problem, Remedy::Give(&["folder-level"])))
        }
    }
}

/// The same folders within several classes may be the real classes, as in `site/species`.
fn notice_repeated_folders(contents: &HashMap<&str, Content>, depth: usize, run: &Run) {
    let repeated = contents.values().flat_map(|content| &content.folders).duplicates().sorted().collect_vec();
    if repeated.len() > 1 {
        run.notice(format!(
            "the classes are the folders at level {}. If they should be {}, set the folder level to {}",
            depth + 1,
            first_few(repeated.iter().map(|folder| format!("{folder:?}"))),
            depth + 2
        ));
    }
}
