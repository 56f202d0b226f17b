//! Rank-based re-ranking and fusion: better lists from the lists alone, with no features and no labels.
//!
//! The methods share these symbols and rules:
//!
//! - There are N items. Each query q has a list, best first, with q itself at rank 1. r_q(j) is the rank of j in it.
//! - K is the size of a neighbourhood, L the depth of the lists, and T the number of iterations.
//! - To *sort by* a score s is to keep q first and order the other candidates by decreasing s(q,j). Ties keep their
//!   order. The candidates are the current list, followed in some steps by *newcomers*: unlisted items, by id.
//! - The *union* of several inputs is the first one's list, then what is new in the second one's, and so on.
//! - Every step reads the lists as they stood before it, so the result does not depend on the number of threads.
//!
//! Memory grows with N·L. Where the methods' papers and the UDLF framework differ, the methods follow UDLF.

mod batches;
mod cprr;
mod lhrr;
mod params;
mod ranks;
mod rdpac;
mod rfe;
mod sorter;
mod sorts;
mod weights;

use ndarray::Array2;

use self::params::Resolved;
pub use self::params::{RdpacParams, Rerank, RerankParams, RfeParams};
use crate::data::RankedLists;
use crate::error::invalid;
use crate::{Error, Remedy, Result, Run, memory};

// An estimate of the memory for each entry of the lists: a method's own, and a further amount for each input.
const BYTES_PER_ENTRY: usize = 18;
const BYTES_PER_INPUT_ENTRY: usize = 8;

/// What RFE learns beside its lists.
#[derive(Clone, Debug)]
pub struct Components {
    /// Each item's group, if it is in one. Groups are numbered by their smallest item.
    pub group_of: Vec<Option<u32>>,
    /// A row for each item, with its similarity to each group.
    pub embeddings: Array2<f32>,
}

/// Re-ranks one set of lists, or fuses several over the same items.
///
/// # Errors
/// - [`Error::OutOfRange`] or [`Error::LimitExceeded`] for a bad setting.
/// - [`Error::Usage`] if the lists are too short for the settings, or several are given without a method.
/// - [`Error::RowCount`] if the inputs differ in their number of items, and [`Error::Invalid`] if there are none.
/// - [`Error::OutOfMemory`] and [`Error::Cancelled`].
pub fn rerank(inputs: &[&RankedLists], params: &RerankParams, run: &Run) -> Result<RankedLists> {
    let items = check(inputs, params)?;
    let method = match params.method {
        Rerank::None => return Ok(inputs[0].clone()),
        Rerank::Cprr => cprr::rerank,
        Rerank::Lhrr => lhrr::rerank,
        Rerank::Rdpac => rdpac::rerank,
        Rerank::Rfe => rfe::rerank,
    };
    if items == 1 {
        return Ok(inputs[0].clone());
    }
    run_method(method, inputs, params, run)
}

/// The same for RFE, with its groups and embeddings.
///
/// # Errors
/// Those of [`rerank`], and [`Error::Usage`] if the method is not RFE.
pub fn rerank_with_components(
    inputs: &[&RankedLists],
    params: &RerankParams,
    run: &Run,
) -> Result<(RankedLists, Components)> {
    if params.method != Rerank::Rfe {
        let problem = format!("only rfe gives embeddings and components, not {}", params.method);
        return Err(Error::usage(problem, Remedy::Set("rerank", "rfe")));
    }
    let items = check(inputs, params)?;
    if items == 1 {
        let no_groups = Components { group_of: vec![None], embeddings: Array2::zeros((1, 0)) };
        return Ok((inputs[0].clone(), no_groups));
    }
    let (lists, groups) = run_method(rfe::rerank_with_groups, inputs, params, run)?;

    memory::require_room("the embeddings", size_of::<f32>() * items * groups.count())?;
    let mut embeddings = Array2::zeros((items, groups.count()));
    for (item, group, value) in groups.embeddings.entries() {
        embeddings[[item as usize, group as usize]] = value as f32;
    }
    Ok((lists, Components { group_of: groups.group_of, embeddings }))
}

/// Checks the settings, and that the inputs go together. Returns their number of items.
fn check(inputs: &[&RankedLists], params: &RerankParams) -> Result<usize> {
    params.check()?;
    let Some(first) = inputs.first() else {
        return Err(invalid!("there are no ranked lists to re-rank"));
    };
    let items = first.items();
    if let Some(other) = inputs.iter().find(|lists| lists.items() != items) {
        return Err(Error::RowCount { what: "a set of ranked lists to fuse", rows: other.items(), items });
    }
    if inputs.len() > 1 && params.method == Rerank::None {
        return Err(Error::usage("fusing lists needs a re-ranking method", Remedy::Give(&["rerank"])));
    }
    Ok(items)
}

/// Resolves the settings, cuts the inputs to their width, and calls `method` on the run's threads.
fn run_method<T: Send>(
    method: fn(&[RankedLists], &Resolved, &Run) -> Result<T>,
    inputs: &[&RankedLists],
    params: &RerankParams,
    run: &Run,
) -> Result<T> {
    let items = inputs[0].items();
    let available = inputs.iter().map(|lists| lists.depth()).min().expect("checked to be some");
    let params = params.resolve(items, available, run)?;
    let bytes_per_entry = BYTES_PER_ENTRY + BYTES_PER_INPUT_ENTRY * inputs.len();
    memory::require_room("re-ranking", items * params.width * bytes_per_entry)?;
    run.install(|| {
        let inputs: Vec<RankedLists> = inputs.iter().map(|lists| lists.head(params.width)).collect();
        method(&inputs, &params, run)
    })
}
