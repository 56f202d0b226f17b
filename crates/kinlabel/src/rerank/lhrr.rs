//! LHRR, the log-based hypergraph of ranking references (Pedronette, Valem, Almeida and Torres, 2019).
//!
//! Each item has a hyperedge, a row of `H = I + A A`. H is never stored: it is applied as two passes over A.

use super::RerankParams;
use super::bundles::{Bundles, ReverseRanks, log_weights, reciprocal_score, top_sum};
use crate::Result;
use crate::data::{RankedLists, Sparse};
use kinlabel_kernels::sheet::Sheet;

pub fn run(inputs: &[RankedLists], params: &RerankParams, bundles: &Bundles) -> Result<RankedLists> {
    let (depth, mut results) = (inputs[0].depth(), Vec::new());
    for input in inputs {
        let mut result =
            (bundles.sort_by_ranks(input, |_, _, rank, reverse| reciprocal_score(depth, rank, reverse))?, Vec::new());
        for _ in 0..params.iterations {
            result = iterate(&result.0, params.k, bundles)?;
        }
        if inputs.len() == 1 {
            return Ok(result.0);
        }
        results.push(result);
    }

    let by_rank: Vec<f64> = (1..=depth).map(|rank| (depth as f64 + 2.0).ln() / (rank as f64 + 1.0).ln()).collect();
    let add_scores = |bundle: &[u32], scores: &mut Sheet| {
        for ((lists, weights), (lane, &item)) in itertools::iproduct!(&results, bundle.iter().enumerate()) {
            let entries = lists.row(item as usize).iter().zip(&by_rank);
            entries
                .for_each(|(&other, by_rank)| scores.cell(other).0[lane] += (1.0 + weights[item as usize]) * by_rank);
        }
    };
    let fused = bundles.lists(depth, |bundle, out, [scores, ..], sorter| {
        add_scores(bundle, scores);
        for (lane, (&item, out)) in bundle.iter().zip(out).enumerate() {
            sorter.sort_with_newcomers(
                &[item],
                scores.positive(lane).map(|entry| entry.0),
                |_, other| scores.get(other, lane),
                out,
            );
        }
    })?;
    let reverse = ReverseRanks::new(&fused);
    let fused = bundles.lists(depth, |bundle, out, [scores, ..], sorter| {
        add_scores(bundle, scores);
        for (lane, (&item, out)) in bundle.iter().zip(out).enumerate() {
            reverse.with(item, |rank_in| {
                let score = |place, other| scores.get(other, lane) + reciprocal_score(depth, place + 1, rank_in(other));
                sorter.sort(fused.row(item as usize), score, out);
            });
        }
    })?;
    Ok(iterate(&fused, params.k, bundles)?.0)
}

/// Sets `out` to the bundle's rows of `I + matrix * matrix`.
fn hyperedges<'s>(matrix: &Sparse<f64>, bundle: &[u32], scratch: &mut Sheet, out: &'s mut Sheet) -> &'s mut Sheet {
    out.reset(matrix.rows()).add_product(scratch.reset(matrix.rows()).add_rows(matrix, bundle), matrix);
    bundle.iter().enumerate().for_each(|(lane, &item)| out.cell(item).0[lane] += 1.0);
    out
}

/// Sets `out` to `vectors * (I + matrix * matrix)`.
fn apply(vectors: &Sheet, matrix: &Sparse<f64>, scratch: &mut Sheet, out: &mut Sheet) {
    out.reset(matrix.rows())
        .add(vectors)
        .add_product(scratch.reset(matrix.rows()).add_product(vectors, matrix), matrix);
}

/// The next lists, and the weight of each hyperedge.
fn iterate(lists: &RankedLists, k: usize, bundles: &Bundles) -> Result<(RankedLists, Vec<f64>)> {
    let (forward, backward) = log_weights(lists, k);
    let mut weights = vec![0.0; lists.items()];
    bundles.fill(&mut weights, |bundle, out, [rows, scratch, ..], _| {
        hyperedges(&forward, bundle, scratch, rows);
        out.iter_mut()
            .enumerate()
            .for_each(|(lane, out)| out[0] = top_sum(rows.positive(lane).map(|entry| entry.1), k));
    })?;
    let sorted =
        bundles.lists(lists.depth(), |bundle, out, [vectors, scratch, by_rows, by_columns, shared], sorter| {
            apply(hyperedges(&forward, bundle, scratch, vectors), &backward, scratch, by_rows);
            apply(hyperedges(&backward, bundle, scratch, vectors), &backward, scratch, by_columns);
            apply(vectors.scale(&weights), &forward, scratch, shared);
            for (lane, (&item, out)) in bundle.iter().zip(out).enumerate() {
                // Newcomers are scored on another scale, as in the method's reference implementation.
                let score = |place, other| {
                    let listed = place < lists.depth();
                    (1.0 + shared.get(other, lane))
                        * if listed { by_rows.get(other, lane) * by_columns.get(other, lane) } else { 1.0 }
                };
                sorter.sort_with_newcomers(
                    lists.row(item as usize),
                    shared.positive(lane).map(|entry| entry.0),
                    score,
                    out,
                );
            }
        })?;
    Ok((sorted, weights))
}
