use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::error::{invalid, require};

/// For each item, the same number of distinct items, best first. An item is first in its own list.
/// Cloning is cheap: the lists are shared.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RankedLists {
    ids: Arc<Vec<u32>>,
    depth: usize,
}

impl RankedLists {
    /// Takes lists of `depth` row numbers, one after another. Each item is moved to the front of its own list; if it
    /// is missing there, the last entry makes room.
    pub fn new(mut ids: Vec<u32>, depth: usize) -> Result<Self> {
        require!(!ids.is_empty() && depth > 0, "the ranked lists are empty; give a list for each item");
        require!(ids.len().is_multiple_of(depth), "{} entries do not make whole lists of {depth}", ids.len());
        let items = ids.len() / depth;
        let check = |listed_by: &mut Vec<u32>, (item, list): (u32, &mut [u32])| {
            for &id in &*list {
                let Some(latest) = listed_by.get_mut(id as usize) else {
                    return Err(invalid!(
                        "ranked list {item} holds {id}, but there are {items} lists; items are numbered from 0"
                    ));
                };
                require!(
                    std::mem::replace(latest, item) != item,
                    "ranked list {item} holds {id} twice; remove the repeat"
                );
            }
            Self::put_first(list, item);
            Ok(())
        };
        let lists = (0..items as u32).into_par_iter().zip(ids.par_chunks_mut(depth)).with_min_len(items / 16);
        lists.map_init(|| vec![u32::MAX; items], check).find_first(Result::is_err).unwrap_or(Ok(()))?;
        Ok(Self { ids: ids.into(), depth })
    }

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
