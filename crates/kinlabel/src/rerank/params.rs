//! The settings of re-ranking as a caller gives them, and how they resolve for some lists.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::data::choices;
use crate::error::{check_limit, check_range, within};
use crate::{Error, Remedy, Result, Run};

// UDLF's L.
const DEFAULT_DEPTH: usize = 400;
const DEFAULT_LHRR_DEPTH: usize = 1400;
/// A neighbourhood holds the item and at least one other.
const MIN_K: usize = 2;
/// Ranks are stored in 16 bits.
const MAX_WIDTH: usize = u16::MAX as usize;
/// The range of p, λ and α, which say how fast a weight falls with the rank.
const DECAY_RANGE: RangeInclusive<f64> = 1e-3..=1.0;

choices! {
    /// A re-ranking method.
    Rerank {
        /// Leaves the lists as they are.
        None,
        /// Cartesian product of ranking references.
        Cprr,
        /// Log-based hypergraph of ranking references.
        Lhrr,
        /// Rank-based diffusion with assured convergence.
        Rdpac,
        /// Rank flow embedding.
        Rfe,
    }
}

/// The settings of all four methods. The defaults are UDLF's, with the paper's K.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RerankParams {
    /// The method.
    pub method: Rerank,
    /// K, the size of an item's neighbourhood.
    pub k: usize,
    /// L, how much of each list is used. `None` means 1400 for LHRR and 400 for the others, or all of a shorter list.
    #[serde(with = "crate::data::automatic")]
    pub depth: Option<usize>,
    /// T, the iterations of CPRR, LHRR and RFE.
    pub iterations: usize,
    /// RDPAC's own settings.
    pub rdpac: RdpacParams,
    /// RFE's own settings.
    pub rfe: RfeParams,
}

/// RDPAC's own settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RdpacParams {
    /// m: the lists are this many times L wide.
    pub width_factor: usize,
    /// A neighbour at rank r weighs `p^r` in the diffusion.
    pub p: f64,
    /// A neighbour at rank r weighs `lambda^r` in the first sort.
    pub lambda: f64,
    /// Steps of diffusion. `None` means K.
    #[serde(with = "crate::data::automatic")]
    pub iterations: Option<usize>,
}

/// RFE's own settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RfeParams {
    /// α: how steeply a rank's weight falls in the first sort.
    pub alpha: f64,
    /// θ: the fraction of edges that join items into groups. `None` means half the mean weight of a hyperedge.
    #[serde(with = "crate::data::automatic")]
    pub threshold: Option<f64>,
    /// Whether the leading items of each group raise each other in their lists.
    pub rerank_by_groups: bool,
    /// Whether a last sort uses the embeddings.
    pub rerank_by_embeddings: bool,
}

impl Default for RerankParams {
    fn default() -> Self {
        Self {
            method: Rerank::Cprr,
            k: 40,
            depth: None,
            iterations: 2,
            rdpac: RdpacParams { width_factor: 2, p: 0.6, lambda: 0.99, iterations: None },
            rfe: RfeParams { alpha: 0.1, threshold: None, rerank_by_groups: true, rerank_by_embeddings: false },
        }
    }
}

/// The settings that a method runs with: checked, filled in, and small enough for the lists.
pub(crate) struct Resolved {
    /// K, from 2 to L.
    pub k: usize,
    /// L.
    pub depth: usize,
    /// The width of the lists that the method reads and writes: M for RDPAC, and L for the others.
    pub width: usize,
    /// T.
    pub iterations: usize,
    pub rdpac: ResolvedRdpac,
    pub rfe: ResolvedRfe,
}

/// See [`RdpacParams`].
pub(crate) struct ResolvedRdpac {
    pub p: f64,
    pub lambda: f64,
    pub iterations: usize,
}

/// See [`RfeParams`].
pub(crate) struct ResolvedRfe {
    pub alpha: f64,
    pub threshold: Threshold,
    pub rerank_by_groups: bool,
    pub rerank_by_embeddings: bool,
}

/// RFE's θ.
#[derive(Clone, Copy)]
pub(crate) enum Threshold {
    Fixed(f64),
    /// Half the mean weight of a hyperedge, in whichever hypergraph is being grouped.
    HalfMeanWeight,
}

impl RerankParams {
    /// Refuses a setting that is out of range, whether or not the method reads it.
    pub(crate) fn check(&self) -> Result<()> {
        within!("rerank", self, MIN_K..=MAX_WIDTH, k);
        if let Some(depth) = self.depth
            && depth < self.k
        {
            return Err(Error::OutOfRange {
                setting: "rerank.depth".into(),
                value: depth.to_string(),
                allowed: format!("at least rerank.k, which is {}", self.k),
            });
        }
        within!("rerank", self, 1..=1000, iterations);
        self.rdpac.check()?;
        self.rfe.check()?;
        check_limit("entries in each list to re-rank", self.width(), MAX_WIDTH, "use a smaller depth")
    }

    /// The width of the lists that the method reads and writes, if there are enough items.
    pub(crate) fn width(&self) -> usize {
        let automatic = if self.method == Rerank::Lhrr { DEFAULT_LHRR_DEPTH } else { DEFAULT_DEPTH };
        let depth = self.depth.unwrap_or(automatic.max(self.k));
        depth.saturating_mul(self.width_factor())
    }

    fn width_factor(&self) -> usize {
        if self.method == Rerank::Rdpac { self.rdpac.width_factor } else { 1 }
    }

    /// The settings for `items` lists, at least two, of `available` entries each. What shrinks does so with a notice.
    ///
    /// # Errors
    /// If a setting is out of range, or the lists are too short.
    pub(crate) fn resolve(&self, items: usize, available: usize, run: &Run) -> Result<Resolved> {
        self.check()?;
        let max_width = self.width_within(items, available, run)?;
        let depth = (max_width / self.width_factor()).max(MIN_K).min(max_width);
        let width = (depth * self.width_factor()).min(max_width);
        let k = run.shrunk("rerank k", self.k, depth);

        let RdpacParams { p, lambda, iterations, .. } = self.rdpac;
        let rdpac = ResolvedRdpac { p, lambda, iterations: iterations.unwrap_or(k) };
        let RfeParams { alpha, threshold, rerank_by_groups, rerank_by_embeddings } = self.rfe;
        let threshold = threshold.map_or(Threshold::HalfMeanWeight, Threshold::Fixed);
        let rfe = ResolvedRfe { alpha, threshold, rerank_by_groups, rerank_by_embeddings };
        Ok(Resolved { k, depth, width, iterations: self.iterations, rdpac, rfe })
    }

    /// [`Self::width`], cut to the number of items. Only an automatic depth also gives way to short lists.
    fn width_within(&self, items: usize, available: usize, run: &Run) -> Result<usize> {
        let method = self.method;
        let wanted = run.shrunk("the re-ranking's depth", self.width(), items);
        if available >= wanted {
            return Ok(wanted);
        }
        let too_short = |needed: usize, option: &'static str| {
            let problem = format!("{method} needs lists of {needed}, but these were ranked to a depth of {available}");
            Error::usage(problem, Remedy::Lower(option))
        };
        if self.depth.is_some() {
            return Err(too_short(wanted, "depth"));
        }
        let min_width = self.k * self.width_factor();
        if available < min_width {
            return Err(too_short(min_width, "rerank-k"));
        }
        run.notice(format!("the ranked lists hold {available} items, so {method} uses that many in place of {wanted}"));
        Ok(available)
    }
}

impl RdpacParams {
    fn check(&self) -> Result<()> {
        within!("rerank.rdpac", self, 1..=100, width_factor);
        within!("rerank.rdpac", self, DECAY_RANGE, p, lambda);
        if let Some(iterations) = self.iterations {
            // As many as the largest K would give.
            check_range("rerank.rdpac.iterations", iterations, 1..=MAX_WIDTH)?;
        }
        Ok(())
    }
}

impl RfeParams {
    fn check(&self) -> Result<()> {
        within!("rerank.rfe", self, DECAY_RANGE, alpha);
        let Some(threshold) = self.threshold else { return Ok(()) };
        if threshold > 0.0 && threshold <= 1.0 {
            return Ok(());
        }
        Err(Error::OutOfRange {
            setting: "rerank.rfe.threshold".into(),
            value: threshold.to_string(),
            allowed: "more than 0, up to 1".into(),
        })
    }
}
