//! From a preset, a settings file and options to [`Settings`].

use std::path::PathBuf;

use itertools::Itertools;
use toml::{Table, Value};

use super::options::{self, Start};
use super::settings::{Preset, Settings};
use crate::Result;
use crate::data::limits;
use crate::error::{invalid, require};
use crate::formats::bytes;

/// What the user chose. Options override the settings file, which overrides the preset.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    /// Without one, `project`, `rank`, `rerank` and `graph` take the paper's and the others the default.
    pub preset: Option<Preset>,
    /// A TOML file with any of the settings.
    pub config: Option<PathBuf>,
    /// Each a name from [`OPTIONS`](crate::OPTIONS) or a setting's path such as `network.epochs`, and its value.
    pub options: Vec<(String, String)>,
}

impl Choices {
    /// The settings in force for a whole job on an array of features.
    pub fn settings(&self) -> Result<Settings> {
        self.resolve(&Start::default())
    }

    /// The settings in force for one command on its usual input.
    pub fn for_command(&self, command: super::Command) -> Result<Settings> {
        self.resolve(&Start::of(command))
    }

    pub(crate) fn resolve(&self, start: &Start) -> Result<Settings> {
        let settings = self.apply(&self.options, start)?;
        for (name, value) in &self.options {
            if let Some(reason) = options::find(name)
                .and_then(|option| option.idle(&settings, start))
                .filter(|_| !["none", "off"].contains(&value.as_str()))
            {
                return Err(invalid!("--{name} would have no effect, because {reason}; leave it out"));
            }
        }
        start.check(&settings)?;
        Ok(settings)
    }

    /// The settings for each combination of the comma-separated values, the last option varying fastest.
    /// Combinations that differ only in options without effect count once.
    ///
    /// Such an option is an error if there is only one combination, unless that is `part_of_more`.
    pub(crate) fn grid(&self, start: &Start, part_of_more: bool) -> Result<Vec<Settings>> {
        let values = |(name, value): &(String, String)| match options::find(name).is_some_and(|option| option.in_grid) {
            true => value.split(',').map(|value| (name.clone(), value.trim().to_string())).collect_vec(),
            false => vec![(name.clone(), value.clone())],
        };
        let lists = self.options.iter().map(values).collect_vec();
        let cells = lists.iter().fold(1usize, |cells, values| cells.saturating_mul(values.len()));
        if cells == 1 && !part_of_more {
            return Ok(vec![self.resolve(start)?]);
        }
        require!(
            cells <= limits::GRID,
            "the grid has {cells} settings, more than the limit of {}; split it",
            limits::GRID
        );
        let effective = |mut chosen: Vec<(String, String)>| {
            let settings = self.apply(&chosen, start)?;
            chosen.retain(|(name, _)| options::find(name).is_none_or(|option| option.idle(&settings, start).is_none()));
            self.apply(&chosen, start)
        };
        let grid: Vec<Settings> = lists.into_iter().multi_cartesian_product().map(effective).try_collect()?;
        Ok(grid.into_iter().unique_by(Settings::to_toml).collect())
    }

    fn apply(&self, chosen: &[(String, String)], start: &Start) -> Result<Settings> {
        let mut file = Table::new();
        if let Some(path) = &self.config {
            file = bytes::read_text(path, limits::TABLE_BYTES)?
                .parse()
                .map_err(|error| invalid!("{error}").in_file(path))?;
        }
        let in_config = |error: crate::Error| match &self.config {
            Some(path) => error.in_file(path),
            None => error,
        };
        let version = file.get("version").and_then(Value::as_integer).unwrap_or(0);
        require!(
            version <= Settings::VERSION.into(),
            "these settings are of version {version}, from a newer kinlabel; upgrade it"
        );
        let named = file
            .remove("preset")
            .map(Value::try_into)
            .transpose()
            .map_err(|error| in_config(invalid!("preset: {error}")))?;
        let mut table = Settings::preset(self.preset.or(named).unwrap_or(start.usual_preset())).to_table();
        let refine_chosen = file.contains_key("refine") || chosen.iter().any(|(name, _)| name == "refine");
        merge(&mut table, file);
        let mut settings = parse(table.clone()).map_err(in_config)?;
        // Which setting `--metric` names depends on the others.
        for (name, value) in chosen.iter().sorted_by_key(|(name, _)| name == "metric") {
            let option = options::find(name);
            let slot = slot(&mut table, option.map_or(name, |option| option.path(&settings, start)));
            let slot = slot.ok_or_else(|| {
                invalid!(
                    "there is no option or setting {name:?}; the options are {}",
                    options::OPTIONS.iter().map(|option| option.name).join(", ")
                )
            })?;
            *slot = like(slot, value, option.map_or(&[], |option| option.values))
                .map_err(|expected| invalid!("{name} is {value:?}; use {expected}"))?;
            settings = parse(table.clone())?;
        }
        // A baseline is only a baseline unrefined.
        if settings.classifier.is_baseline() && !refine_chosen {
            settings.refine = super::Switch::Off;
        }
        settings.check()?;
        Ok(settings)
    }
}

fn parse(table: Table) -> Result<Settings> {
    table.try_into().map_err(|error| invalid!("{}", error.to_string().split_whitespace().join(" ")))
}

fn merge(base: &mut Table, over: Table) {
    for (key, value) in over {
        match (base.get_mut(&key), value) {
            (Some(Value::Table(base)), Value::Table(over)) => merge(base, over),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}

pub(super) fn slot<'a>(table: &'a mut Table, path: &str) -> Option<&'a mut Value> {
    match path.split_once('.') {
        Some((section, rest)) => slot(table.get_mut(section)?.as_table_mut()?, rest),
        None => table.get_mut(path).filter(|value| !value.is_table()),
    }
}

/// `text` as a value of the same type as `old`, or what was expected.
fn like(old: &Value, text: &str, allowed: &[&str]) -> Result<Value, String> {
    match old {
        Value::Integer(_) => text
            .parse()
            .ok()
            .filter(|&number: &i64| number >= 0)
            .map(Value::Integer)
            .ok_or("a whole number, not below 0".into()),
        Value::Float(_) => text.parse().map(Value::Float).map_err(|_| "a number".into()),
        Value::Boolean(_) => text.to_lowercase().parse().map(Value::Boolean).map_err(|_| "true or false".into()),
        _ if allowed.is_empty() => Ok(text.into()),
        _ => allowed
            .iter()
            .find(|value| value.eq_ignore_ascii_case(text))
            .map(|&value| value.into())
            .ok_or(format!("one of {}", allowed.join(", "))),
    }
}
