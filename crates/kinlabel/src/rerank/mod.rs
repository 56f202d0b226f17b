//! Rank-based re-ranking and fusion: better lists from the lists alone, with no features and no labels.
//!
//! Every step reads the lists as they stood before it, and memory grows with items times depth.

mod bundles;
mod cprr;
mod lhrr;
mod order;
mod rdpac;
mod rfe;
mod rfe_groups;

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use self::bundles::Bundles;
use self::rfe_groups::Groups;
use crate::data::{RankedLists, choices};
use crate::error::require;
use crate::{Result, Run, memory};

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
    /// The same for the first sort.
    pub lambda: f64,
    /// Steps of diffusion. `None` means K.
    #[serde(with = "crate::data::automatic")]
    pub iterations: Option<usize>,
}

/// RFE's own settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RfeParams {
    /// How steeply a rank's weight falls in the first sort.
    pub alpha: f64,
    /// The share of edges that join items into groups. `None` means half the mean weight of a hyperedge.
    #[serde(with = "crate::data::automatic")]
    pub threshold: Option<f64>,
    /// Whether the leading items of each group draw each other up.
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

impl RerankParams {
    pub(crate) fn check(&self) -> Result<()> {
        let Self { k, depth, iterations, rdpac, rfe, .. } = self;
        require!(*k >= 2, "rerank k is {k}; use at least 2");
        let depth = depth.unwrap_or(*k);
        require!(depth >= *k, "rerank k is {k} but depth is {depth}; raise the depth or lower k");
        require!((1..=1000).contains(iterations), "rerank.iterations is {iterations}; use 1 to 1000");
        require!(
            (1..=100).contains(&rdpac.width_factor),
            "rerank.rdpac.width_factor is {}; use 1 to 100",
            rdpac.width_factor
        );
        require!(
            self.width() <= u16::MAX.into(),
            "re-ranking would use lists of {}; the limit is {}",
            self.width(),
            u16::MAX
        );
        let shares = [
            ("rdpac.p", rdpac.p),
            ("rdpac.lambda", rdpac.lambda),
            ("rfe.alpha", rfe.alpha),
            ("rfe.threshold", rfe.threshold.unwrap_or(0.0).max(1e-3)),
        ];
        for (name, value) in shares {
            require!((1e-3..=1.0).contains(&value), "rerank.{name} is {value}; use 0.001 to 1");
        }
        Ok(())
    }

    fn width_factor(&self) -> usize {
        if self.method == Rerank::Rdpac { self.rdpac.width_factor } else { 1 }
    }

    /// The width of the lists that the method reads and writes.
    pub(crate) fn width(&self) -> usize {
        let usual = if self.method == Rerank::Lhrr { 1400 } else { 400 };
        self.depth.unwrap_or(self.k.max(usual)).saturating_mul(self.width_factor())
    }

    /// The settings for `items` lists of `available` entries, with the depth filled in, and the width that they use.
    pub(crate) fn fitted(&self, items: usize, available: usize, run: &Run) -> Result<(Self, usize)> {
        self.check()?;
        let (factor, method) = (self.width_factor(), self.method);
        let mut width = run.shrunk("the re-ranking's depth", self.width(), items);
        if available < width {
            require!(
                self.depth.is_none() && available >= self.k * factor,
                "{method} needs lists of {width} but these hold {available}; rank again with that depth, or lower depth and rerank k"
            );
            run.notice(format!(
                "the ranked lists hold {available} items, so {method} uses that many in place of {width}"
            ));
            width = available;
        }
        let depth = (width / factor).max(2).min(width);
        let fitted = Self { depth: Some(depth), k: run.shrunk("rerank k", self.k, depth), ..self.clone() };
        Ok((fitted, (depth * factor).min(width)))
    }
}

/// What RFE learns beside its lists.
#[derive(Clone, Debug)]
pub struct Components {
    /// Each item's group, if it is in one. Groups are numbered by their smallest item.
    pub group_of: Vec<Option<u32>>,
    /// A row for each item, with its likeness to each group.
    pub embeddings: Array2<f32>,
}

/// Re-ranks one set of lists, or fuses several over the same items.
pub fn rerank(inputs: &[&RankedLists], params: &RerankParams, run: &Run) -> Result<RankedLists> {
    Ok(apply(inputs, params, false, run)?.0)
}

/// The same for RFE, with its groups and embeddings.
pub fn rerank_with_components(
    inputs: &[&RankedLists],
    params: &RerankParams,
    run: &Run,
) -> Result<(RankedLists, Components)> {
    require!(params.method == Rerank::Rfe, "only rfe gives embeddings and components, not {}", params.method);
    let (lists, groups) = apply(inputs, params, true, run)?;
    let (items, count) = (lists.items(), groups.as_ref().map_or(0, |groups| groups.sums.rows()));
    memory::require_room("the embeddings", 4 * items * count)?;
    let mut components = Components { group_of: vec![None; items], embeddings: Array2::zeros((items, count)) };
    if let Some(Groups { group_of, embeddings, .. }) = groups {
        embeddings
            .entries()
            .for_each(|(item, group, value)| components.embeddings[[item as usize, group as usize]] = value as f32);
        components.group_of = group_of;
    }
    Ok((lists, components))
}

fn apply(
    inputs: &[&RankedLists],
    params: &RerankParams,
    export: bool,
    run: &Run,
) -> Result<(RankedLists, Option<Groups>)> {
    require!(!inputs.is_empty(), "there are no ranked lists to re-rank");
    let items = inputs[0].items();
    require!(
        inputs.iter().all(|lists| lists.items() == items),
        "lists that are fused must be over the same {items} items"
    );
    require!(
        params.method != Rerank::None || inputs.len() == 1,
        "fusing lists needs a re-ranking method; choose one with --rerank"
    );
    if params.method == Rerank::None || items == 1 {
        return Ok((inputs[0].clone(), None));
    }
    let (params, width) = params.fitted(items, inputs.iter().map(|lists| lists.depth()).min().unwrap_or(0), run)?;
    memory::require_room("re-ranking", items * width * (18 + 8 * inputs.len()))?;
    run.install(|| {
        let inputs: Vec<RankedLists> = inputs.iter().map(|lists| lists.head(width)).collect();
        let passes = match params.method {
            Rerank::Rdpac => params.k + 3,
            Rerank::Rfe => 2 * params.iterations + 7,
            _ => (1 + params.iterations * if params.method == Rerank::Lhrr { 2 } else { 1 }) * inputs.len(),
        };
        let bundles = Bundles::new(&inputs[0], run.task("rerank", passes));
        match params.method {
            Rerank::Lhrr => Ok((lhrr::run(&inputs, &params, &bundles)?, None)),
            Rerank::Rdpac => Ok((rdpac::run(&inputs, &params, &bundles)?, None)),
            Rerank::Rfe => rfe::run(&inputs, &params, &bundles, export),
            Rerank::Cprr | Rerank::None => Ok((cprr::run(&inputs, &params, &bundles)?, None)),
        }
    })
}
