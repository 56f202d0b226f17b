//! The flags that change settings. The library says which there are, and which command takes each.

use std::marker::PhantomData;

use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgMatches, Args, FromArgMatches};
use kinlabel::settings::VariantArray;
use kinlabel::{Command, OptionName, Overrides, Result};

/// A command that runs a job.
pub trait Runs {
    const COMMAND: Command;
}

/// The options of the command `C`, as they were typed.
pub struct Options<C> {
    typed: Vec<(&'static str, String)>,
    command: PhantomData<C>,
}

impl<C> Options<C> {
    pub fn parse(&self) -> Result<Overrides> {
        Ok(Overrides::parse(self.typed.iter().map(|(name, text)| (*name, text.as_str())))?)
    }
}

fn options_of(command: Command) -> impl Iterator<Item = OptionName> {
    OptionName::VARIANTS.iter().copied().filter(move |option| option.belongs_to(command))
}

fn flag(option: OptionName, command: Command) -> Arg {
    let name: &str = option.into();
    let flag = Arg::new(name).long(name).value_name("VALUE").help_heading("Method").allow_negative_numbers(true);
    let mut help = option.help().to_string();
    if command == Command::Evaluate && option.in_grid() {
        help += "; takes a comma-separated list";
    }
    match option.values() {
        [] => flag.help(help),
        // The library splits a list, so clap must let it through.
        values if command == Command::Evaluate => flag.help(format!("{help} [values: {}]", values.join(", "))),
        values => flag.help(help).value_parser(PossibleValuesParser::new(values)).ignore_case(true),
    }
}

impl<C: Runs> Args for Options<C> {
    fn augment_args(command: clap::Command) -> clap::Command {
        command.args(options_of(C::COMMAND).map(|option| flag(option, C::COMMAND)))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl<C: Runs> FromArgMatches for Options<C> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let typed = |name: &'static str| Some((name, matches.get_one::<String>(name)?.clone()));
        Ok(Self { typed: options_of(C::COMMAND).map(Into::into).filter_map(typed).collect(), command: PhantomData })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
