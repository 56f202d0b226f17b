//! RDPAC, rank-based diffusion with assured convergence (Pedronette, Valem and Latecki, 2021).
//!
//! The diffused matrix is kept only at the first L entries of each list. O(N L K) an iteration.

use rayon::prelude::*;

use super::RerankParams;
use super::bundles::{Bundles, ReverseRanks, rank_weights};
use crate::Result;
use crate::data::RankedLists;
use crate::neighbors::rows_in_order;
use kinlabel_kernels::sheet::{LANES, Sheet};

/// The share of a step that follows the graph; the rest returns to the item.
const ALPHA: f64 = 0.95;
/// Column sums are taken over this many fixed parts, whatever the number of threads.
const PARTS: usize = 16;

/// A matrix with values at the first `width` entries of each list.
struct Aligned<'a> {
    lists: &'a RankedLists,
    width: usize,
    values: Vec<f64>,
}

impl<'a> Aligned<'a> {
    fn zeros(lists: &'a RankedLists, width: usize) -> Self {
        Self { lists, width, values: vec![0.0; lists.items() * width] }
    }

    fn row(&self, item: usize) -> (&[u32], &[f64]) {
        (&self.lists.row(item)[..self.width], &self.values[item * self.width..][..self.width])
    }

    fn load<'s>(&self, bundle: &[u32], sheet: &'s mut Sheet) -> &'s Sheet {
        for (lane, &item) in bundle.iter().enumerate() {
            let (columns, values) = self.row(item as usize);
            columns.iter().zip(values).for_each(|(&column, &value)| sheet.cell(column).0[lane] = value);
        }
        sheet
    }
}

pub fn run(inputs: &[RankedLists], params: &RerankParams, bundles: &Bundles) -> Result<RankedLists> {
    let width = inputs[0].depth();
    let by_rank: Vec<f64> = (0..=width)
        .map(|rank| if Some(rank) <= params.depth { params.rdpac.lambda.powi(rank as i32) } else { 0.0 })
        .collect();
    let affinity =
        |rank: usize, reverse: Option<usize>| by_rank[rank] + reverse.map_or(0.0, |reverse| by_rank[reverse]);
    let normalize = |lists| bundles.sort_by_ranks(lists, |_, _, rank, reverse| affinity(rank, reverse));
    let mut sorted: Vec<RankedLists> = inputs.iter().map(normalize).collect::<Result<_>>()?;
    if inputs.len() > 1 {
        let add_scores = |bundle: &[u32], scores: &mut Sheet| {
            for (lists, (lane, &item)) in itertools::iproduct!(&sorted, bundle.iter().enumerate()) {
                lists
                    .row(item as usize)
                    .iter()
                    .zip(&by_rank[1..])
                    .for_each(|(&other, by_rank)| scores.cell(other).0[lane] += 1.0 + by_rank);
            }
        };
        let fused = bundles.lists(width, |bundle, out, [scores, ..], sorter| {
            add_scores(bundle, scores);
            bundle
                .iter()
                .zip(out)
                .enumerate()
                .for_each(|(lane, (&item, out))| sorter.sort_union(&sorted, item, scores, lane, out));
        })?;
        let reverse = ReverseRanks::new(&fused);
        sorted = vec![bundles.lists(width, |bundle, out, [scores, ..], sorter| {
            add_scores(bundle, scores);
            for (lane, (&item, out)) in bundle.iter().zip(out).enumerate() {
                reverse.with(item, |rank_in| {
                    sorter.sort(
                        fused.row(item as usize),
                        |place, other| scores.get(other, lane) + affinity(place + 1, rank_in(other)),
                        out,
                    );
                });
            }
        })?];
    }

    let lists = &sorted[0];
    let (diffused, mut squared) = (diffuse(lists, params, bundles)?, Aligned::zeros(lists, width));
    bundles.fill(&mut squared.values, |bundle, out, [rows, product, ..], _| {
        product.add_product_by(diffused.load(bundle, rows), |item| diffused.row(item));
        for (lane, (&item, out)) in bundle.iter().zip(out).enumerate() {
            out.iter_mut().zip(lists.row(item as usize)).for_each(|(out, &other)| *out = product.get(other, lane));
        }
    })?;
    bundles.sort(lists, |bundle, [rows, product, ..]| {
        product.add_product_by(diffused.load(bundle, rows), |item| squared.row(item))
    })
}

/// Repeats `P = ALPHA * P * W^T + (1 - ALPHA) * I`, with columns scaled to sum to 1, from `P = W`.
fn diffuse<'a>(lists: &'a RankedLists, params: &RerankParams, bundles: &Bundles) -> Result<Aligned<'a>> {
    let (items, depth) = (lists.items(), params.depth.expect("fitted"));
    let (weights, listers) = rank_weights(lists, params.k, |rank| params.rdpac.p.powi(rank as i32));
    let sums: Vec<f64> = (0..items).map(|item| listers.values(item).iter().sum()).collect();
    let transition = weights.map(|_, column, weight| weight / sums[column]);
    let mut diffused = Aligned::zeros(lists, depth);
    diffused
        .values
        .chunks_mut(depth)
        .enumerate()
        .for_each(|(item, row)| row[..params.k].copy_from_slice(transition.values(item)));

    // A row depends only on its own past, so it is updated in place; its columns are scaled as it is next read.
    let mut scales = vec![1.0; items];
    let mut rows = rows_in_order(&mut diffused.values, depth, bundles.order.iter().copied());
    let size = items.div_ceil(PARTS).next_multiple_of(LANES);
    for _ in 0..params.rdpac.iterations.unwrap_or(params.k) {
        let step = |(rows, part): (&mut [&mut [f64]], &[u32])| {
            let mut sums = vec![0.0; items];
            bundles.pool.with(|([before, after, ..], _)| {
                for (rows, bundle) in rows.chunks_mut(LANES).zip(part.chunks(LANES)) {
                    before.reset(items);
                    for (lane, (&item, row)) in bundle.iter().zip(&*rows).enumerate() {
                        row.iter()
                            .zip(lists.row(item as usize))
                            .for_each(|(&value, &other)| before.cell(other).0[lane] = value);
                    }
                    after.reset(items).add(before.scale(&scales)).set_to_dots(before, &transition);
                    for (lane, (&item, row)) in bundle.iter().zip(rows).enumerate() {
                        for (value, &other) in row.iter_mut().zip(lists.row(item as usize)) {
                            *value = ALPHA * after.get(other, lane) + if other == item { 1.0 - ALPHA } else { 0.0 };
                            sums[other as usize] += *value;
                        }
                    }
                }
            });
            sums
        };
        let sums: Vec<Vec<f64>> = rows.par_chunks_mut(size).zip(bundles.order.par_chunks(size)).map(step).collect();
        scales = (0..items).map(|item| 1.0 / sums.iter().map(|part| part[item]).sum::<f64>()).collect();
        bundles.task.advance(1)?;
    }
    let scale = |(item, row): (usize, &mut [f64])| {
        row.iter_mut().zip(lists.row(item)).for_each(|(value, &other)| *value *= scales[other as usize])
    };
    diffused.values.par_chunks_mut(depth).enumerate().for_each(scale);
    Ok(diffused)
}
