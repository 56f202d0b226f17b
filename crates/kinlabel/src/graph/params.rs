//! The settings of the graph.

use serde::{Deserialize, Serialize};

use crate::data::{choices, limits};
use crate::error::check_range;
use crate::{Error, Result, Run};

/// The paper's k.
const DEFAULT_K: usize = 40;
/// umap-learn's number of neighbours.
const DEFAULT_FUZZY_K: usize = 15;

choices! {
    /// Which items are linked.
    GraphKind {
        /// An edge from each item to each of its first k.
        Knn,
        /// Only pairs that have each other among their first k.
        Reciprocal,
        /// UMAP's weighted graph. It needs the features beside the lists, for their distances.
        Fuzzy,
    }
}

/// How the graph is made.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GraphParams {
    /// Which items are linked.
    pub kind: GraphKind,
    /// Neighbours of each item, counting itself. `None` means 15 for a fuzzy graph and 40 for the others.
    #[serde(with = "crate::data::automatic")]
    pub k: Option<usize>,
}

impl GraphParams {
    /// Refuses a setting that is out of range.
    pub(crate) fn check(&self) -> Result<()> {
        check_range("graph.k", self.k(), 1..=limits::ITEMS)
    }

    /// k, given or automatic.
    pub(crate) fn k(&self) -> usize {
        let automatic = match self.kind {
            GraphKind::Knn | GraphKind::Reciprocal => DEFAULT_K,
            GraphKind::Fuzzy => DEFAULT_FUZZY_K,
        };
        self.k.unwrap_or(automatic)
    }

    /// The k to use on `items` lists of `depth`. It shrinks, with a notice, to the number of items.
    ///
    /// # Errors
    /// If a setting is out of range, or the lists are shorter than k.
    pub(crate) fn resolve_k(&self, items: usize, depth: usize, run: &Run) -> Result<usize> {
        self.check()?;
        let k = run.shrunk("graph k", self.k(), items);
        if k > depth {
            return Err(Error::ListsTooShort { k, depth });
        }
        Ok(k)
    }
}
