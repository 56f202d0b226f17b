//! The message of each error.

use std::{fmt, io};

use itertools::Itertools;

use super::spelling::{Neutral, Spelling};
use super::{Error, MemoryLimit, OptionError};

const BYTES_PER_GB: f64 = 1e9;

impl Error {
    /// What went wrong and how to put it right, with options and commands as `spell` writes them.
    pub fn message(&self, spell: &dyn Spelling) -> String {
        match self {
            Self::Invalid(message) | Self::Unavailable(message) => message.clone(),
            Self::InFile { path, error } => format!("{}: {}", path.display(), error.message(spell)),
            Self::Read { path, source } if source.kind() == io::ErrorKind::OutOfMemory => format!(
                "cannot read {}: it does not fit in memory; raise any limit such as `ulimit -v`, or use a smaller file",
                path.display()
            ),
            Self::Read { path, source } => format!("cannot read {}: {source}", path.display()),
            Self::InputChanged { path } => {
                format!("{} changed during the run; run again once nothing is writing to it", path.display())
            }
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
            Self::WrongDimensions { expected, found } if expected.starts_with(found) => format!(
                "the model reads {} features an item, but these have only {}; give the rest with {}",
                expected.iter().join(" + "),
                found.iter().join(" + "),
                spell.option("view")
            ),
            Self::WrongDimensions { expected, found } => format!(
                "the model reads {} features an item, but these have {}; make them as the model's own were made",
                expected.iter().join(" + "),
                found.iter().join(" + ")
            ),
            Self::WrongBackbone { expected, found } => format!(
                "the model was made with {expected}, and {found} has other weights or preprocessing; \
                 embed as for the model, or give the images themselves"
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
            Self::OutOfMemory { work, needed, available, limit } => {
                let (name, bytes, remedy) = match *limit {
                    MemoryLimit::Machine(bytes) => ("this machine's memory", bytes, "a larger machine"),
                    MemoryLimit::ControlGroup(bytes) => {
                        ("the memory limit of this job or container (its cgroup)", bytes, "ask for more memory")
                    }
                    MemoryLimit::AddressSpace(bytes) => {
                        ("the limit on address space (`ulimit -v`)", bytes, "raise that limit")
                    }
                };
                let [needed, available, bytes] = [*needed, *available, bytes].map(|bytes| bytes as f64 / BYTES_PER_GB);
                format!(
                    "{work} would take about {needed:.2} GB of memory, but {name} is {bytes:.2} GB, \
                     of which {available:.2} GB are left; use fewer items, classes or neighbours, or {remedy}"
                )
            }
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
