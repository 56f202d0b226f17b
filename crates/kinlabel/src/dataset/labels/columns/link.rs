//! Joins a table that names no files to the items, through a column that it shares with a table that does.

use foldhash::HashMap;

use super::grid::Grid;
use crate::data::Column;
use crate::dataset::names;

/// A column of keys, such as Camtrap DP's `mediaID`.
pub struct Link<'a> {
    pub column: usize,
    items_by_key: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Link<'a> {
    /// Of the keys that the table shares with the items' `columns`, the one that tells most items apart.
    pub fn find(grid: &Grid, columns: &'a [Column], chosen: Option<usize>) -> Option<Self> {
        let mut links = Vec::new();
        for own in columns {
            let Some(column) = grid.column_named(&own.name) else { continue };
            let is_key = names::normalize(&own.name).ends_with(names::KEY_ENDING);
            if chosen.map_or(is_key, |chosen| chosen == column) {
                links.push(Self::new(column, own));
            }
        }
        // A key that the table hardly uses is still the right one: a coarser one would label whole sites.
        links.into_iter().rev().max_by_key(|link| link.items_by_key.len())
    }

    fn new(column: usize, own: &'a Column) -> Self {
        let mut items_by_key: HashMap<&str, Vec<usize>> = HashMap::default();
        for (item, key) in own.cells.iter().enumerate() {
            if let Some(key) = key {
                items_by_key.entry(key).or_default().push(item);
            }
        }
        Self { column, items_by_key }
    }

    pub fn items(&self, key: &str) -> &[usize] {
        self.items_by_key.get(key).map_or(&[], Vec::as_slice)
    }
}
