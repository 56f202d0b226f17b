//! How well ranked lists retrieve each item's class, as UDLF measures it. An item counts as relevant to itself.
//!
//! Unlabelled items are passed over, both as queries and within lists.

use itertools::Itertools;
use rayon::prelude::*;

use crate::data::{Labels, RankedLists};

/// The ranks at which UDLF reports.
const PRECISION_AT: [usize; 8] = [4, 5, 10, 15, 20, 30, 50, 100];
const RECALL_AT: [usize; 5] = [4, 5, 10, 20, 40];

/// One measure of how well ranked lists retrieve each item's class.
#[derive(Clone, Debug, PartialEq)]
pub struct Measure {
    /// `MAP`, `P@k` or `Recall@k`.
    pub name: String,
    /// Its value for the input lists, cut to the same width.
    pub before: Option<f64>,
    /// Its value for the lists that were written.
    pub after: f64,
}

#[derive(Clone, Copy)]
enum Kind {
    /// The mean over queries of the average precision.
    Map,
    /// The mean over queries.
    PrecisionAt(usize),
    /// The mean over classes.
    RecallAt(usize),
}

/// MAP, then precision and recall at the usual ranks, of the lists `after` and of those that they were made from.
pub fn measures(before: Option<&RankedLists>, after: &RankedLists, labels: &Labels) -> Vec<Measure> {
    let reached = |&rank: &usize| rank <= after.depth();
    let mut kinds = vec![Kind::Map];
    kinds.extend(PRECISION_AT.into_iter().filter(reached).map(Kind::PrecisionAt));
    kinds.extend(RECALL_AT.into_iter().filter(reached).map(Kind::RecallAt));

    let of_before = before.map(|before| values(&kinds, &before.head(after.depth()), labels));
    let of_after = values(&kinds, after, labels);
    let measure = |(at, kind): (usize, &Kind)| Measure {
        name: match kind {
            Kind::Map => "MAP".into(),
            Kind::PrecisionAt(rank) => format!("P@{rank}"),
            Kind::RecallAt(rank) => format!("Recall@{rank}"),
        },
        before: of_before.as_ref().map(|values| values[at]),
        after: of_after[at],
    };
    kinds.iter().enumerate().map(measure).collect()
}

fn values(kinds: &[Kind], lists: &RankedLists, labels: &Labels) -> Vec<f64> {
    let class_sizes = labels.members().iter().map(Vec::len).collect_vec();
    let classes = labels.labelled_classes().len();
    let queries = labels.labelled().collect_vec();
    let terms_of_query = |&(query, class): &(usize, usize)| {
        let size = class_sizes[class];
        let listed = lists.row(query).iter().filter_map(|&item| labels.class(item as usize));
        let relevant_ranks = listed.positions(|other| other == class).map(|place| place + 1).collect_vec();
        let hits_up_to = |rank: usize| relevant_ranks.partition_point(|&hit| hit <= rank) as f64;
        let term = |kind: &Kind| match *kind {
            Kind::Map => {
                let precisions = relevant_ranks.iter().zip(1..).map(|(&rank, hits)| f64::from(hits) / rank as f64);
                precisions.sum::<f64>() / lists.depth().min(size) as f64 / queries.len() as f64
            }
            Kind::PrecisionAt(rank) => hits_up_to(rank) / rank as f64 / queries.len() as f64,
            Kind::RecallAt(rank) => hits_up_to(rank) / (size * size * classes) as f64,
        };
        kinds.iter().map(term).collect_vec()
    };
    let terms: Vec<Vec<f64>> = queries.par_iter().map(terms_of_query).collect();
    (0..kinds.len()).map(|at| terms.iter().map(|of_query| of_query[at]).sum()).collect()
}
