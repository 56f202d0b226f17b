//! Ranked lists: each row's nearest rows, in order.

use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::{invalid, require};
use crate::{Error, Result};

const MOST_BATCHES: usize = 16;

/// For each item, the same number of distinct items, best first. An item is first in its own list.
/// Cloning is cheap: the lists are shared.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct RankedLists {
    ids: Arc<Vec<u32>>,
    depth: usize,
}

/// Lists as they were stored.
#[derive(Deserialize)]
struct Unchecked {
    ids: Vec<u32>,
    depth: usize,
}

impl TryFrom<Unchecked> for RankedLists {
    type Error = Error;

    fn try_from(stored: Unchecked) -> Result<Self> {
        Self::new(stored.ids, stored.depth)
    }
}

impl RankedLists {
    /// Takes lists of `depth` row numbers, one after another. Each item is moved to the front of its own list; if it
    /// is missing there, the last entry makes room.
    ///
    /// # Errors
    /// If the lists are empty or uneven, or one holds an item twice or a number that is no item.
    pub fn new(mut ids: Vec<u32>, depth: usize) -> Result<Self> {
        require!(!ids.is_empty() && depth > 0, "the ranked lists are empty; give a list for each item");
        require!(ids.len().is_multiple_of(depth), "{} entries do not make whole lists of {depth}", ids.len());
        let items = ids.len() / depth;
        let lists = (0..items as u32).into_par_iter().zip(ids.par_chunks_mut(depth));
        // Each batch of lists needs a table as long as the items, so the batches are few.
        let checked = lists.with_min_len(items / MOST_BATCHES).map_init(
            || vec![u32::MAX; items],
            |last_listed_by, (item, list)| check_list(item, list, last_listed_by).map(|()| Self::put_first(list, item)),
        );
        checked.find_first(Result::is_err).transpose()?;
        Ok(Self { ids: ids.into(), depth })
    }

    /// Moves `item` to the front of `list`; if it is missing, the last entry makes room.
    pub(crate) fn put_first(list: &mut [u32], item: u32) {
        let place = list.iter().position(|&id| id == item).unwrap_or(list.len() - 1);
        list[..=place].rotate_right(1);
        list[0] = item;
    }

    /// For lists that one of our stages made, and so keep the rules.
    pub(crate) fn trusted(ids: Vec<u32>, depth: usize) -> Self {
        let lists = Self { ids: ids.into(), depth };
        debug_assert!(Self::new(lists.ids.to_vec(), depth).is_ok_and(|checked| checked == lists));
        lists
    }

    /// The number of items.
    pub fn items(&self) -> usize {
        self.ids.len() / self.depth
    }

    /// The length of each list.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// One item's list.
    pub fn row(&self, item: usize) -> &[u32] {
        &self.ids[item * self.depth..][..self.depth]
    }

    /// Every list in turn.
    pub fn rows(&self) -> std::slice::Chunks<'_, u32> {
        self.ids.chunks(self.depth)
    }

    /// All lists, one after another.
    pub fn ids(&self) -> &[u32] {
        &self.ids
    }

    /// The same without a copy, unless the lists are shared.
    pub fn into_ids(self) -> Vec<u32> {
        Arc::unwrap_or_clone(self.ids)
    }

    /// The lists of the given items without the other items, all cut to the shortest that is left. The items are
    /// numbered by their place in `items`.
    pub(crate) fn select(&self, items: &[usize]) -> Self {
        if items.iter().copied().eq(0..self.items()) {
            return self.clone();
        }
        let mut new_number = vec![None; self.items()];
        for (number, &item) in (0u32..).zip(items) {
            new_number[item] = Some(number);
        }
        let list = |item: usize| self.row(item).iter().filter_map(|&other| new_number[other as usize]);
        let depth = items.iter().map(|&item| list(item).count()).min().unwrap_or(self.depth);
        Self::trusted(items.iter().flat_map(|&item| list(item).take(depth)).collect(), depth)
    }

    /// The first `depth` entries of each list, or all if there are fewer.
    pub fn head(&self, depth: usize) -> Self {
        let depth = depth.clamp(1, self.depth);
        if depth == self.depth {
            return self.clone();
        }
        let mut ids = vec![0; self.items() * depth];
        ids.par_chunks_mut(depth).enumerate().for_each(|(item, head)| head.copy_from_slice(&self.row(item)[..depth]));
        Self { ids: ids.into(), depth }
    }
}

/// `last_listed_by` has, for each item, the latest list in which it was seen.
fn check_list(item: u32, list: &[u32], last_listed_by: &mut [u32]) -> Result<()> {
    let items = last_listed_by.len();
    for &id in list {
        let Some(last) = last_listed_by.get_mut(id as usize) else {
            return Err(invalid!(
                "ranked list {item} holds {id}, but there are {items} lists; items are numbered from 0"
            ));
        };
        require!(*last != item, "ranked list {item} holds {id} twice; remove the repeat");
        *last = item;
    }
    Ok(())
}
