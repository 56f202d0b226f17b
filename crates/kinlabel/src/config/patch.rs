//! Changes to settings that are named by their paths: a settings file, or one setting such as `network.epochs`.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use strum::VariantNames;
use toml::{Table, Value};

use super::option_name::OptionName;
use super::parse::parse_whole;
use super::settings::{Preset, Settings};
use crate::data::limits;
use crate::error::invalid;
use crate::formats::bytes;
use crate::{Error, OptionError, Result};

/// What a settings file of version 1 meant, and had no words for.
const IMPLIED_BY_VERSION_1: &str = r#"
    use_names = "off"
    embed = { backbone = "dinov2-base", framing = "checkpoint" }
    subject = { find = "off" }
"#;

/// A new value for one setting, of that setting's type.
#[derive(Clone, Debug, PartialEq)]
pub struct Patch {
    path: String,
    value: Value,
}

impl Patch {
    pub(super) fn parse(path: &str, text: &str) -> Result<Self, OptionError> {
        let mut defaults = Settings::default().to_table().expect("the defaults can be written");
        let Some(default) = value_at(&mut defaults, path) else {
            return Err(OptionError::Unknown { name: path.into(), known: OptionName::VARIANTS });
        };
        let value = match default {
            Value::Integer(_) => Value::Integer(parse_whole(path, text)?),
            Value::Float(_) => Value::Float(OptionError::parse(path, text, "a number")?),
            Value::Boolean(_) => Value::Boolean(OptionError::parse(path, &text.to_lowercase(), "true or false")?),
            _ => Value::String(text.into()),
        };
        *default = value.clone();
        match from_table(defaults) {
            Ok(_) => Ok(Self { path: path.into(), value }),
            Err(cause) => {
                let expected = format!("another value ({cause})");
                Err(OptionError::BadValue { name: path.into(), value: text.into(), expected })
            }
        }
    }

    pub(super) fn path(&self) -> &str {
        &self.path
    }

    pub(super) fn apply(&self, settings: &Settings) -> Result<Settings> {
        let mut table = settings.to_table()?;
        *value_at(&mut table, &self.path).expect("found when it was parsed") = self.value.clone();
        from_table(table)
    }
}

/// A TOML file with any of the settings, and perhaps the name of a preset.
#[derive(Clone, Debug, PartialEq)]
pub struct SettingsFile {
    path: PathBuf,
    preset: Option<Preset>,
    changes: Table,
}

impl SettingsFile {
    /// Reads the file, such as the `settings.toml` of an earlier run.
    ///
    /// # Errors
    /// If it cannot be read, is of a newer version, or holds something that is not a setting.
    pub fn read(path: &Path) -> Result<Self> {
        let (mut changes, version) = read_versioned_toml(path, "settings file", Settings::VERSION)?;
        if version == Some(1) {
            let mut implied: Table = IMPLIED_BY_VERSION_1.parse().expect("valid TOML");
            merge(&mut implied, changes);
            changes = implied;
        }
        let preset = changes.remove("preset").map(Value::try_into).transpose();
        let preset = preset.map_err(|error| invalid!("preset: {error}").in_file(path))?;
        let file = Self { path: path.into(), preset, changes };
        file.apply(&Settings::default())?;
        Ok(file)
    }

    /// Where it was read from.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn preset(&self) -> Option<Preset> {
        self.preset
    }

    /// Whether it gives this setting, which lies outside any section.
    pub(super) fn sets(&self, name: &str) -> bool {
        self.changes.contains_key(name)
    }

    pub(super) fn apply(&self, settings: &Settings) -> Result<Settings> {
        let mut table = settings.to_table()?;
        merge(&mut table, self.changes.clone());
        from_table(table).map_err(|error| error.in_file(&self.path))
    }
}

/// A TOML file of some `format`, and apart from that its `version`, which may be left out and is at most `newest`.
pub(crate) fn read_versioned_toml(path: &Path, format: &'static str, newest: u32) -> Result<(Table, Option<u64>)> {
    let text = bytes::read_text(path, limits::TABLE_BYTES)?;
    let mut table: Table = text.parse().map_err(|error| invalid!("{error}").in_file(path))?;
    let version = table.remove("version").map(Value::try_into::<u64>).transpose();
    match version.map_err(|error| invalid!("version: {error}").in_file(path))? {
        Some(version) if version > newest.into() => Err(Error::NewerVersion { format, version }.in_file(path)),
        version => Ok((table, version)),
    }
}

fn from_table(table: Table) -> Result<Settings> {
    let on_one_line = |error: toml::de::Error| error.to_string().split_whitespace().join(" ");
    table.try_into().map_err(|error| Error::Invalid(on_one_line(error)))
}

fn merge(base: &mut Table, changes: Table) {
    for (key, change) in changes {
        match (base.get_mut(&key), change) {
            (Some(Value::Table(section)), Value::Table(changes)) => merge(section, changes),
            (_, value) => {
                base.insert(key, value);
            }
        }
    }
}

fn value_at<'a>(table: &'a mut Table, path: &str) -> Option<&'a mut Value> {
    match path.split_once('.') {
        Some((section, rest)) => value_at(table.get_mut(section)?.as_table_mut()?, rest),
        None => table.get_mut(path).filter(|value| !value.is_table()),
    }
}
