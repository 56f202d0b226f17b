//! The message of each error. Each interface says how it spells the options and commands that a remedy names.

use std::fmt;

use itertools::Itertools;

use super::{Error, OptionError};

const BYTES_PER_GB: f64 = 1e9;

/// How an interface writes options and commands, such as `--rerank-k` in a shell and `rerank_k=` in Python.
pub trait Spelling {
    /// An option, given its name on the command line without the dashes.
    fn option(&self, name: &str) -> String;
    /// An option with a value.
    fn option_with(&self, name: &str, value: &str) -> String;
    /// A command, such as `suggest`.
    fn command(&self, name: &str) -> String;
}

/// The spelling of `Display`, which belongs to no interface.
struct Neutral;

impl Spelling for Neutral {
    fn option(&self, name: &str) -> String {
        format!("`{name}`")
    }

    fn option_with(&self, name: &str, value: &str) -> String {
        format!("`{name} = {value}`")
    }

    fn command(&self, name: &str) -> String {
        format!("`{name}`")
    }
}

/// The way out of an [`Error::Usage`]. Options are named as on the command line, without the dashes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Remedy {
    /// Give one of these options.
    Give(&'static [&'static str]),
    /// Give this option this value.
    Set(&'static str, &'static str),
    /// Give this option a smaller value.
    Lower(&'static str),
    /// Give this option another value.
    Change(&'static str),
    /// Run this command first, and use its output.
    RunFirst(&'static str),
    /// Give the input to one of these commands.
    RunInstead(&'static [&'static str]),
}

impl Remedy {
    fn message(self, spell: &dyn Spelling) -> String {
        match self {
            Self::Give(options) => format!("give {}", options.iter().map(|name| spell.option(name)).join(" or ")),
            Self::Set(option, value) => format!("use {}", spell.option_with(option, value)),
            Self::Lower(option) => format!("lower {}", spell.option(option)),
            Self::Change(option) => format!("choose another {}", spell.option(option)),
            Self::RunFirst(command) => format!("run {} first", spell.command(command)),
            Self::RunInstead(commands) => {
                format!("use {} instead", commands.iter().map(|name| spell.command(name)).join(" or "))
            }
        }
    }
}

impl Error {
    /// What went wrong and how to put it right, with options and commands as `spell` writes them.
    pub fn message(&self, spell: &dyn Spelling) -> String {
        match self {
            Self::Invalid(message) | Self::Unavailable(message) => message.clone(),
            Self::InFile { path, error } => format!("{}: {}", path.display(), error.message(spell)),
            Self::Read { path, source } => format!("cannot read {}: {source}", path.display()),
            Self::Write { path, source } => format!("cannot write {}: {source}", path.display()),
            Self::WouldOverwrite { path } => format!(
                "{} is an input and would be overwritten; choose another output, or move the input",
                path.display()
            ),
            Self::NewerVersion { format, version } => {
                format!("this {format} is of version {version}, from a newer kinlabel; upgrade kinlabel")
            }
            Self::DamagedModel { cause } => format!(
                "this model is damaged ({cause}); copy it again, or make it again with {}",
                spell.command("classify")
            ),
            Self::NotFinite { row, column, value } => format!(
                "feature row {row}, column {column} (counting from 0) is {value}; \
                 extract that item again or remove its row"
            ),
            Self::LimitExceeded { what, found, limit, advice } => {
                format!("{found} {what} are more than the limit of {limit}; {advice}")
            }
            Self::RowCount { what, rows, items } => {
                format!("{what} has {rows} rows, but there are {items} items; give a row for each")
            }
            Self::ListsTooShort { k, depth } => format!(
                "graph k is {k} but each ranked list holds {depth} items; \
                 lower k to {depth}, or rank again with a depth of at least {k}"
            ),
            Self::Labels(error) => error.message(spell),
            Self::WrongDimensions { expected, found } => format!(
                "the model reads {} features an item, but these have {}; make them as the model's own were made",
                expected.iter().join(" + "),
                found.iter().join(" + ")
            ),
            Self::WrongBackbone { expected, found } => format!(
                "the model was made with {expected}, and {found} has other weights or preprocessing; \
                 embed with the model's own backbone"
            ),
            Self::Option(OptionError::Unknown { name, known }) => {
                format!("there is no option or setting {name:?}; the options are {}", known.join(", "))
            }
            Self::Option(OptionError::BadValue { name, value, expected }) => {
                format!("{name} is {value:?}; use {expected}")
            }
            Self::OutOfRange { setting, value, allowed } => format!("{setting} is {value}; use {allowed}"),
            Self::NoEffect { options, reason } => {
                let names = options.iter().map(|name| spell.option(name)).join(" and ");
                let them = if options.len() == 1 { "it" } else { "them" };
                format!("{names} would have no effect, because {reason}; leave {them} out")
            }
            Self::Usage { problem, remedy } => format!("{problem}; {}", remedy.message(spell)),
            Self::OutOfMemory { work, needed, available } => format!(
                "{work} would take about {:.1} GB of memory, but this machine has {:.1} GB; \
                 use fewer items, classes or neighbours, or a larger machine",
                *needed as f64 / BYTES_PER_GB,
                *available as f64 / BYTES_PER_GB
            ),
            Self::FeatureDisabled { what, feature } => {
                format!("this build of kinlabel cannot handle {what}; build it with the Cargo feature `{feature}`")
            }
            Self::Cancelled => "the run was cancelled".into(),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message(&Neutral))
    }
}

/// The first few of `all` for a message, with a count of the rest.
pub(crate) fn first_few<T: fmt::Display>(all: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 8;
    const LONGEST: usize = 200;
    let mut all = all.into_iter();
    let shortened = |one: T| one.to_string().chars().take(LONGEST).collect::<String>();
    let shown = all.by_ref().take(SHOWN).map(shortened).join(", ");
    match all.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
