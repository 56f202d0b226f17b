//! The commands. Each returns what it prints on standard output.

mod cache;
mod classify;
mod evaluate;
mod label;
mod search;
mod stages;

use clap::{CommandFactory, Parser, Subcommand};
use kinlabel::Result;

use self::cache::Cache;
use self::classify::{Classify, Predict};
use self::evaluate::Evaluate;
use self::label::{Review, Suggest};
use self::search::Search;
use self::stages::{Embed, Graph, Project, Rank, Rerank};
use crate::flags::Runs;

/// Label a whole collection from a few examples.
#[derive(Parser)]
#[command(name = "kinlabel", bin_name = "kinlabel", version, max_term_width = 110)]
#[command(after_help = "Example:\n  kinlabel classify photos --labels labels.csv --out results")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Give every item a label, from a few examples or the names of the classes
    #[command(after_help = "Example:\n  kinlabel classify photos --labels labels.csv --out results")]
    Classify(Classify),
    /// Label new items with a saved model
    #[command(after_help = "Example:\n  kinlabel predict results/model.kinlabel new-photos --out new-results")]
    Predict(Predict),
    /// List the items to label next
    #[command(after_help = "Example:\n  kinlabel suggest photos --labels labels.csv --count 50 --out next.csv")]
    Suggest(Suggest),
    /// Look, correct and label, on a local page
    #[command(after_help = "Example:\n  kinlabel review photos --labels labels.csv")]
    Review(Review),
    /// List the items that fit a phrase, or look like another, as CSV
    #[command(after_help = "Example:\n  kinlabel search photos \"a fox at night\" --count 20")]
    Search(Search),
    /// Cross-validate one setting or a grid, on fully labelled items
    #[command(
        after_help = "Example:\n  kinlabel evaluate features.npy --labels truth.csv --preset paper --classifier sgc,appnp --rerank none,cprr"
    )]
    Evaluate(Evaluate),
    /// Turn images into features
    #[command(after_help = "Example:\n  kinlabel embed photos --backbone dinov2-small --out features.npy")]
    Embed(Embed),
    /// Project features with UMAP
    #[command(after_help = "Example:\n  kinlabel project features.npy --out map.npy")]
    Project(Project),
    /// List each item's nearest items
    #[command(after_help = "Example:\n  kinlabel rank map.npy --labels truth.csv --out lists.npy")]
    Rank(Rank),
    /// Improve ranked lists, or fuse several
    #[command(after_help = "Example:\n  kinlabel rerank lists.npy --rerank rdpac --out better.npy")]
    Rerank(Rerank),
    /// Turn ranked lists into edges
    #[command(after_help = "Example:\n  kinlabel graph better.npy --graph knn --out edges.csv")]
    Graph(Graph),
    /// Show or clear the cache
    #[command(after_help = "Example:\n  kinlabel cache clear")]
    Cache(Cache),
    /// Print a script that completes kinlabel's commands in a shell
    #[command(
        after_help = "Example:\n  kinlabel completions bash > ~/.local/share/bash-completion/completions/kinlabel"
    )]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Command {
    pub fn run(self) -> Result<String> {
        match self {
            Self::Classify(command) => command.run(),
            Self::Predict(command) => command.run(),
            Self::Suggest(command) => command.run(),
            Self::Review(command) => command.run(),
            Self::Search(command) => command.run(),
            Self::Evaluate(command) => command.run(),
            Self::Embed(command) => command.run(),
            Self::Project(command) => command.run(),
            Self::Rank(command) => command.run(),
            Self::Rerank(command) => command.run(),
            Self::Graph(command) => command.run(),
            Self::Cache(command) => command.run(),
            Self::Completions { shell } => Ok(completions(shell)),
        }
    }
}

/// Gives each of these commands the options of the library's command of the same name.
macro_rules! takes_options {
    ($($name:ident),+) => {$(
        impl Runs for $name {
            const COMMAND: kinlabel::Command = kinlabel::Command::$name;
        }
    )+};
}
takes_options!(Classify, Predict, Suggest, Review, Search, Evaluate, Embed, Project, Rank, Rerank, Graph);

fn completions(shell: clap_complete::Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "kinlabel", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}
