//! Every setting of every stage, and the two presets.

use kinlabel_embed::EmbedParams;
use serde::{Deserialize, Serialize};

use crate::classifier::{BaselineParams, Classifier, NetworkParams, RidgeParams};
use crate::data::{Automatic, Metric, choices};
use crate::error::{check_range, invalid, require};
use crate::graph::{GraphKind, GraphParams};
use crate::neighbors::SearchParams;
use crate::preprocess::SpaceParams;
use crate::rank::RankParams;
use crate::refine::RefineParams;
use crate::rerank::{Rerank, RerankParams};
use crate::subject::SubjectParams;
use crate::umap::ProjectParams;
use crate::{Error, Remedy, Result};

/// The size of the default method's projection. The paper's has two dimensions.
const DEFAULT_DIMENSIONS: usize = 8;

choices! {
    /// A starting point for the settings.
    Preset {
        /// The most accurate method that kinlabel has.
        Default,
        /// The VISAPP 2025 paper's method, exactly.
        Paper,
    }
}

choices! {
    /// Whether the features are projected.
    Projection {
        /// By UMAP.
        Umap,
        /// Not at all.
        None,
    }
}

choices! {
    /// What a network reads at each item.
    NodeFeatures {
        /// The features as they came.
        Features,
        /// The item's place in the projection.
        Projection,
    }
}

choices! {
    /// Whether a step is taken.
    Switch {
        /// It is.
        On,
        /// It is not.
        Off,
    }
}

/// Everything that decides a result. It is saved as `settings.toml`; docs/settings.md explains each field.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// The version of this format.
    pub version: u32,
    /// The seed of every random choice.
    pub seed: u64,
    /// Whether the projection, lists and graph are made from the prepared [`space`](Self::space) or the raw features.
    pub prepare: Switch,
    /// Whether identical rows count as one item.
    pub merge_copies: Switch,
    /// Whether a row of zeros marks an item without features.
    pub skip_zero_rows: Switch,
    /// Whether the names and descriptions of the classes guide the predictions, if a backbone reads text.
    pub use_names: Automatic,
    /// Whether the features are projected.
    pub projection: Projection,
    /// What a network reads at each item.
    pub node_features: NodeFeatures,
    /// What turns labels into predictions.
    pub classifier: Classifier,
    /// Whether the unlabelled items then improve the predictions.
    pub refine: Switch,
    /// Whether the labels are cross-validated, for the accuracy estimate, the calibration and the suspect labels.
    pub estimate: Switch,
    /// Below this confidence a prediction is `unsure`.
    pub min_confidence: f64,
    /// The accuracy that is wanted of the whole table, in percent.
    pub target: f64,
    /// The backbones.
    pub embed: EmbedParams,
    /// The search for the subjects of fixed cameras.
    pub subject: SubjectParams,
    /// How features are prepared for the ridge, the refinement and the model.
    pub space: SpaceParams,
    /// The search for neighbours.
    pub search: SearchParams,
    /// UMAP.
    pub project: ProjectParams,
    /// The ranked lists.
    pub rank: RankParams,
    /// The re-ranking.
    pub rerank: RerankParams,
    /// The graph.
    pub graph: GraphParams,
    /// The five graph networks.
    pub network: NetworkParams,
    /// The `ridge` classifier.
    pub ridge: RidgeParams,
    /// The four baselines.
    pub baseline: BaselineParams,
    /// The refinement.
    pub refinement: RefineParams,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            version: Self::VERSION,
            seed: 42,
            prepare: Switch::On,
            merge_copies: Switch::On,
            skip_zero_rows: Switch::On,
            use_names: Automatic::Auto,
            projection: Projection::Umap,
            node_features: NodeFeatures::Features,
            classifier: Classifier::Ridge,
            refine: Switch::On,
            estimate: Switch::On,
            min_confidence: 0.5,
            target: 95.0,
            embed: EmbedParams::default(),
            subject: SubjectParams::default(),
            space: SpaceParams::default(),
            search: SearchParams::default(),
            project: ProjectParams { dimensions: DEFAULT_DIMENSIONS, ..ProjectParams::default() },
            rank: RankParams { metric: Metric::Euclidean, depth: crate::rank::DEFAULT_DEPTH },
            rerank: RerankParams { method: Rerank::None, ..RerankParams::default() },
            graph: GraphParams { kind: GraphKind::Fuzzy, k: None },
            network: NetworkParams::default(),
            ridge: RidgeParams::default(),
            baseline: BaselineParams::default(),
            refinement: RefineParams::default(),
        }
    }
}

impl Settings {
    pub(crate) const VERSION: u32 = 2;

    /// A preset's settings.
    pub fn preset(preset: Preset) -> Self {
        match preset {
            Preset::Default => Self::default(),
            Preset::Paper => Self {
                prepare: Switch::Off,
                merge_copies: Switch::Off,
                use_names: Automatic::Off,
                embed: EmbedParams::of_paper(),
                subject: SubjectParams { find: Automatic::Off, ..SubjectParams::default() },
                classifier: Classifier::Appnp,
                refine: Switch::Off,
                estimate: Switch::Off,
                project: ProjectParams::default(),
                rerank: RerankParams::default(),
                graph: GraphParams { kind: GraphKind::Reciprocal, k: None },
                ..Self::default()
            },
        }
    }

    /// The text of `settings.toml`.
    pub fn to_toml(&self) -> String {
        toml::to_string(self).expect("settings are plain data")
    }

    /// Fails for a whole number that TOML cannot hold.
    pub(super) fn to_table(&self) -> Result<toml::Table> {
        toml::Table::try_from(self)
            .map_err(|_| invalid!("a setting or the seed is too large; use at most {}", i64::MAX))
    }

    /// Refuses a setting that is out of its range, or does not fit the others.
    pub(super) fn check(&self) -> Result<()> {
        self.to_table()?;
        check_range("version", self.version, Self::VERSION..=Self::VERSION)?;
        check_range("min-confidence", self.min_confidence, 0.0..=1.0)?;
        // 0.95 is meant as 95, and no table is wanted that is right less often than that.
        require!(
            self.target > 1.0 && self.target <= 100.0,
            "the target is {}; give it in percent, above 1 and up to 100, such as 95",
            self.target
        );
        let reads_projection = self.classifier.is_network() && self.node_features == NodeFeatures::Projection;
        if reads_projection && self.projection == Projection::None {
            let problem = "the node features are the projection, but there is none";
            return Err(Error::usage(problem, Remedy::Set("projection", "umap")));
        }
        if self.rerank.method != Rerank::None && self.graph.k() > self.rerank.width() {
            return Err(Error::ListsTooShort { k: self.graph.k(), depth: self.rerank.width() });
        }
        self.rank.check()?;
        self.graph.check()?;
        self.space.check()?;
        self.search.check()?;
        self.project.check()?;
        self.rerank.check()?;
        self.network.check()?;
        self.ridge.check()?;
        self.baseline.check()?;
        self.refinement.check()
    }
}
