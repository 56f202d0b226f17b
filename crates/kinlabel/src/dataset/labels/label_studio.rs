//! Label Studio's tasks as the rows of a table, and the class names within its values.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::Result;
use crate::error::{check_limit, invalid};
use crate::formats::json::{Json, Object};
use crate::formats::table::Row;

/// The fields of a value that hold class names are these, and those that end in `labels`.
const CLASS_FIELDS: [&str; 2] = ["choices", "label"];
const TAXONOMY: &str = "taxonomy";
const LABELS_ENDING: &str = "labels";
/// No labelling page has more.
const MOST_COLUMNS: usize = 200;

/// Its `predictions` are guesses, and are not read.
#[derive(Deserialize)]
struct Task {
    data: Map<String, Value>,
    #[serde(default, alias = "completions")]
    annotations: Vec<Annotation>,
}

#[derive(Deserialize)]
struct Annotation {
    #[serde(default)]
    was_cancelled: bool,
    #[serde(default)]
    result: Vec<Answer>,
}

/// What was entered in one control of the labelling page.
#[derive(Deserialize)]
struct Answer {
    #[serde(default)]
    from_name: String,
    #[serde(default)]
    value: Value,
}

pub(super) fn is_task(object: &Object) -> bool {
    let has_answers = ["annotations", "completions", "predictions"].into_iter().any(|name| object.get(name).is_some());
    has_answers && object.get("data").and_then(Object::of).is_some()
}

/// A row for each task, with a column for each address in its data and for each control that gives classes.
///
/// # Errors
/// If one of them is not a task.
pub(super) fn rows(records: &[Json]) -> Result<Vec<Row>> {
    let parse = |(number, record): (usize, &Json)| {
        serde_json::from_str(record.get())
            .map_err(|error| invalid!("task {number} is not as Label Studio writes it ({error})"))
    };
    let tasks: Vec<Task> = (1..).zip(records).map(parse).try_collect()?;
    let data = tasks[0].address_fields();
    let answers = tasks.iter().flat_map(Task::answers).filter(|answer| !class_names(&answer.value).is_empty());
    let mut controls: BTreeSet<&str> = answers.map(|answer| answer.from_name.as_str()).collect();
    if controls.is_empty() {
        controls.insert("label");
    }
    check_limit("fields and controls", data.len() + controls.len(), MOST_COLUMNS, "export one project at a time")?;

    let mut rows = vec![Row { line: 0, cells: data.iter().chain(&controls).collect() }];
    for (line, task) in (1..).zip(&tasks) {
        let addresses = data.iter().map(|&name| task.data.get(name).and_then(scalar).unwrap_or_default());
        rows.push(Row { line, cells: addresses.chain(controls.iter().map(|control| task.cell(control))).collect() });
    }
    Ok(rows)
}

impl Task {
    fn answers(&self) -> impl Iterator<Item = &Answer> {
        self.annotations.iter().filter(|annotation| !annotation.was_cancelled).flat_map(|annotation| &annotation.result)
    }

    /// The fields of the data that hold a path or an address or, if there are none, all of them.
    fn address_fields(&self) -> Vec<&str> {
        let is_address = |value: &Value| value.as_str().is_some_and(|text| text.contains(['/', '.']));
        let fields = self.data.iter().max_set_by_key(|(_, value)| is_address(value));
        fields.into_iter().map(|(name, _)| name.as_str()).collect()
    }

    /// The classes that every annotation gave in one control, as a JSON array.
    fn cell(&self, control: &str) -> String {
        let own = self.answers().filter(|answer| answer.from_name == control);
        let names = own.flat_map(|answer| class_names(&answer.value)).collect_vec();
        if names.is_empty() { String::new() } else { Value::from(names).to_string() }
    }
}

/// The class names in a cell that holds JSON, as a cell of several choices or of boxes does. Nothing for other cells.
pub(super) fn class_names_in(cell: &str) -> Option<Vec<String>> {
    if !cell.starts_with(['[', '{']) {
        return None;
    }
    // Python prints a list of names with single quotes.
    let cell = if cell.starts_with("['") && !cell.contains('"') { &cell.replace('\'', "\"") } else { cell };
    Some(class_names(&serde_json::from_str(cell).ok()?))
}

fn class_names(value: &Value) -> Vec<String> {
    let of_field = |(name, value): (&String, &Value)| match value {
        // Each choice in a taxonomy is its path from the top.
        Value::Array(paths) if name == TAXONOMY => paths.iter().filter_map(|path| class_names(path).pop()).collect(),
        _ if CLASS_FIELDS.contains(&name.as_str()) || name.ends_with(LABELS_ENDING) => class_names(value),
        _ => Vec::new(),
    };
    match value {
        Value::Array(values) => values.iter().flat_map(class_names).collect(),
        Value::Object(fields) => fields.iter().flat_map(of_field).collect(),
        other => Vec::from_iter(scalar(other)),
    }
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}
