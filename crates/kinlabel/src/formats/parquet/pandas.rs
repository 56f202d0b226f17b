//! The index of a pandas DataFrame, which pandas describes in a Parquet file's metadata.

use parquet::file::metadata::FileMetaData;
use serde::Deserialize;
use serde_json::Value;

/// One level of an index.
pub(super) struct Level {
    /// Empty if it has none.
    pub name: String,
    pub place: Place,
}

/// Where the values of a column are.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    /// In the file's column of this number.
    Stored(usize),
    /// Nowhere: they are `start + step * row`.
    Range { start: i128, step: i128 },
}

#[derive(Deserialize)]
struct Metadata {
    index_columns: Vec<IndexColumn>,
    #[serde(default)]
    columns: Vec<Column>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum IndexColumn {
    Stored(String),
    Range { name: Value, start: i64, stop: i64, step: i64 },
}

#[derive(Deserialize)]
struct Column {
    name: Value,
    field_name: Option<String>,
}

/// The levels of the index of a file with this many `rows`. The default index, which only counts from 0, has none.
pub(super) fn index(file: &FileMetaData, rows: usize) -> Vec<Level> {
    let entry = file.key_value_metadata().and_then(|entries| entries.iter().find(|entry| entry.key == "pandas"));
    let metadata: Option<Metadata> = entry.and_then(|entry| serde_json::from_str(entry.value.as_ref()?).ok());
    let Some(Metadata { index_columns, columns }) = metadata else { return Vec::new() };

    // Other tools keep the metadata while they drop rows or columns. pandas then ignores the index too.
    let level = |column: &IndexColumn| match column {
        IndexColumn::Stored(field) => {
            let stored = file.schema_descr().columns().iter().position(|column| column.path().string() == *field)?;
            let described = columns.iter().find(|column| column.field_name.as_ref() == Some(field));
            let name = described.map_or(field.clone(), |column| text_of(&column.name));
            Some(Level { name, place: Place::Stored(stored) })
        }
        IndexColumn::Range { name, start, stop, step } => {
            let [start, stop, step] = [*start, *stop, *step].map(i128::from);
            let length = (stop - start + step - step.signum()).checked_div(step)?;
            let is_default = name.is_null() && start == 0 && step == 1;
            let level = Level { name: text_of(name), place: Place::Range { start, step } };
            (length == rows as i128 && !is_default).then_some(level)
        }
    };
    index_columns.iter().filter_map(level).collect()
}

fn text_of(name: &Value) -> String {
    match name {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
