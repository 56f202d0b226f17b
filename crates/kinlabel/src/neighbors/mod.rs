//! Nearest neighbours, shared by the projection, the ranked lists and the graphs.

mod approximate;
mod clusters;
mod copies;
pub(crate) mod exact;
mod fuzzy;
mod points;
mod tree;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub(crate) use self::copies::Copies;
pub(crate) use self::fuzzy::{fuzzy_graph, memberships};
pub(crate) use self::points::Points;
use crate::data::{Features, Metric, RankedLists};
use crate::error::require;
use crate::{Result, Run};

/// When neighbours may be approximate, and how good they must then be.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SearchParams {
    /// Up to this many items, and in up to four dimensions at any size, the search is exact.
    pub exact_up_to: usize,
    /// The share of true neighbours that an approximate search aims to find.
    pub recall: f32,
}

impl Default for SearchParams {
    fn default() -> Self {
        Self { exact_up_to: 12_000, recall: 0.98 }
    }
}

impl SearchParams {
    pub(crate) fn check(&self) -> Result<()> {
        require!(
            self.recall > 0.0 && self.recall <= 1.0,
            "search.recall is {}; use a share above 0, up to 1",
            self.recall
        );
        Ok(())
    }
}

struct Found {
    ids: Vec<u32>,
    /// As measured on a sample, if the search was approximate.
    recall: Option<f32>,
}

/// Each item's nearest items, itself first.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Neighbors {
    pub lists: RankedLists,
    pub recall: Option<f32>,
}

impl Neighbors {
    /// `k` must not exceed the number of items.
    pub fn find(features: &Features, metric: Metric, k: usize, params: &SearchParams, run: &Run) -> Result<Self> {
        let (points, items) = (Points::new(features, metric), features.items());
        let exactly = |items: &[u32], k| {
            let ids =
                exact::search(&exact::blocks(&points, items), &points, items, k, &run.task("neighbours", items.len()))?;
            Ok::<_, crate::Error>(Found { ids, recall: None })
        };
        let mut found = if points.dimensions() <= tree::MOST_DIMENSIONS {
            Found { ids: tree::search(&points, k, &run.task("neighbours", items))?, recall: None }
        } else if items <= params.exact_up_to {
            exactly(&(0..items as u32).collect::<Vec<_>>(), k)?
        } else {
            let copies = Copies::find(features);
            let (firsts, width) = (&copies.firsts, k.min(copies.firsts.len()));
            let found = match firsts.len() > params.exact_up_to.max(8 * k) {
                true => approximate::search(&points, firsts, width, params.recall, 0, run)?,
                false => exactly(firsts, width)?,
            };
            Found { ids: copies.expand(found.ids, width, k), ..found }
        };
        found.ids.par_chunks_mut(k).enumerate().for_each(|(item, list)| RankedLists::put_first(list, item as u32));
        Ok(Self { lists: RankedLists::trusted(found.ids, k), recall: found.recall })
    }

    pub fn report(&self, params: &SearchParams, run: &Run) {
        if let Some(recall) = self.recall {
            let short = if recall < params.recall {
                ", which is the most that a bounded search finds in these features"
            } else {
                ""
            };
            run.notice(format!(
                "neighbours are approximate: a sample has {:.1}% of its true ones{short}",
                100.0 * recall
            ));
        }
    }
}

/// The rows of `values` in the given order, so that threads can fill them in that order.
pub(crate) fn rows_in_order<T>(values: &mut [T], width: usize, order: impl Iterator<Item = u32>) -> Vec<&mut [T]> {
    let mut rows: Vec<&mut [T]> = values.chunks_mut(width).collect();
    order.map(|row| std::mem::take(&mut rows[row as usize])).collect()
}
