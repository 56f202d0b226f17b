//! Runs one step of a method over all items, eight at a time.
//!
//! The items of a bundle are near each other, so their sparse vectors overlap and share the passes of a [`Sheet`].

use rayon::prelude::*;

use super::order::Sorter;
use crate::Result;
use crate::data::{RankedLists, Sparse};
use crate::neighbors::rows_in_order;
use crate::run::Task;
use kinlabel_kernels::pool::Pool;
use kinlabel_kernels::sheet::{LANES, Sheet};

pub type Sheets = [Sheet; 5];

pub struct Bundles {
    pub order: Vec<u32>,
    pub pool: Pool<(Sheets, Sorter)>,
    pub task: Task,
}

impl Bundles {
    pub fn new(lists: &RankedLists, task: Task) -> Self {
        let (mut taken, mut order) = (vec![false; lists.items()], Vec::with_capacity(lists.items()));
        let mut unvisited = 0..lists.items() as u32;
        // Each bundle grows around an item that is near the one before.
        while order.len() < lists.items() {
            let near = order.last().map_or(&[][..], |&last| lists.row(last as usize));
            let seed = near
                .iter()
                .copied()
                .chain(&mut unvisited)
                .find(|&item| !taken[item as usize])
                .expect("some item is left");
            let free =
                lists.row(seed as usize).iter().filter(|&&item| !std::mem::replace(&mut taken[item as usize], true));
            order.extend(free.take(LANES - order.len() % LANES));
        }
        Self { order, pool: Pool::default(), task }
    }

    /// Calls `work` with each bundle, its items' rows of `values`, and sheets of zeros.
    pub fn fill<T: Send>(
        &self,
        values: &mut [T],
        work: impl Fn(&[u32], &mut [&mut [T]], &mut Sheets, &mut Sorter) + Sync,
    ) -> Result<()> {
        let items = self.order.len();
        let mut rows = rows_in_order(values, values.len() / items, self.order.iter().copied());
        rows.par_chunks_mut(LANES).zip(self.order.par_chunks(LANES)).for_each(|(rows, bundle)| {
            self.pool.with(|(sheets, sorter)| {
                sheets.iter_mut().for_each(|sheet| _ = sheet.reset(items));
                work(bundle, rows, sheets, sorter);
            });
        });
        self.task.advance(1)
    }

    /// New lists of `depth`, which `work` writes.
    pub fn lists(
        &self,
        depth: usize,
        work: impl Fn(&[u32], &mut [&mut [u32]], &mut Sheets, &mut Sorter) + Sync,
    ) -> Result<RankedLists> {
        let mut ids = vec![0; self.order.len() * depth];
        self.fill(&mut ids, work)?;
        Ok(RankedLists::trusted(ids, depth))
    }

    /// Sorts each list by the sheet that `scores` returns.
    pub fn sort(
        &self,
        lists: &RankedLists,
        scores: impl for<'s> Fn(&[u32], &'s mut Sheets) -> &'s Sheet + Sync,
    ) -> Result<RankedLists> {
        self.lists(lists.depth(), |bundle, out, sheets, sorter| {
            let scores = scores(bundle, sheets);
            for (lane, (&item, out)) in bundle.iter().zip(out).enumerate() {
                sorter.sort(lists.row(item as usize), |_, other| scores.get(other, lane), out);
            }
        })
    }

    /// The matrix whose rows are the positive entries of the sheets that `rows` returns, in order of column.
    pub fn matrix(&self, rows: impl for<'s> Fn(&[u32], &'s mut Sheets) -> &'s Sheet + Sync) -> Result<Sparse<f64>> {
        let mut entries = vec![Vec::new(); self.order.len()];
        self.fill(&mut entries, |bundle, out, sheets, _| {
            let sheet = rows(bundle, sheets);
            for (lane, out) in out.iter_mut().enumerate() {
                out[0] = sheet.positive(lane).collect();
                out[0].sort_unstable_by_key(|entry: &(u32, f64)| entry.0);
            }
        })?;
        Ok(Sparse::from_rows(entries))
    }

    /// Sorts each list by `score(item, other, the other's rank in the item's list, the item's rank in the other's)`.
    pub fn sort_by_ranks(
        &self,
        lists: &RankedLists,
        score: impl Fn(u32, u32, usize, Option<usize>) -> f64 + Sync,
    ) -> Result<RankedLists> {
        let reverse = ReverseRanks::new(lists);
        self.lists(lists.depth(), |bundle, out, _, sorter| {
            for (&item, out) in bundle.iter().zip(out) {
                let list = lists.row(item as usize);
                reverse.with(item, |rank_in| {
                    sorter.sort(list, |place, other| score(item, other, place + 1, rank_in(other)), out)
                });
            }
        })
    }
}

/// The lists transposed, in parts that threads build side by side.
pub struct ReverseRanks {
    parts: Vec<Sparse<u16>>,
    ranks: Pool<Vec<u16>>,
}

impl ReverseRanks {
    pub fn new(lists: &RankedLists) -> Self {
        let (items, size) = (lists.items(), lists.items().div_ceil(8));
        let part = |first: usize| {
            let entries = |item: usize| {
                lists.row(item).iter().zip(1..=u16::MAX).map(move |(&other, rank)| (other, item as u32, rank))
            };
            Sparse::from_entries(items, (first..items.min(first + size)).flat_map(entries))
        };
        Self { parts: (0..items).into_par_iter().step_by(size).map(part).collect(), ranks: Pool::default() }
    }

    /// Gives `work` the rank of `item` in any other's list.
    pub fn with<T>(&self, item: u32, work: impl FnOnce(&dyn Fn(u32) -> Option<usize>) -> T) -> T {
        self.ranks.with(|ranks| {
            ranks.resize(self.parts[0].rows(), 0);
            let listers = || self.parts.iter().flat_map(|part| part.row(item as usize));
            listers().for_each(|(other, rank)| ranks[other as usize] = rank);
            let result = work(&|other| Some(usize::from(ranks[other as usize])).filter(|&rank| rank > 0));
            listers().for_each(|(other, _)| ranks[other as usize] = 0);
            result
        })
    }
}

/// The matrix with `weight(rank)` at each item's first `k` entries, and its transpose.
pub fn rank_weights(lists: &RankedLists, k: usize, weight: impl Fn(usize) -> f64) -> (Sparse<f64>, Sparse<f64>) {
    let weights: Vec<f64> = (1..=k).map(weight).collect();
    let matrix = Sparse::from_rows(lists.rows().map(|list| list.iter().copied().zip(weights.iter().copied())));
    let transposed = matrix.transposed(lists.items());
    (matrix, transposed)
}

/// `1 - ln(rank) / ln(k)` for ranks below `k`.
pub fn log_weights(lists: &RankedLists, k: usize) -> (Sparse<f64>, Sparse<f64>) {
    rank_weights(lists, k - 1, |rank| 1.0 - (rank as f64).ln() / (k as f64).ln())
}

/// The sum of the `k` largest values.
pub fn top_sum(values: impl Iterator<Item = f64>, k: usize) -> f64 {
    let mut values: Vec<f64> = values.collect();
    if values.len() > k {
        values.select_nth_unstable_by(k, |a, b| b.total_cmp(a));
    }
    values.iter().take(k).sum()
}

/// The reciprocal score: how near the top each of two items is in the other's list.
pub fn reciprocal_score(depth: usize, rank: usize, reverse: Option<usize>) -> f64 {
    (depth + 1 - rank + reverse.map_or(0, |reverse| depth + 1 - reverse)) as f64
}
