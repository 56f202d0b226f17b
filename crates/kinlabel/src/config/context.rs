//! Which command runs, and on what. That decides which options matter.

use super::Preset;
use crate::data::Items;
use crate::dataset::Input;

/// A kind of job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is the command of its name")]
pub enum Command {
    Classify,
    Predict,
    Suggest,
    Review,
    Evaluate,
    Search,
    Embed,
    Project,
    Rank,
    Rerank,
    Graph,
}

impl Command {
    /// The preset when none is chosen. The stages after `embed` take the paper's, so that they chain into its method.
    pub fn usual_preset(self) -> Preset {
        if self.reads_images() { Preset::Default } else { Preset::Paper }
    }

    /// Whether its input may be images.
    pub fn reads_images(self) -> bool {
        self.runs_pipeline() || matches!(self, Self::Predict | Self::Search | Self::Embed)
    }

    /// Whether it runs every stage from the items to a fit.
    pub(super) fn runs_pipeline(self) -> bool {
        matches!(self, Self::Classify | Self::Suggest | Self::Review | Self::Evaluate)
    }
}

/// A command, and what its input brings.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Context {
    pub command: Command,
    /// Whether the items have to be embedded.
    pub embeds: bool,
    pub has_boxes: bool,
    pub has_lists: bool,
    pub has_graph: bool,
    pub fuses: bool,
}

impl Context {
    pub fn new(command: Command, input: &Input, items: &Items) -> Self {
        Self {
            command,
            embeds: items.have_sources(),
            has_boxes: input.boxes.is_some(),
            has_lists: input.lists.is_some(),
            has_graph: input.edges.is_some(),
            fuses: !input.fuse.is_empty(),
        }
    }

    /// A command on its usual input.
    pub fn of(command: Command) -> Self {
        Self {
            command,
            embeds: command == Command::Embed,
            has_boxes: false,
            has_lists: false,
            has_graph: false,
            fuses: false,
        }
    }
}
