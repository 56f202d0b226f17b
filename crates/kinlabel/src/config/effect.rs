//! Finds options and inputs that would change nothing. They are refused, since the user expects something of them.

use super::context::{Command, Context};
use super::option_name::OptionName;
use super::settings::{NodeFeatures, Projection, Settings};
use crate::classifier::Classifier;
use crate::graph::GraphKind;
use crate::rerank::Rerank;
use crate::{Error, Remedy, Result};

const BASELINE_HAS_OWN_GRAPH: &str = "a baseline uses no ranked lists, and no graph but its own";
const GRAPH_IS_GIVEN: &str = "the edges of the graph are given";

/// Refuses given lists and edges that these settings would not use.
pub fn check_inputs_are_used(settings: &Settings, context: &Context) -> Result<()> {
    let inputs = [("lists", context.has_lists), ("fuse", context.fuses), ("edges", context.has_graph)];
    let given: Vec<&str> = inputs.into_iter().filter(|(_, is_given)| *is_given).map(|(name, _)| name).collect();
    if context.command.runs_pipeline() && settings.classifier.is_baseline() && !given.is_empty() {
        return Err(Error::no_effect(&given, BASELINE_HAS_OWN_GRAPH));
    }
    if let [lists @ .., "edges"] = &given[..]
        && !lists.is_empty()
    {
        return Err(Error::no_effect(lists, GRAPH_IS_GIVEN));
    }
    if context.fuses && settings.rerank.method == Rerank::None {
        return Err(Error::usage("fusing needs a re-ranking method", Remedy::Give(&["rerank"])));
    }
    Ok(())
}

/// Why an option has no effect, if it has none.
pub fn why_unused(name: OptionName, settings: &Settings, context: &Context) -> Option<&'static str> {
    let reranks = settings.rerank.method != Rerank::None;
    match name {
        _ if !name.belongs_to(context.command) => Some("this command does not use it"),
        OptionName::Backbone | OptionName::Precision | OptionName::Subject if !context.embeds => {
            Some("the input is features, not images")
        }
        OptionName::Subject if context.has_boxes => Some("the boxes are given"),
        OptionName::RerankK | OptionName::Depth if !reranks && context.command != Command::Rank => {
            Some("nothing is re-ranked")
        }
        _ if context.command.runs_pipeline() => why_unused_in_pipeline(name, settings, context),
        _ => None,
    }
}

fn why_unused_in_pipeline(name: OptionName, settings: &Settings, context: &Context) -> Option<&'static str> {
    use OptionName as Name;

    let is_baseline = settings.classifier.is_baseline();
    let builds_graph = matches!(name, Name::Rerank | Name::RerankK | Name::Depth | Name::Graph | Name::GraphK);
    let wants_projection = wants_projection(settings, context);
    let projects = wants_projection && settings.projection == Projection::Umap;
    // A fuzzy graph takes its weights from distances, even on given lists.
    let graph_needs_distances = !context.has_graph && (!context.has_lists || settings.graph.kind == GraphKind::Fuzzy);
    match name {
        Name::Projection | Name::Dimensions | Name::Metric if is_baseline => Some("a baseline uses no projection"),
        _ if builds_graph && is_baseline => Some(BASELINE_HAS_OWN_GRAPH),
        _ if builds_graph && context.has_graph => Some(GRAPH_IS_GIVEN),
        Name::NodeFeatures if !settings.classifier.is_network() => Some("only the networks have node features"),
        Name::Projection if !wants_projection => Some("neither the graph nor the classifier uses the projection"),
        Name::Dimensions if !projects => Some("nothing is projected"),
        Name::Metric if !projects && !graph_needs_distances => Some("no distance is taken"),
        _ => None,
    }
}

/// Whether a projection, if there is one, has any part in the predictions.
fn wants_projection(settings: &Settings, context: &Context) -> bool {
    let ranks_own_lists = !context.has_graph && (!context.has_lists || context.fuses);
    let ranks_in_projection = ranks_own_lists && settings.graph.kind != GraphKind::Fuzzy;
    let classifier_reads_it =
        settings.classifier == Classifier::Ridge || settings.node_features == NodeFeatures::Projection;
    !settings.classifier.is_baseline() && (ranks_in_projection || classifier_reads_it)
}
