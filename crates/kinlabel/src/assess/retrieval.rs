//! How well ranked lists retrieve each item's class, as UDLF measures it. An item counts as relevant to itself.

use rayon::prelude::*;

use crate::data::{Labels, RankedLists};

const PRECISION_AT: [usize; 8] = [4, 5, 10, 15, 20, 30, 50, 100];
const RECALL_AT: [usize; 5] = [4, 5, 10, 20, 40];

/// MAP, then precision and recall at the usual ranks, each with its name.
///
/// Unlabelled items are passed over, both as queries and within lists.
pub fn measures(lists: &RankedLists, labels: &Labels) -> Vec<(String, f64)> {
    let sizes: Vec<usize> = labels.members().iter().map(Vec::len).collect();
    let (queries, classes, depth) =
        (labels.labelled().collect::<Vec<_>>(), sizes.iter().filter(|&&size| size > 0).count(), lists.depth());
    let [precisions, recalls] =
        [&PRECISION_AT[..], &RECALL_AT].map(|ranks| &ranks[..ranks.partition_point(|&rank| rank <= depth)]);
    let shares = |&(query, class): &(usize, usize)| {
        let listed = lists.row(query).iter().filter_map(|&item| labels.class(item as usize));
        let relevant: Vec<usize> = listed.zip(1..).filter(|&(other, _)| other == class).map(|(_, rank)| rank).collect();
        let hits = |rank: &usize| relevant.partition_point(|hit| hit <= rank) as f64;
        let average = relevant.iter().zip(1..).map(|(&rank, hits)| f64::from(hits) / rank as f64).sum::<f64>()
            / depth.min(sizes[class]) as f64;
        let by_query = [average].into_iter().chain(precisions.iter().map(|rank| hits(rank) / *rank as f64));
        let by_class = recalls.iter().map(|rank| hits(rank) / (sizes[class] * sizes[class] * classes) as f64);
        by_query.map(|value| value / queries.len() as f64).chain(by_class).collect::<Vec<_>>()
    };
    let all: Vec<Vec<f64>> = queries.par_iter().map(shares).collect();
    let names = ["MAP".into()].into_iter().chain(precisions.iter().map(|rank| format!("P@{rank}")));
    let names = names.chain(recalls.iter().map(|rank| format!("Recall@{rank}")));
    names.enumerate().map(|(at, name)| (name, all.iter().map(|shares| shares[at]).sum())).collect()
}
