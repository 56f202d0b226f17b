//! The options that set [`Settings`]. The command line, Python and study files all take them from this one table.

use strum::VariantNames;

use super::settings::{NodeFeatures, Preset, Projection, Settings, Switch};
use crate::Result;
use crate::classifier::Classifier;
use crate::data::Metric;
use crate::embed::Precision;
use crate::error::require;
use crate::graph::GraphKind;
use crate::rerank::Rerank;

/// A kind of job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is the command of its name")]
pub enum Command {
    #[default]
    Classify,
    Predict,
    Suggest,
    Review,
    Evaluate,
    Embed,
    Project,
    Rank,
    Rerank,
    Graph,
}

/// One option.
pub struct SettingOption {
    /// Its name on the command line.
    pub name: &'static str,
    /// What it does, in a line.
    pub help: &'static str,
    /// Its values, if they can be listed.
    pub values: &'static [&'static str],
    /// Whether `evaluate` takes a comma-separated list for it.
    pub in_grid: bool,
    setting: &'static str,
    /// The commands that take it, beside those that run the whole pipeline.
    stages: &'static [Command],
}

const fn option(
    name: &'static str,
    setting: &'static str,
    values: &'static [&'static str],
    stages: &'static [Command],
    help: &'static str,
) -> SettingOption {
    SettingOption { name, help, values, in_grid: true, setting, stages }
}

/// Every option that changes a setting.
pub static OPTIONS: [SettingOption; 16] = [
    option(
        "backbone",
        "embed.backbone",
        &[],
        &[Command::Embed, Command::Predict],
        "dinov2-base, dinov2-small, vit-base, swin-base, resnet-152, resnet-50, or a Hugging Face id or folder of those families",
    ),
    option(
        "precision",
        "embed.precision",
        Precision::VARIANTS,
        &[Command::Embed, Command::Predict],
        "The backbone's arithmetic",
    ),
    option("projection", "projection", Projection::VARIANTS, &[], "Whether the features are projected"),
    option("dimensions", "project.dimensions", &[], &[Command::Project], "The size of the projection"),
    option(
        "metric",
        "project.metric",
        Metric::VARIANTS,
        &[Command::Project, Command::Rank],
        "The distance between features",
    ),
    option("rerank", "rerank.method", Rerank::VARIANTS, &[Command::Rerank], "How the ranked lists are re-ranked"),
    option("rerank-k", "rerank.k", &[], &[Command::Rerank], "The re-ranking's neighbourhood, K"),
    option(
        "depth",
        "rerank.depth",
        &[],
        &[Command::Rank, Command::Rerank],
        "The re-ranking's L, or for `rank` the width of the lists",
    ),
    option("graph", "graph.kind", GraphKind::VARIANTS, &[Command::Graph], "Which items are linked"),
    option(
        "graph-k",
        "graph.k",
        &[],
        &[Command::Graph],
        "Neighbours of each item, counting itself: 15 for a fuzzy graph, else 40",
    ),
    option("node-features", "node_features", NodeFeatures::VARIANTS, &[], "What a network reads at each item"),
    option("classifier", "classifier", Classifier::VARIANTS, &[], "What turns labels into predictions"),
    option("refine", "refine", Switch::VARIANTS, &[], "Whether the unlabelled items then improve the predictions"),
    SettingOption {
        in_grid: false,
        ..option(
            "estimate",
            "estimate",
            Switch::VARIANTS,
            &[],
            "Whether the labels are cross-validated, which trains five more times",
        )
    },
    SettingOption {
        in_grid: false,
        ..option(
            "min-confidence",
            "min_confidence",
            &[],
            &[Command::Predict],
            "Below this confidence a prediction is unsure",
        )
    },
    SettingOption {
        in_grid: false,
        ..option("seed", "seed", &[], &[Command::Project], "The seed of every random choice")
    },
];

pub(super) fn find(name: &str) -> Option<&'static SettingOption> {
    OPTIONS.iter().find(|option| option.name == name)
}

/// What a job starts from, which decides the options that matter.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Start {
    pub command: Command,
    pub images: bool,
    pub lists: bool,
    pub edges: bool,
    pub fused: bool,
}

impl Command {
    fn runs_pipeline(self) -> bool {
        matches!(self, Self::Classify | Self::Suggest | Self::Review | Self::Evaluate)
    }
}

impl Start {
    pub fn of(command: Command) -> Self {
        Self { command, images: command == Command::Embed, ..Self::default() }
    }

    pub fn usual_preset(&self) -> Preset {
        if self.command.runs_pipeline() || self.command == Command::Predict { Preset::Default } else { Preset::Paper }
    }

    pub fn check(&self, settings: &Settings) -> Result<()> {
        if self.command.runs_pipeline() {
            let classifier = settings.classifier;
            require!(
                !(self.lists || self.edges || self.fused) || !classifier.is_baseline(),
                "{classifier} uses no ranked lists or graph of yours; leave out --lists, --edges and --fuse"
            );
            require!(
                !self.edges || !(self.lists || self.fused),
                "--edges gives the graph, so --lists and --fuse would have no effect; leave them out"
            );
        }
        require!(
            !self.fused || settings.rerank.method != Rerank::None,
            "fusing needs a re-ranking method; choose one with --rerank"
        );
        Ok(())
    }

    /// Whether the projection has any part in the predictions.
    pub fn uses_projection(&self, settings: &Settings) -> bool {
        let ranks = settings.graph.kind != GraphKind::Fuzzy && !self.edges && (!self.lists || self.fused);
        !settings.classifier.is_baseline()
            && (ranks || settings.classifier == Classifier::Ridge || settings.node_features == NodeFeatures::Projection)
    }
}

impl SettingOption {
    /// Whether `command` takes this option.
    pub fn belongs_to(&self, command: Command) -> bool {
        match self.name {
            "estimate" | "min-confidence" if command.runs_pipeline() => {
                command == Command::Classify || (command == Command::Review && self.name != "estimate")
            }
            _ => command.runs_pipeline() || self.stages.contains(&command),
        }
    }

    pub(super) fn path(&self, settings: &Settings, start: &Start) -> &'static str {
        let ranks_features = settings.projection == Projection::None && settings.graph.kind != GraphKind::Fuzzy;
        match (self.name, start.command) {
            ("metric", Command::Rank) => "rank.metric",
            ("metric", command) if command.runs_pipeline() && ranks_features => "rank.metric",
            ("depth", Command::Rank) => "rank.depth",
            _ => self.setting,
        }
    }

    /// The option's value in `settings`, or nothing if it has no effect there.
    pub(crate) fn value(&self, settings: &Settings, start: &Start) -> Option<String> {
        let value = super::choices::slot(&mut settings.to_table(), self.path(settings, start))?.clone();
        self.idle(settings, start).is_none().then(|| value.as_str().map_or_else(|| value.to_string(), String::from))
    }

    /// Why the option has no effect, if it has none.
    pub(super) fn idle(&self, settings: &Settings, start: &Start) -> Option<&'static str> {
        let (whole, classifier) = (start.command.runs_pipeline(), settings.classifier);
        let builds_graph = matches!(self.name, "rerank" | "rerank-k" | "depth" | "graph" | "graph-k");
        let projects = settings.projection == Projection::Umap && start.uses_projection(settings);
        Some(match self.name {
            _ if !self.belongs_to(start.command) => "this command does not use it",
            "backbone" if !start.images => "the input is features, not images",
            "precision" if !start.images => "the input is features, not images",
            "rerank-k" | "depth" if start.command != Command::Rank && settings.rerank.method == Rerank::None => {
                "nothing is re-ranked"
            }
            _ if !whole => return None,
            "projection" | "dimensions" | "metric" if classifier.is_baseline() => "a baseline uses no projection",
            _ if builds_graph && classifier.is_baseline() => {
                "a baseline uses no ranked lists, and no graph but its own"
            }
            _ if builds_graph && start.edges => "--edges gives the graph",
            "node-features" if !classifier.is_network() => "only the networks have node features",
            "projection" if !start.uses_projection(settings) => {
                "neither the graph nor the classifier uses the projection"
            }
            "dimensions" if !projects => "nothing is projected",
            "metric" if !projects && (start.edges || start.lists && settings.graph.kind != GraphKind::Fuzzy) => {
                "no distance is taken"
            }
            _ => return None,
        })
    }
}
