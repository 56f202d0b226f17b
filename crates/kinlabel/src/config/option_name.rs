//! Which options there are. The command line, Python and study files all take them from here.

use kinlabel_embed::Precision;
use strum::VariantNames;

use super::context::Command;
use super::settings::{NodeFeatures, Projection, Switch};
use crate::classifier::Classifier;
use crate::data::{Automatic, Metric};
use crate::graph::GraphKind;
use crate::rerank::Rerank;

/// The name of an option that changes a setting. As text it is the flag without its dashes, such as `rerank-k`.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
    strum::VariantNames,
)]
#[strum(serialize_all = "kebab-case")]
#[allow(missing_docs, reason = "`help` describes each")]
pub enum OptionName {
    Backbone,
    Precision,
    Subject,
    UseNames,
    Projection,
    Dimensions,
    Metric,
    Rerank,
    RerankK,
    Depth,
    Graph,
    GraphK,
    NodeFeatures,
    Classifier,
    Refine,
    Estimate,
    MinConfidence,
    Target,
    Seed,
}

impl OptionName {
    /// What the option does, in a line.
    pub fn help(self) -> &'static str {
        match self {
            Self::Backbone => {
                "siglip2-base, dinov2-base, dinov2-small, vit-base, swin-base, resnet-152, resnet-50, \
                 or a Hugging Face id or folder of those families; A+B takes both"
            }
            Self::Precision => "The backbone's arithmetic",
            Self::Subject => "Whether the frames of fixed cameras are cropped to their subjects",
            Self::UseNames => "Whether the names and descriptions of the classes guide the predictions",
            Self::Projection => "Whether the features are projected",
            Self::Dimensions => "The size of the projection",
            Self::Metric => "The distance between features",
            Self::Rerank => "How the ranked lists are re-ranked",
            Self::RerankK => "The re-ranking's neighbourhood, K",
            Self::Depth => "The re-ranking's L, or for `rank` the width of the lists",
            Self::Graph => "Which items are linked",
            Self::GraphK => "Neighbours of each item, counting itself: 15 for a fuzzy graph, else 40",
            Self::NodeFeatures => "What a network reads at each item",
            Self::Classifier => "What turns labels into predictions",
            Self::Refine => "Whether the unlabelled items then improve the predictions",
            Self::Estimate => "Whether the labels are cross-validated, which trains five more times",
            Self::MinConfidence => "Below this confidence a prediction is unsure",
            Self::Target => "The accuracy that is wanted of the whole table, in percent: 95 by default",
            Self::Seed => "The seed of every random choice",
        }
    }

    /// Its values, or none if they cannot be listed.
    pub fn values(self) -> &'static [&'static str] {
        match self {
            Self::Precision => Precision::VARIANTS,
            Self::Subject | Self::UseNames => Automatic::VARIANTS,
            Self::Projection => Projection::VARIANTS,
            Self::Metric => Metric::VARIANTS,
            Self::Rerank => Rerank::VARIANTS,
            Self::Graph => GraphKind::VARIANTS,
            Self::NodeFeatures => NodeFeatures::VARIANTS,
            Self::Classifier => Classifier::VARIANTS,
            Self::Refine | Self::Estimate => Switch::VARIANTS,
            _ => &[],
        }
    }

    /// Whether `evaluate` takes a list of values for it.
    pub fn in_grid(self) -> bool {
        !matches!(self, Self::Estimate | Self::MinConfidence | Self::Target | Self::Seed)
    }

    /// Whether `command` takes it.
    pub fn belongs_to(self, command: Command) -> bool {
        let single_stages: &[Command] = match self {
            Self::Estimate => return command == Command::Classify,
            Self::MinConfidence => return matches!(command, Command::Classify | Command::Review | Command::Predict),
            Self::Target => return Self::MinConfidence.belongs_to(command) || command == Command::Suggest,
            Self::Backbone | Self::Precision | Self::Subject => return command.reads_images(),
            Self::Dimensions | Self::Seed => &[Command::Project],
            Self::Metric => &[Command::Project, Command::Rank],
            Self::Rerank | Self::RerankK => &[Command::Rerank],
            Self::Depth => &[Command::Rank, Command::Rerank],
            Self::Graph | Self::GraphK => &[Command::Graph],
            Self::UseNames | Self::Projection | Self::NodeFeatures | Self::Classifier | Self::Refine => &[],
        };
        command.runs_pipeline() || single_stages.contains(&command)
    }
}
