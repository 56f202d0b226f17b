//! Runs one pass of a method over all queries, in batches of eight.
//!
//! Each query of a batch has one lane of a [`SparseAccumulator`]. They are near each other, so their sparse vectors
//! overlap, and a row of a matrix that one of them needs is mostly needed by all.

use kinlabel_kernels::accumulator::{LANES, SparseAccumulator};
use kinlabel_kernels::pool::Pool;
use rayon::prelude::*;

use super::sorter::Sorter;
use crate::data::{RankedLists, Sparse};
use crate::neighbors::rows_in_order;
use crate::run::Task;
use crate::{Result, Run};

/// Accumulators for the vectors that lead up to a result.
pub type Scratch = [SparseAccumulator; 4];

/// A thread's working memory. Its accumulators have an index for each item, and start as zeros.
#[derive(Default)]
pub struct Workspace {
    pub scores: SparseAccumulator,
    pub scratch: Scratch,
    pub sorter: Sorter,
}

/// Up to [`LANES`] queries, and their rows of a pass's output.
pub struct Batch<'a, 'out, T> {
    pub queries: &'a [u32],
    pub out: &'a mut [&'out mut [T]],
}

/// One query of a [`Batch`].
pub struct Row<'a, T> {
    pub query: usize,
    /// Its lane in every accumulator.
    pub lane: usize,
    pub out: &'a mut [T],
}

impl<T> Batch<'_, '_, T> {
    /// Each query in turn.
    pub fn rows(&mut self) -> impl Iterator<Item = Row<'_, T>> {
        let rows = self.queries.iter().zip(self.out.iter_mut()).enumerate();
        rows.map(|(lane, (&query, out))| Row { query: query as usize, lane, out })
    }
}

/// The division of the items into batches, and what all passes over them share.
pub struct Batches {
    /// Every item once. Each [`LANES`] in a row are a batch.
    order: Vec<u32>,
    workspaces: Pool<Workspace>,
    task: Task,
}

impl Batches {
    /// Batches of items that are near each other in `lists`, for a method that makes this many `passes`.
    pub fn new(lists: &RankedLists, passes: usize, run: &Run) -> Self {
        let task = run.task("rerank", passes);
        Self { order: batch_order(lists), workspaces: Pool::default(), task }
    }

    /// The items, batch by batch.
    pub fn order(&self) -> &[u32] {
        &self.order
    }

    /// Lends `work` a workspace.
    pub fn with_workspace(&self, work: impl FnOnce(&mut Workspace)) {
        self.workspaces.with(|workspace| {
            workspace.scores.reset(self.order.len());
            for accumulator in &mut workspace.scratch {
                accumulator.reset(self.order.len());
            }
            work(workspace);
        });
    }

    /// Reports that a pass is done.
    ///
    /// # Errors
    /// If the run is cancelled. That is also the only error of every pass, and so of every method.
    pub fn finish_pass(&self) -> Result<()> {
        self.task.advance(1)
    }

    /// One pass that writes `values`, a table with a row for each item.
    pub fn fill<T: Send>(&self, values: &mut [T], work: impl Fn(Batch<T>, &mut Workspace) + Sync) -> Result<()> {
        let width = values.len() / self.order.len();
        let mut rows = rows_in_order(values, width, self.order.iter().copied());
        rows.par_chunks_mut(LANES).zip(self.order.par_chunks(LANES)).for_each(|(out, queries)| {
            self.with_workspace(|workspace| work(Batch { queries, out }, workspace));
        });
        self.finish_pass()
    }

    /// One pass that writes new lists of `depth`.
    pub fn lists(&self, depth: usize, work: impl Fn(Batch<u32>, &mut Workspace) + Sync) -> Result<RankedLists> {
        let mut ids = vec![0; self.order.len() * depth];
        self.fill(&mut ids, work)?;
        Ok(RankedLists::trusted(ids, depth))
    }

    /// One pass that makes a matrix from the positive entries of the rows that `compute` gives for a batch's queries.
    /// Each row is in order of column.
    pub fn matrix(&self, compute: impl Fn(&[u32], &mut SparseAccumulator, &mut Scratch) + Sync) -> Result<Sparse<f64>> {
        let mut rows = vec![Vec::new(); self.order.len()];
        self.fill(&mut rows, |mut batch, Workspace { scores, scratch, .. }| {
            compute(batch.queries, scores, scratch);
            for Row { lane, out, .. } in batch.rows() {
                let mut entries: Vec<(u32, f64)> = scores.positive(lane).collect();
                entries.sort_unstable_by_key(|&(column, _)| column);
                out[0] = entries;
            }
        })?;
        Ok(Sparse::from_rows(rows))
    }
}

/// Fills each batch from the list of a seed item, which is near the last item taken if any such is left.
fn batch_order(lists: &RankedLists) -> Vec<u32> {
    let items = lists.items();
    let mut order: Vec<u32> = Vec::with_capacity(items);
    let mut is_taken = vec![false; items];
    let mut by_id = 0..items as u32;
    while order.len() < items {
        let near_last = order.last().map_or(&[][..], |&last| lists.row(last as usize));
        let mut seeds = near_last.iter().copied().chain(&mut by_id);
        let seed = seeds.find(|&item| !is_taken[item as usize]).expect("some item is left");
        for &item in lists.row(seed as usize) {
            if is_taken[item as usize] {
                continue;
            }
            is_taken[item as usize] = true;
            order.push(item);
            if order.len().is_multiple_of(LANES) {
                break;
            }
        }
    }
    order
}
