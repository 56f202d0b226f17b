//! An option with its typed value, and the setting that it changes.

use kinlabel_embed::Precision;

use super::context::Command;
use super::option_name::OptionName;
use super::parse::{parse_choice, parse_whole};
use super::patch::Patch;
use super::settings::{NodeFeatures, Projection, Settings, Switch};
use crate::classifier::Classifier;
use crate::data::{Automatic, Metric, automatic};
use crate::graph::GraphKind;
use crate::rerank::Rerank;
use crate::{OptionError, Result};

/// An option with its value.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs, reason = "`OptionName::help` describes each")]
pub enum Override {
    Backbone(String),
    Precision(Precision),
    Subject(Automatic),
    UseNames(Automatic),
    Projection(Projection),
    Dimensions(usize),
    Metric(Metric),
    Rerank(Rerank),
    RerankK(usize),
    /// `None` leaves it to the re-ranking method.
    Depth(Option<usize>),
    Graph(GraphKind),
    /// `None` leaves it to the kind of graph.
    GraphK(Option<usize>),
    NodeFeatures(NodeFeatures),
    Classifier(Classifier),
    Refine(Switch),
    Estimate(Switch),
    MinConfidence(f64),
    Target(f64),
    Seed(u64),
    /// Any setting, by its path.
    Setting(Patch),
}

impl OptionName {
    /// The option with the value that `text` spells.
    fn parse(self, text: &str) -> Result<Override, OptionError> {
        let name = self.into();
        Ok(match self {
            Self::Backbone => Override::Backbone(text.into()),
            Self::Precision => Override::Precision(parse_choice(name, text)?),
            Self::Subject => Override::Subject(parse_choice(name, text)?),
            Self::UseNames => Override::UseNames(parse_choice(name, text)?),
            Self::Projection => Override::Projection(parse_choice(name, text)?),
            Self::Dimensions => Override::Dimensions(parse_whole(name, text)?),
            Self::Metric => Override::Metric(parse_choice(name, text)?),
            Self::Rerank => Override::Rerank(parse_choice(name, text)?),
            Self::RerankK => Override::RerankK(parse_whole(name, text)?),
            Self::Depth => Override::Depth(automatic::unless_zero(parse_whole(name, text)?)),
            Self::Graph => Override::Graph(parse_choice(name, text)?),
            Self::GraphK => Override::GraphK(automatic::unless_zero(parse_whole(name, text)?)),
            Self::NodeFeatures => Override::NodeFeatures(parse_choice(name, text)?),
            Self::Classifier => Override::Classifier(parse_choice(name, text)?),
            Self::Refine => Override::Refine(parse_choice(name, text)?),
            Self::Estimate => Override::Estimate(parse_choice(name, text)?),
            Self::MinConfidence => Override::MinConfidence(OptionError::parse(name, text, "a number")?),
            Self::Target => Override::Target(OptionError::parse(name, text.trim_end_matches(['%', ' ']), "a number")?),
            Self::Seed => Override::Seed(parse_whole(name, text)?),
        })
    }

    /// The option's value in `settings`, as it would be typed.
    pub(super) fn value_in(self, settings: &Settings, command: Command) -> String {
        match self {
            Self::Backbone => settings.embed.backbone.clone(),
            Self::Precision => settings.embed.precision.to_string(),
            Self::Subject => settings.subject.find.to_string(),
            Self::UseNames => settings.use_names.to_string(),
            Self::Projection => settings.projection.to_string(),
            Self::Dimensions => settings.project.dimensions.to_string(),
            Self::Metric if metric_is_for_lists(settings, command) => settings.rank.metric.to_string(),
            Self::Metric => settings.project.metric.to_string(),
            Self::Rerank => settings.rerank.method.to_string(),
            Self::RerankK => settings.rerank.k.to_string(),
            Self::Depth if command == Command::Rank => settings.rank.depth.to_string(),
            Self::Depth => settings.rerank.depth.unwrap_or(0).to_string(),
            Self::Graph => settings.graph.kind.to_string(),
            Self::GraphK => settings.graph.k.unwrap_or(0).to_string(),
            Self::NodeFeatures => settings.node_features.to_string(),
            Self::Classifier => settings.classifier.to_string(),
            Self::Refine => settings.refine.to_string(),
            Self::Estimate => settings.estimate.to_string(),
            Self::MinConfidence => settings.min_confidence.to_string(),
            Self::Target => settings.target.to_string(),
            Self::Seed => settings.seed.to_string(),
        }
    }
}

impl Override {
    /// Parses an option as on the command line, or a setting by its path, such as `network.epochs`.
    ///
    /// # Errors
    /// If there is no such `name`, or `text` is not one of its values.
    pub fn parse(name: &str, text: &str) -> Result<Self, OptionError> {
        match name.parse::<OptionName>() {
            Ok(option) => option.parse(text),
            Err(_) => Patch::parse(name, text).map(Self::Setting),
        }
    }

    /// Its option; nothing for a setting that is named by its path.
    pub(super) fn option(&self) -> Option<OptionName> {
        Some(match self {
            Self::Backbone(_) => OptionName::Backbone,
            Self::Precision(_) => OptionName::Precision,
            Self::Subject(_) => OptionName::Subject,
            Self::UseNames(_) => OptionName::UseNames,
            Self::Projection(_) => OptionName::Projection,
            Self::Dimensions(_) => OptionName::Dimensions,
            Self::Metric(_) => OptionName::Metric,
            Self::Rerank(_) => OptionName::Rerank,
            Self::RerankK(_) => OptionName::RerankK,
            Self::Depth(_) => OptionName::Depth,
            Self::Graph(_) => OptionName::Graph,
            Self::GraphK(_) => OptionName::GraphK,
            Self::NodeFeatures(_) => OptionName::NodeFeatures,
            Self::Classifier(_) => OptionName::Classifier,
            Self::Refine(_) => OptionName::Refine,
            Self::Estimate(_) => OptionName::Estimate,
            Self::MinConfidence(_) => OptionName::MinConfidence,
            Self::Target(_) => OptionName::Target,
            Self::Seed(_) => OptionName::Seed,
            Self::Setting(_) => return None,
        })
    }

    /// The name of its option, or the path of its setting.
    pub(super) fn name(&self) -> &str {
        match self {
            Self::Setting(patch) => patch.path(),
            _ => self.option().map_or("", Into::into),
        }
    }

    pub(super) fn turns_off(&self) -> bool {
        matches!(
            self,
            Self::Projection(Projection::None)
                | Self::Rerank(Rerank::None)
                | Self::Subject(Automatic::Off)
                | Self::UseNames(Automatic::Off)
                | Self::Refine(Switch::Off)
                | Self::Estimate(Switch::Off)
        )
    }

    pub(super) fn apply(&self, settings: &mut Settings, command: Command) -> Result<()> {
        match self.clone() {
            Self::Backbone(backbone) => settings.embed.backbone = backbone,
            Self::Precision(precision) => settings.embed.precision = precision,
            Self::Subject(find) => settings.subject.find = find,
            Self::UseNames(use_names) => settings.use_names = use_names,
            Self::Projection(projection) => settings.projection = projection,
            Self::Dimensions(dimensions) => settings.project.dimensions = dimensions,
            Self::Metric(metric) if metric_is_for_lists(settings, command) => settings.rank.metric = metric,
            Self::Metric(metric) => settings.project.metric = metric,
            Self::Rerank(method) => settings.rerank.method = method,
            Self::RerankK(k) => settings.rerank.k = k,
            // `rank` has no automatic depth, and its check refuses 0.
            Self::Depth(depth) if command == Command::Rank => settings.rank.depth = depth.unwrap_or(0),
            Self::Depth(depth) => settings.rerank.depth = depth,
            Self::Graph(kind) => settings.graph.kind = kind,
            Self::GraphK(k) => settings.graph.k = k,
            Self::NodeFeatures(node_features) => settings.node_features = node_features,
            Self::Classifier(classifier) => settings.classifier = classifier,
            Self::Refine(refine) => settings.refine = refine,
            Self::Estimate(estimate) => settings.estimate = estimate,
            Self::MinConfidence(least) => settings.min_confidence = least,
            Self::Target(percent) => settings.target = percent,
            Self::Seed(seed) => settings.seed = seed,
            Self::Setting(patch) => *settings = patch.apply(settings)?,
        }
        Ok(())
    }
}

/// Whether the one distance between features is that of the ranked lists, and not that of UMAP or the fuzzy graph.
fn metric_is_for_lists(settings: &Settings, command: Command) -> bool {
    let ranks_features = settings.projection == Projection::None && settings.graph.kind != GraphKind::Fuzzy;
    command == Command::Rank || (command.runs_pipeline() && ranks_features)
}
