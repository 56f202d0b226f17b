//! RFE, rank flow embedding (Valem, Pedronette and Latecki, 2023): re-ranking by a hypergraph, then by its groups.
//!
//! Here an unlisted item has the rank L + 2. Each step after the first makes the [`hypergraph`] H, and the last two the
//! [`groups`] too, afresh from the current lists.
//!
//! 1. Sort by σ(r_q(j))²·σ(r_j(q)), where σ(1) = 1 and otherwise σ(r) = 1 / (1 + exp(α·(r - ⌊K/2⌋))).
//! 2. T times, sort by ⟨h_q, h_j⟩ / r_q(j).
//! 3. Sort by Σ_e w(e)·H(e,q)·H(e,j), with newcomers.
//! 4. Optionally, let the leading items of each group raise each other, with newcomers.
//! 5. Optionally, sort by (1 + cos(z_q, z_j)) / r_q(j).

mod groups;
mod hypergraph;

use itertools::Itertools;
use rayon::prelude::*;

use self::groups::Groups;
use self::hypergraph::Hypergraph;
use super::batches::{Batches, Row, Workspace};
use super::params::Resolved;
use super::ranks::{Pair, ReverseRanks};
use super::sorts;
use crate::data::{RankedLists, Sparse};
use crate::{Result, Run};

/// Re-ranks one input, or fuses several.
///
/// # Errors
/// Only if the run is cancelled.
pub fn rerank(inputs: &[RankedLists], params: &Resolved, run: &Run) -> Result<RankedLists> {
    if params.rfe.rerank_by_embeddings {
        let (lists, _groups) = rerank_with_groups(inputs, params, run)?;
        return Ok(lists);
    }
    let batches = Batches::new(&inputs[0], passes_of_steps_1_to_4(inputs, params), run);
    steps_1_to_4(inputs, params, &batches)
}

/// The same, with the groups of the lists as they stand before step 5.
///
/// # Errors
/// Only if the run is cancelled.
pub fn rerank_with_groups(inputs: &[RankedLists], params: &Resolved, run: &Run) -> Result<(RankedLists, Groups)> {
    let passes = passes_of_steps_1_to_4(inputs, params) + Groups::PASSES + usize::from(params.rfe.rerank_by_embeddings);
    let batches = Batches::new(&inputs[0], passes, run);
    let mut lists = steps_1_to_4(inputs, params, &batches)?;
    let groups = Groups::new(&lists, params, &batches)?;
    if params.rfe.rerank_by_embeddings {
        lists = sort_by_embeddings(&lists, &groups, &batches)?;
    }
    Ok((lists, groups))
}

fn passes_of_steps_1_to_4(inputs: &[RankedLists], params: &Resolved) -> usize {
    let step_1 = if inputs.len() > 1 { 2 } else { 1 };
    let steps_2_and_3 = (params.iterations + 1) * (Hypergraph::PASSES + 1);
    let step_4 = if params.rfe.rerank_by_groups { Groups::PASSES + 1 } else { 0 };
    step_1 + steps_2_and_3 + step_4
}

fn steps_1_to_4(inputs: &[RankedLists], params: &Resolved, batches: &Batches) -> Result<RankedLists> {
    let affinity = Affinity::new(params);
    let mut lists = match inputs {
        [input] => input.clone(),
        _ => fuse(inputs, &affinity, batches)?,
    };
    lists = sorts::by_ranks(&lists, batches, |pair| affinity.score(pair))?;
    for _ in 0..params.iterations {
        lists = sort_by_hyperedge_similarity(&lists, params.k, batches)?;
    }
    lists = sort_by_shared_hyperedges(&lists, params.k, batches)?;
    if params.rfe.rerank_by_groups {
        lists = sort_by_groups(&lists, params, batches)?;
    }
    Ok(lists)
}

fn unlisted_rank(depth: usize) -> usize {
    depth + 2
}

/// The score of step 1.
struct Affinity {
    /// σ for each rank from 0, which is never read, to that of an unlisted item.
    sigma: Vec<f64>,
    unlisted_rank: usize,
}

impl Affinity {
    fn new(params: &Resolved) -> Self {
        let unlisted_rank = unlisted_rank(params.depth);
        let midpoint = (params.k / 2) as f64;
        let sigmoid = |rank: usize| 1.0 / (1.0 + (params.rfe.alpha * (rank as f64 - midpoint)).exp());
        let mut sigma: Vec<f64> = (0..=unlisted_rank).map(sigmoid).collect();
        sigma[1] = 1.0;
        Self { sigma, unlisted_rank }
    }

    /// σ(r_q(j))²·σ(r_j(q)).
    fn score(&self, pair: Pair) -> f64 {
        self.sigma[pair.rank].powi(2) * self.sigma[pair.reverse_rank.unwrap_or(self.unlisted_rank)]
    }
}

/// Sorts the union of the inputs by F(q,j) = Σ_f [j is in list f of q] · (1 + the score of step 1 in input f).
fn fuse(inputs: &[RankedLists], affinity: &Affinity, batches: &Batches) -> Result<RankedLists> {
    let reverse_ranks: Vec<ReverseRanks> = inputs.iter().map(ReverseRanks::new).collect();
    sorts::union_by_scores(inputs, batches, |queries, scores, _| {
        for (input, reverse_ranks) in inputs.iter().zip(&reverse_ranks) {
            for (lane, &query) in queries.iter().enumerate() {
                reverse_ranks.with_ranks_of(query as usize, |ranks| {
                    for (rank, &item) in (1..).zip(input.row(query as usize)) {
                        *scores.entry(item, lane) += 1.0 + affinity.score(ranks.pair(rank, item));
                    }
                });
            }
        }
    })
}

/// Step 2: sorts by ⟨h_q, h_j⟩ / r_q(j). Since H is symmetric, the dot products are row q of H·H.
fn sort_by_hyperedge_similarity(lists: &RankedLists, k: usize, batches: &Batches) -> Result<RankedLists> {
    let Hypergraph { incidence, .. } = Hypergraph::new(lists, k, batches)?;
    batches.lists(lists.depth(), |mut batch, Workspace { scores: dots, scratch: [hyperedges, ..], sorter }| {
        hyperedges.add_rows(&incidence, batch.queries);
        dots.add_product(hyperedges, &incidence);
        for Row { query, lane, out } in batch.rows() {
            sorter.sort(lists.row(query), |rank, item| dots.get(item, lane) / rank as f64, out);
        }
    })
}

/// Step 3: sorts by Σ_e w(e)·H(e,q)·H(e,j), which is row q of H·diag(w)·H, with newcomers.
fn sort_by_shared_hyperedges(lists: &RankedLists, k: usize, batches: &Batches) -> Result<RankedLists> {
    let Hypergraph { incidence, weights } = Hypergraph::new(lists, k, batches)?;
    let listed = |query| lists.row(query);
    sorts::with_newcomers(listed, lists.depth(), batches, |queries, scores, [hyperedges, ..]| {
        hyperedges.add_rows(&incidence, queries);
        hyperedges.scale(&weights);
        scores.add_product(hyperedges, &incidence);
    })
}

/// Step 4: sorts by the largest offer that any group makes for (q,j), or 0 without one, over r_q(j).
/// The unlisted items with an offer are the newcomers.
fn sort_by_groups(lists: &RankedLists, params: &Resolved, batches: &Batches) -> Result<RankedLists> {
    let depth = lists.depth();
    let offers = all_offers(&Groups::new(lists, params, batches)?, params.k);
    batches.lists(depth, |mut batch, Workspace { scores: best_offers, sorter, .. }| {
        for Row { query, lane, out } in batch.rows() {
            for (item, offer) in offers.row(query) {
                let best = best_offers.entry(item, lane);
                *best = offer.max(*best);
            }
            let score = |rank, item| {
                let rank = if rank <= depth { rank } else { unlisted_rank(depth) };
                best_offers.get(item, lane) / rank as f64
            };
            sorter.sort_with_newcomers(lists.row(query), offers.columns(query).iter().copied(), score, out);
        }
    })
}

/// Row q has an entry (j, offer) for each group that makes an offer for (q,j).
fn all_offers(groups: &Groups, k: usize) -> Sparse<f64> {
    let by_group: Vec<Vec<_>> = (0..groups.count()).into_par_iter().map(|group| offers_of(group, groups, k)).collect();
    Sparse::from_entries(groups.group_of.len(), by_group.iter().flatten().copied())
}

/// The `(q, j, offer)` entries of one group g.
///
/// Its leading items x_1, x_2, … are those with the K largest entries of c_g, whether or not they belong to g. For each
/// pair (x_a, x_b), in both orders, it offers 1 + √(a·b)·⟨z_{x_a}, z_{x_b}⟩.
fn offers_of(group: usize, groups: &Groups, k: usize) -> Vec<(u32, u32, f64)> {
    let largest_first =
        |(a, a_value): &(u32, f64), (b, b_value): &(u32, f64)| b_value.total_cmp(a_value).then(a.cmp(b));
    let leading = groups.hyperedge_sums.row(group).k_smallest_by(k, largest_first);
    let leading: Vec<u32> = leading.map(|(item, _)| item).collect();

    let mut offers = Vec::with_capacity(leading.len() * leading.len());
    for (a, &x_a) in (1u32..).zip(&leading) {
        for (b, &x_b) in (1u32..).zip(&leading).skip(a as usize) {
            let offer = 1.0 + (f64::from(a) * f64::from(b)).sqrt() * groups.dot(x_a as usize, x_b as usize);
            offers.push((x_a, x_b, offer));
            offers.push((x_b, x_a, offer));
        }
    }
    offers
}

/// Step 5: sorts by (1 + cos(z_q, z_j)) / r_q(j). The cosine is 0 if either vector is zero.
fn sort_by_embeddings(lists: &RankedLists, groups: &Groups, batches: &Batches) -> Result<RankedLists> {
    let norms: Vec<f64> = (0..lists.items()).map(|item| groups.dot(item, item).sqrt()).collect();
    let cosine = |a: usize, b: usize| {
        let norms = norms[a] * norms[b];
        if norms > 0.0 { groups.dot(a, b) / norms } else { 0.0 }
    };
    batches.lists(lists.depth(), |mut batch, Workspace { sorter, .. }| {
        for Row { query, out, .. } in batch.rows() {
            sorter.sort(lists.row(query), |rank, item| (1.0 + cosine(query, item as usize)) / rank as f64, out);
        }
    })
}
