//! JSON and JSON Lines. A value stays text until its parts are asked for, so a file is never held as a tree.

use std::borrow::Cow;
use std::fmt;

use foldhash::HashMap;
use itertools::Itertools;
use rayon::prelude::*;
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::row::Row;
use crate::Result;
use crate::error::{invalid, require};

/// A table may have this many cells for each byte of its records. More means that the records share few fields.
const CELLS_PER_BYTE: usize = 4;

/// Well-formed JSON text.
pub type Json<'a> = &'a RawValue;

/// The fields of an object in the order written, repeats included.
pub struct Object<'a>(pub Vec<(Cow<'a, str>, Json<'a>)>);

impl<'a> Object<'a> {
    /// Nothing, unless `value` is an object.
    pub fn of(value: Json<'a>) -> Option<Self> {
        value.get().starts_with('{').then(|| serde_json::from_str(value.get()).ok())?
    }

    pub fn get(&self, name: &str) -> Option<Json<'a>> {
        self.0.iter().find(|(own, _)| own == name).map(|&(_, value)| value)
    }
}

/// A string that is borrowed unless it holds an escape.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> Deserialize<'a> for Object<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Object(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Object<'a> {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some((Text(name), value)) = map.next_entry()? {
            self.0.push((name, value));
        }
        Ok(self)
    }
}

/// The values of a file: one for JSON, and one for each line of JSON Lines.
///
/// # Errors
/// If the text is neither.
pub fn values(text: &[u8]) -> Result<Vec<Json<'_>>> {
    let values = serde_json::Deserializer::from_slice(text).into_iter().try_collect();
    values.map_err(|error| {
        invalid!(
            "this is not valid JSON ({error}); correct it there. JSON has no comments, and has null in place of NaN"
        )
    })
}

/// Nothing, unless `value` is an array.
pub fn elements(value: Json<'_>) -> Option<Vec<Json<'_>>> {
    value.get().starts_with('[').then(|| serde_json::from_str(value.get()).ok())?
}

/// Whether a value is neither an array nor an object.
pub fn is_scalar(value: Json) -> bool {
    !value.get().starts_with(['[', '{'])
}

/// A value as a table's cell: a string without its quotes, nothing for `null`, and anything else as it was written.
pub fn cell(value: Json<'_>) -> Cow<'_, str> {
    match value.get() {
        "null" => "".into(),
        written if written.starts_with('"') => serde_json::from_str(written).map_or(written.into(), |Text(text)| text),
        written => written.into(),
    }
}

/// A header of every field that the objects have, and then a row for each. Those rows are numbered from 1.
///
/// # Errors
/// If one is not an object or has a field twice, or if they have too little in common to make a table.
pub fn table(records: &[Json]) -> Result<Vec<Row>> {
    let objects: Vec<Option<Object>> = records.par_iter().map(|record| Object::of(record)).collect();
    let mut columns: HashMap<&str, usize> = HashMap::default();
    for (number, object) in (1..).zip(&objects) {
        let object = object.as_ref().ok_or_else(|| invalid!("record {number} is not an object, as the others are"))?;
        for (name, _) in &object.0 {
            let next = columns.len();
            columns.entry(name).or_insert(next);
        }
    }
    let bytes: usize = records.iter().map(|record| record.get().len()).sum();
    require!(
        columns.len().saturating_mul(records.len()) <= CELLS_PER_BYTE * bytes,
        "the records do not have the same fields; give each an id and a label under the same two names"
    );

    let row = |(index, object): (usize, &Option<Object>)| {
        let number = index as u64 + 1;
        let mut values = vec![None; columns.len()];
        for (name, value) in object.iter().flat_map(|object| &object.0) {
            let earlier = values[columns[&**name]].replace(*value);
            require!(earlier.is_none(), "record {number} has the field {name:?} twice; keep one");
        }
        let cells = values.into_iter().map(|value| value.map(cell).unwrap_or_default()).collect_vec();
        Ok(Row { line: number, cells: cells.into() })
    };
    let rows: Vec<Result<Row>> = objects.par_iter().enumerate().map(row).collect();
    let headings = columns.iter().sorted_by_key(|&(_, column)| column).map(|(name, _)| name);
    let header = Row { line: 0, cells: headings.collect() };
    [Ok(header)].into_iter().chain(rows).collect()
}
