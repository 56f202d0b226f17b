//! The passes that several methods share. Each sorts every list once, and fails only if the run is cancelled.
//!
//! `add_scores(queries, scores, scratch)` must add s(q,·), for each query q of a batch, to q's lane of `scores`.

use kinlabel_kernels::accumulator::SparseAccumulator;

use super::batches::{Batches, Row, Scratch, Workspace};
use super::ranks::{Pair, ReverseRanks};
use crate::Result;
use crate::data::RankedLists;

/// Sorts by s. No item enters or leaves a list.
pub fn by_scores(
    lists: &RankedLists,
    batches: &Batches,
    add_scores: impl Fn(&[u32], &mut SparseAccumulator, &mut Scratch) + Sync,
) -> Result<RankedLists> {
    batches.lists(lists.depth(), |mut batch, Workspace { scores, scratch, sorter }| {
        add_scores(batch.queries, scores, scratch);
        for Row { query, lane, out } in batch.rows() {
            sorter.sort(lists.row(query), |_, item| scores.get(item, lane), out);
        }
    })
}

/// Sorts by a score of each pair's ranks.
pub fn by_ranks(lists: &RankedLists, batches: &Batches, score: impl Fn(Pair) -> f64 + Sync) -> Result<RankedLists> {
    let reverse_ranks = ReverseRanks::new(lists);
    batches.lists(lists.depth(), |mut batch, Workspace { sorter, .. }| {
        for Row { query, out, .. } in batch.rows() {
            reverse_ranks.with_ranks_of(query, |ranks| {
                sorter.sort(lists.row(query), |rank, item| score(ranks.pair(rank, item)), out);
            });
        }
    })
}

/// Sorts by s plus a score of each pair's ranks.
pub fn by_scores_and_ranks(
    lists: &RankedLists,
    batches: &Batches,
    add_scores: impl Fn(&[u32], &mut SparseAccumulator, &mut Scratch) + Sync,
    rank_score: impl Fn(Pair) -> f64 + Sync,
) -> Result<RankedLists> {
    let reverse_ranks = ReverseRanks::new(lists);
    batches.lists(lists.depth(), |mut batch, Workspace { scores, scratch, sorter }| {
        add_scores(batch.queries, scores, scratch);
        for Row { query, lane, out } in batch.rows() {
            reverse_ranks.with_ranks_of(query, |ranks| {
                let score = |rank, item| scores.get(item, lane) + rank_score(ranks.pair(rank, item));
                sorter.sort(lists.row(query), score, out);
            });
        }
    })
}

/// Sorts by s, with the unlisted items whose s is positive as newcomers, and keeps the first `depth`.
///
/// `listed(q)` gives the candidates that go before the newcomers, beginning with q.
pub fn with_newcomers<'a>(
    listed: impl Fn(usize) -> &'a [u32] + Sync,
    depth: usize,
    batches: &Batches,
    add_scores: impl Fn(&[u32], &mut SparseAccumulator, &mut Scratch) + Sync,
) -> Result<RankedLists> {
    batches.lists(depth, |mut batch, Workspace { scores, scratch, sorter }| {
        add_scores(batch.queries, scores, scratch);
        for Row { query, lane, out } in batch.rows() {
            let scored = scores.positive(lane).map(|(item, _)| item);
            sorter.sort_with_newcomers(listed(query), scored, |_, item| scores.get(item, lane), out);
        }
    })
}

/// Sorts the union of the `inputs` by s, and keeps as many as one input holds.
pub fn union_by_scores(
    inputs: &[RankedLists],
    batches: &Batches,
    add_scores: impl Fn(&[u32], &mut SparseAccumulator, &mut Scratch) + Sync,
) -> Result<RankedLists> {
    batches.lists(inputs[0].depth(), |mut batch, Workspace { scores, scratch, sorter }| {
        add_scores(batch.queries, scores, scratch);
        for Row { query, lane, out } in batch.rows() {
            let lists = inputs.iter().map(|input| input.row(query));
            sorter.sort_union(lists, |item| scores.get(item, lane), out);
        }
    })
}
