//! Reverse ranks: where a query stands in the lists of the items that it lists.

use kinlabel_kernels::pool::Pool;
use rayon::prelude::*;

use crate::data::{RankedLists, Sparse};

/// The lists are transposed in this many parts, side by side.
const PARTS: usize = 8;
/// Ranks start at 1.
const UNLISTED: u16 = 0;

/// The ranks of a query q and of an item j of its list, each in the other's list.
#[derive(Clone, Copy)]
pub struct Pair {
    /// r_q(j).
    pub rank: usize,
    /// r_j(q), if j lists q.
    pub reverse_rank: Option<usize>,
}

impl Pair {
    /// ρ(q,j) = (L + 1 - r_q(j)) + (L + 1 - r_j(q)), where the second term is 0 if j does not list q.
    pub fn reciprocal_score(self, depth: usize) -> f64 {
        let points = |rank: usize| depth + 1 - rank;
        (points(self.rank) + self.reverse_rank.map_or(0, points)) as f64
    }
}

/// The lists transposed, in O(N·L) time and memory.
pub struct ReverseRanks {
    items: usize,
    /// In each part, row q has the entry (j, r_j(q)) for each of the part's items j that lists q.
    parts: Vec<Sparse<u16>>,
    /// Arrays with a rank for each item, all [`UNLISTED`] while they are idle.
    dense_rows: Pool<Vec<u16>>,
}

/// r_j(q) for one query q and every j.
pub struct RanksOfQuery<'a> {
    by_item: &'a [u16],
}

impl ReverseRanks {
    /// The lists must be no deeper than `u16::MAX`.
    pub fn new(lists: &RankedLists) -> Self {
        let items = lists.items();
        let transposed_list = |item: usize| {
            let ranked = lists.row(item).iter().zip(1..=u16::MAX);
            ranked.map(move |(&listed, rank)| (listed, item as u32, rank))
        };
        let part_size = items.div_ceil(PARTS);
        let part_from = |first: usize| {
            let part = first..items.min(first + part_size);
            Sparse::from_entries(items, part.flat_map(transposed_list))
        };
        let parts = (0..items).into_par_iter().step_by(part_size).map(part_from).collect();
        Self { items, parts, dense_rows: Pool::default() }
    }

    /// Scatters the ranks of `query` into an array, and lends that to `work`.
    pub fn with_ranks_of(&self, query: usize, work: impl FnOnce(RanksOfQuery)) {
        self.dense_rows.with(|by_item| {
            by_item.resize(self.items, UNLISTED);
            for part in &self.parts {
                for (item, rank) in part.row(query) {
                    by_item[item as usize] = rank;
                }
            }
            work(RanksOfQuery { by_item });
            for part in &self.parts {
                for &item in part.columns(query) {
                    by_item[item as usize] = UNLISTED;
                }
            }
        });
    }
}

impl RanksOfQuery<'_> {
    /// The pair of the query and the `item` that has this `rank` in its list.
    #[inline]
    pub fn pair(&self, rank: usize, item: u32) -> Pair {
        let reverse_rank = match self.by_item[item as usize] {
            UNLISTED => None,
            rank => Some(usize::from(rank)),
        };
        Pair { rank, reverse_rank }
    }
}
