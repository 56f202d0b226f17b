//! The parts of a message. Each interface says how it spells the options and commands that a remedy names.

use std::fmt;

use itertools::Itertools;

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
pub(super) struct Neutral;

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
    pub(super) fn message(self, spell: &dyn Spelling) -> String {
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
