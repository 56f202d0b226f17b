//! What `evaluate` runs: data sets, a grid of settings and a protocol.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Deserialize;
use toml::{Table, Value};

use crate::Result;
use crate::assess::Protocol;
use crate::data::limits;
use crate::dataset::labels::LabelSource;
use crate::error::{invalid, require};
use crate::formats::bytes;
use crate::pipeline::{Input, Preset};

const VERSION: u32 = 1;

type Options = Vec<(String, String)>;

/// One collection with its true labels.
#[derive(Clone, Debug, Default)]
pub struct Dataset<'a> {
    /// Its name in the results. Without one, it is named after its first input.
    pub name: Option<String>,
    /// Its images, or any number of sets of features for the same items.
    pub inputs: Vec<Input<'a>>,
    /// The true labels.
    pub labels: LabelSource,
    /// Options for this data set alone.
    pub options: Options,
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
    /// Lists of options, whose values may be comma-separated lists. Every combination within each list is run.
    pub grids: Vec<Options>,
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
    id_column: Option<String>,
    label_column: Option<String>,
    #[serde(default)]
    options: Table,
}

impl Study<'_> {
    /// Reads a study file (docs/paper.md). Its paths start at `root`, or else at the file's own folder.
    pub fn read(path: &Path, root: Option<&Path>) -> Result<Self> {
        let mut table: Table =
            bytes::read_text(path, limits::TABLE_BYTES)?.parse().map_err(|error| invalid!("{error}").in_file(path))?;
        let version = table.remove("version").and_then(|version| version.as_integer()).unwrap_or(0);
        require!(version <= VERSION.into(), "this study is of version {version}, from a newer kinlabel; upgrade it");
        let StudyFile { preset, protocol, options, mut grid, dataset } =
            table.try_into().map_err(|error| invalid!("{error}").in_file(path))?;
        let root = root.or(path.parent()).unwrap_or(Path::new(""));
        let resolve = |entry: DatasetEntry| Dataset {
            name: Some(entry.name),
            inputs: entry.inputs.iter().map(|input| Input::path(root.join(input))).collect(),
            labels: LabelSource {
                files: entry.labels.iter().map(|file| root.join(file)).collect(),
                from_folders: entry.labels_from_folders,
                id_column: entry.id_column,
                label_column: entry.label_column,
                ..LabelSource::default()
            },
            options: flattened(&entry.options, ""),
        };
        grid.resize(grid.len().max(1), Table::new());
        let grids = grid.iter().map(|own| overridden(&flattened(&options, ""), &flattened(own, ""))).collect();
        Ok(Self { datasets: dataset.into_iter().map(resolve).collect(), protocol, preset, grids })
    }

    /// The same study with these parts of the protocol changed.
    pub fn with_protocol(self, changes: &Protocol) -> Self {
        Self { protocol: changes.over(self.protocol), ..self }
    }
}

pub(super) fn overridden(base: &Options, over: &Options) -> Options {
    base.iter().filter(|(name, _)| over.iter().all(|(other, _)| other != name)).chain(over).cloned().collect()
}

/// A table as options: an inner table's names gain its own, and an array becomes a comma-separated list.
fn flattened(table: &Table, prefix: &str) -> Options {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let entry = |(name, value): (&String, &Value)| match value {
        Value::Table(inner) => flattened(inner, &format!("{prefix}{name}.")),
        Value::Array(values) => vec![(format!("{prefix}{name}"), values.iter().map(text).join(","))],
        value => vec![(format!("{prefix}{name}"), text(value))],
    };
    table.iter().flat_map(entry).collect()
}
