//! What `evaluate` runs: data sets, grids of settings and a protocol.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Deserialize;
use toml::{Table, Value};

use super::protocol::Protocol;
use crate::config::{self, Base, Config, Context, Overrides, Preset, Settings};
use crate::dataset::Input;
use crate::dataset::labels::LabelSource;
use crate::error::invalid;
use crate::{Error, Result};

const VERSION: u32 = 1;

/// One collection with its true labels.
#[derive(Clone, Debug, Default)]
pub struct Dataset<'a> {
    /// Its name in the results. Without one, it is named after its first input.
    pub name: Option<String>,
    /// Its images, or any number of sets of features for the same items. Each is evaluated on its own.
    pub inputs: Vec<Input<'a>>,
    /// The true labels.
    pub labels: LabelSource,
    /// Options for this data set alone.
    pub options: Overrides,
}

/// Everything that one evaluation covers. The job's own preset and options override those here.
#[derive(Clone, Debug, Default)]
pub struct Study<'a> {
    /// The data sets.
    pub datasets: Vec<Dataset<'a>>,
    /// How the labels are split.
    pub protocol: Protocol,
    /// The settings that the options change.
    pub preset: Option<Preset>,
    /// Every combination of values within each grid is run.
    pub grids: Vec<Overrides>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StudyFile {
    preset: Option<Preset>,
    #[serde(default)]
    protocol: Protocol,
    #[serde(default)]
    options: Table,
    #[serde(default)]
    grid: Vec<Table>,
    dataset: Vec<DatasetEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct DatasetEntry {
    name: String,
    inputs: Vec<PathBuf>,
    #[serde(default)]
    labels: Vec<PathBuf>,
    #[serde(default)]
    labels_from_folders: bool,
    folder_level: Option<NonZeroUsize>,
    #[serde(default)]
    ignore_missing: bool,
    #[serde(default)]
    ignore_conflicts: bool,
    items: Option<PathBuf>,
    id_column: Option<String>,
    label_column: Option<String>,
    #[serde(default)]
    options: Table,
}

impl<'a> Study<'a> {
    /// The study that the arguments of `evaluate` describe. With a study `file`, the one input, if there is any, is the
    /// folder that its paths start from. What `protocol` sets overrides the file's.
    ///
    /// # Errors
    /// As for [`Self::read`], and if a file comes with inputs or labels, since it names its own.
    pub fn new(file: Option<&Path>, inputs: Vec<Input<'a>>, labels: LabelSource, protocol: &Protocol) -> Result<Self> {
        let Some(file) = file else {
            let datasets = vec![Dataset { inputs, labels, ..Dataset::default() }];
            return Ok(Self { datasets, protocol: protocol.clone(), ..Self::default() });
        };
        if !labels.is_empty() {
            return Err(Error::no_effect(&["labels"], "a study names its own labels"));
        }
        let root = match &inputs[..] {
            [] => None,
            [only] if only.is_one_path() => Some(only.paths()[0].as_path()),
            _ => return Err(invalid!("a study names its own inputs; give only the folder that they lie in")),
        };
        let study = Self::read(file, root)?;
        Ok(Self { protocol: protocol.over(study.protocol), ..study })
    }

    /// Reads a study file (docs/paper.md). Its paths start at `root`, or else at the file's own folder.
    ///
    /// # Errors
    /// If it cannot be read, is of a newer version, or holds an unknown field or option.
    pub fn read(path: &Path, root: Option<&Path>) -> Result<Self> {
        let (table, _) = config::read_versioned_toml(path, "study", VERSION)?;
        let root = root.or(path.parent()).unwrap_or(Path::new(""));
        Self::from_table(table, root).map_err(|error| error.in_file(path))
    }

    fn from_table(table: Table, root: &Path) -> Result<Self> {
        let file: StudyFile = table.try_into().map_err(|error| invalid!("{error}"))?;
        let common = overrides_in(&file.options)?;
        let mut grids = Vec::new();
        for grid in &file.grid {
            grids.push(overrides_in(grid)?.over(&common));
        }
        if grids.is_empty() {
            grids.push(common);
        }
        let datasets = file.dataset.into_iter().map(|entry| entry.into_dataset(root)).try_collect()?;
        Ok(Self { datasets, protocol: file.protocol, preset: file.preset, grids })
    }

    /// Every distinct setting that is run on an input of `dataset`, under the job's own `config`.
    pub(crate) fn settings(&self, dataset: &Dataset, config: &Config, context: &Context) -> Result<Vec<Settings>> {
        let base = match (&config.base, self.preset) {
            (Base::Usual, Some(preset)) => Base::Preset(preset),
            (base, _) => base.clone(),
        };
        let config_of = |grid: &Overrides| Config {
            base: base.clone(),
            file: config.file.clone(),
            overrides: config.overrides.over(&dataset.options.over(grid)),
        };
        let mut configs = self.grids.iter().map(config_of).collect_vec();
        if configs.is_empty() {
            let config = config_of(&Overrides::default());
            // An option without effect is a mistake in a lone setting, but cannot be avoided in a grid.
            if !config.overrides.is_grid() {
                return Ok(vec![config.resolve(context)?]);
            }
            configs.push(config);
        }
        let grids: Vec<Vec<Settings>> = configs.iter().map(|config| config.grid(context)).try_collect()?;
        let settings = grids.into_iter().flatten().unique_by(Settings::to_toml).collect_vec();
        config::check_grid_uses_inputs(&settings, context)?;
        Ok(settings)
    }
}

impl DatasetEntry {
    fn into_dataset<'a>(self, root: &Path) -> Result<Dataset<'a>> {
        let columns_file = self.items.map(|file| root.join(file));
        let input = |path: &PathBuf| Input { columns_file: columns_file.clone(), ..Input::path(root.join(path)) };
        Ok(Dataset {
            name: Some(self.name),
            inputs: self.inputs.iter().map(input).collect(),
            labels: LabelSource {
                files: self.labels.iter().map(|file| root.join(file)).collect(),
                from_folders: self.labels_from_folders,
                folder_level: self.folder_level,
                ignore_missing: self.ignore_missing,
                ignore_conflicts: self.ignore_conflicts,
                id_column: self.id_column,
                label_column: self.label_column,
                ..LabelSource::default()
            },
            options: overrides_in(&self.options)?,
        })
    }
}

fn overrides_in(table: &Table) -> Result<Overrides> {
    Ok(Overrides::parse(as_options(table, ""))?)
}

/// A table as names and texts: an inner table's names gain its own, and an array becomes a comma-separated list.
fn as_options(table: &Table, prefix: &str) -> Vec<(String, String)> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let mut options = Vec::new();
    for (name, value) in table {
        let name = format!("{prefix}{name}");
        match value {
            Value::Table(inner) => options.extend(as_options(inner, &format!("{name}."))),
            Value::Array(values) => options.push((name, values.iter().map(text).join(","))),
            value => options.push((name, text(value))),
        }
    }
    options
}
