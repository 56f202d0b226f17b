//! RFE, rank flow embedding (Valem, Pedronette and Latecki, 2023): re-ranking by a hypergraph, then by its components.

use itertools::Itertools;
use rayon::prelude::*;

use super::RerankParams;
use super::bundles::{Bundles, ReverseRanks};
use super::rfe_groups::{Groups, Hypergraph, dot};
use crate::Result;
use crate::data::{RankedLists, Sparse};

pub fn run(
    inputs: &[RankedLists],
    params: &RerankParams,
    bundles: &Bundles,
    export: bool,
) -> Result<(RankedLists, Option<Groups>)> {
    let (k, depth, items) = (params.k, inputs[0].depth(), inputs[0].items());
    let absent = depth + 2;
    let sigmoid = |rank: usize| {
        if rank == 1 { 1.0 } else { 1.0 / (1.0 + (params.rfe.alpha * (rank as f64 - (k / 2) as f64)).exp()) }
    };
    let by_rank: Vec<f64> = (0..=absent).map(sigmoid).collect();
    let affinity = |rank: usize, reverse: Option<usize>| by_rank[rank].powi(2) * by_rank[reverse.unwrap_or(absent)];
    let normalize = |lists: &RankedLists| bundles.sort_by_ranks(lists, |_, _, rank, reverse| affinity(rank, reverse));
    let mut lists = match inputs {
        [only] => normalize(only)?,
        _ => normalize(&fuse(inputs, affinity, bundles)?)?,
    };

    for _ in 0..params.iterations {
        let hypergraph = Hypergraph::new(&lists, k, bundles)?;
        lists = bundles.lists(depth, |bundle, out, [rows, dots, ..], sorter| {
            dots.add_product(rows.add_rows(&hypergraph.edges, bundle), &hypergraph.edges);
            for (lane, (&item, out)) in bundle.iter().zip(out).enumerate() {
                sorter.sort(lists.row(item as usize), |place, other| dots.get(other, lane) / (place + 1) as f64, out);
            }
        })?;
    }
    let hypergraph = Hypergraph::new(&lists, k, bundles)?;
    lists = bundles.lists(depth, |bundle, out, [rows, scores, ..], sorter| {
        scores.add_product(rows.add_rows(&hypergraph.edges, bundle).scale(&hypergraph.weights), &hypergraph.edges);
        for (lane, (&item, out)) in bundle.iter().zip(out).enumerate() {
            let further = scores.positive(lane).map(|entry| entry.0);
            sorter.sort_with_newcomers(lists.row(item as usize), further, |_, other| scores.get(other, lane), out);
        }
    })?;
    drop(hypergraph);

    if params.rfe.rerank_by_groups {
        let offers = offers(&Groups::new(&lists, params, bundles)?, k, items);
        lists = bundles.lists(depth, |bundle, out, [best, ..], sorter| {
            for (lane, (&item, out)) in bundle.iter().zip(out).enumerate() {
                for (other, offer) in offers.row(item as usize) {
                    best.cell(other).0[lane] = offer.max(best.get(other, lane));
                }
                let score =
                    |place, other| best.get(other, lane) / if place < depth { place + 1 } else { absent } as f64;
                sorter.sort_with_newcomers(
                    lists.row(item as usize),
                    offers.columns(item as usize).iter().copied(),
                    score,
                    out,
                );
            }
        })?;
    }
    let groups =
        (export || params.rfe.rerank_by_embeddings).then(|| Groups::new(&lists, params, bundles)).transpose()?;
    if let Some(embeddings) =
        groups.as_ref().filter(|_| params.rfe.rerank_by_embeddings).map(|groups| &groups.embeddings)
    {
        let lengths: Vec<f64> = (0..items as u32).map(|item| dot(embeddings, item, item).sqrt()).collect();
        lists = bundles.sort_by_ranks(&lists, |item, other, rank, _| {
            let lengths = lengths[item as usize] * lengths[other as usize];
            (1.0 + if lengths > 0.0 { dot(embeddings, item, other) / lengths } else { 0.0 }) / rank as f64
        })?;
    }
    Ok((lists, groups))
}

fn fuse(
    inputs: &[RankedLists],
    affinity: impl Fn(usize, Option<usize>) -> f64 + Sync,
    bundles: &Bundles,
) -> Result<RankedLists> {
    let reverse: Vec<ReverseRanks> = inputs.iter().map(ReverseRanks::new).collect();
    bundles.lists(inputs[0].depth(), |bundle, out, [scores, ..], sorter| {
        for (lane, (&item, out)) in bundle.iter().zip(out).enumerate() {
            for (lists, reverse) in inputs.iter().zip(&reverse) {
                reverse.with(item, |rank_in| {
                    let entries = lists.row(item as usize).iter().zip(1..);
                    entries
                        .for_each(|(&other, rank)| scores.cell(other).0[lane] += 1.0 + affinity(rank, rank_in(other)));
                });
            }
            sorter.sort_union(inputs, item, scores, lane, out);
        }
    })
}

/// What each pair of a group's `k` leading items offers each other, before it is divided by their rank.
fn offers(groups: &Groups, k: usize, items: usize) -> Sparse<f64> {
    let of_group = |group: usize| {
        let leaders = groups.sums.row(group).k_smallest_by(k, |a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        let leaders: Vec<(u32, f64)> = leaders.zip(1..).map(|((item, _), place)| (item, f64::from(place))).collect();
        let both_ways = |[&(a, a_place), &(b, b_place)]: [&(u32, f64); 2]| {
            let offer = 1.0 + f64::sqrt(a_place * b_place) * dot(&groups.embeddings, a, b);
            [(a, b, offer), (b, a, offer)]
        };
        leaders.iter().array_combinations().flat_map(both_ways).collect()
    };
    let offers: Vec<Vec<_>> = (0..groups.sums.rows()).into_par_iter().map(of_group).collect();
    Sparse::from_entries(items, offers.iter().flatten().copied())
}
