//! Labels in JSON, as the rows of a table: COCO, Label Studio's tasks, records, columns, or an object of ids.

use foldhash::HashMap;
use itertools::Itertools;

use super::label_studio;
use crate::Result;
use crate::dataset::folder::is_image;
use crate::dataset::names;
use crate::error::{invalid, require};
use crate::formats::json::{self, Json, Object};
use crate::formats::table::Row;

/// The extensions of JSON and of JSON Lines.
pub(super) const EXTENSIONS: [&str; 3] = ["json", "jsonl", "ndjson"];

/// The rows are numbered by record, from 1.
///
/// # Errors
/// If the text is not JSON, or is in none of the shapes that hold a table.
pub(super) fn rows(text: &[u8]) -> Result<Vec<Row>> {
    let mut rows = match json::values(text)?[..] {
        [] => Vec::new(),
        [only] => of_value(only)?,
        ref lines => of_list(lines)?,
    };
    rows.retain(|row| !row.is_blank());
    Ok(rows)
}

fn of_value(value: Json) -> Result<Vec<Row>> {
    if let Some(elements) = json::elements(value) {
        return of_list(&elements);
    }
    let object = Object::of(value).ok_or_else(not_a_table)?;
    let list = |name: &str| object.get(name).and_then(json::elements);
    if let (Some(images), Some(annotations)) = (list("images"), list("annotations")) {
        return of_coco(&images, &annotations, &list("categories").unwrap_or_default());
    }
    if let Some(data) = list("data")
        && let Some(headings) = object.get("columns").or(object.get("name").filter(|_| list("index").is_some()))
    {
        return Ok(of_split(headings, &data, &list("index").unwrap_or_default()));
    }
    if label_studio::is_task(&object) {
        return of_list(&[value]);
    }
    of_object(value, &object)
}

/// An object that is not in any one tool's format.
fn of_object(value: Json, object: &Object) -> Result<Vec<Row>> {
    let values = || object.0.iter().map(|&(_, value)| value);
    let is_record = |value: &Json| Object::of(value).is_some();
    let lists_of_records = values().filter_map(json::elements).filter(|list| list.first().is_some_and(is_record));
    if let Ok(records) = lists_of_records.exactly_one() {
        return of_list(&records);
    }
    let has_ids = object.0.iter().any(|(name, _)| names::IDS.contains(name));
    let has_labels = object.0.iter().any(|(name, _)| names::LABELS.contains(name));
    let only_part = object.0.iter().filter(|(_, value)| !json::is_scalar(value)).exactly_one();
    match only_part {
        Ok((name, part)) if !has_ids && (has_labels || name == "data") => of_value(part),
        _ if has_ids && has_labels && values().any(json::is_scalar) => of_list(&[value]),
        _ if (has_ids || has_labels) && !values().any(json::is_scalar) => of_columns(object),
        _ => of_ids(object),
    }
}

/// pandas' `orient="split"`. The index becomes a last column without a heading.
fn of_split(headings: Json, data: &[Json], index: &[Json]) -> Vec<Row> {
    let names = [None].into_iter().chain(index.iter().map(Some)).chain(std::iter::repeat(None));
    let mut rows = of_arrays(&[&[headings], data].concat(), 0);
    for (row, name) in rows.iter_mut().zip(names) {
        row.cells.push_field(&name.map(|name| json::cell(name)).unwrap_or_default());
    }
    rows
}

/// Each element is a row, or its only cell.
fn of_arrays(elements: &[Json], first_number: u64) -> Vec<Row> {
    let cells = |&element| json::elements(element).unwrap_or_else(|| vec![element]);
    let row = |(line, element)| Row { line, cells: cells(element).into_iter().map(json::cell).collect() };
    (first_number..).zip(elements).map(row).collect()
}

fn of_list(elements: &[Json]) -> Result<Vec<Row>> {
    let Some(first) = elements.first() else { return Ok(Vec::new()) };
    match Object::of(first) {
        Some(object) if label_studio::is_task(&object) => label_studio::rows(elements),
        Some(_) => json::table(elements),
        None => Ok(of_arrays(elements, 1)),
    }
}

/// Each field is a column: an array, or as pandas writes it, an object with the rows' names as its fields.
fn of_columns(object: &Object) -> Result<Vec<Row>> {
    let mut columns = Vec::new();
    let mut row_names = Vec::new();
    for (name, column) in &object.0 {
        let (own_names, values): (Vec<_>, Vec<_>) = match Object::of(column) {
            Some(cells) => cells.0.into_iter().unzip(),
            None => (Vec::new(), json::elements(column).unwrap_or_default()),
        };
        let is_like_first =
            columns.first().is_none_or(|first: &Vec<Json>| first.len() == values.len() && row_names == own_names);
        require!(is_like_first, "the field {name:?} does not have the same rows as the first; give a value for each");
        row_names = own_names;
        columns.push(values);
    }
    let header = Row { line: 0, cells: object.0.iter().map(|(name, _)| &**name).chain([""]).collect() };
    let row = |index: usize| {
        let cells = columns.iter().map(|column| json::cell(column[index])).chain(row_names.get(index).cloned());
        Row { line: index as u64 + 1, cells: cells.collect() }
    };
    Ok([header].into_iter().chain((0..columns[0].len()).map(row)).collect())
}

/// Each field's name is an id, and its value is the label, or a record that holds it. Or it is a class, with its files.
fn of_ids(object: &Object) -> Result<Vec<Row>> {
    let members = object
        .0
        .iter()
        .flat_map(|(class, files)| json::elements(files).into_iter().flatten().map(move |file| (file, class)));
    if members.clone().next().is_some_and(|(file, _)| is_image(&json::cell(file))) {
        let pairs = members.map(|(file, class)| vec![json::cell(file), class.clone()]);
        let rows = [vec!["id".into(), "label".into()]].into_iter().chain(pairs);
        return Ok((0..).zip(rows).map(|(line, cells)| Row { line, cells: cells.into() }).collect());
    }
    let values = object.0.iter().map(|&(_, value)| value).collect_vec();
    let mut rows = if values.first().is_some_and(|first| Object::of(first).is_some()) {
        json::table(&values)?
    } else {
        let labels = ["label".into()].into_iter().chain(values.into_iter().map(json::cell));
        (0..).zip(labels).map(|(line, label)| Row { line, cells: vec![label].into() }).collect()
    };
    let ids = ["id"].into_iter().chain(object.0.iter().map(|(id, _)| &**id));
    for (row, id) in rows.iter_mut().zip(ids) {
        row.cells = [id].into_iter().chain(&row.cells).collect();
    }
    Ok(rows)
}

/// A row for each annotation. One with a score below 1 is a detector's guess.
fn of_coco(images: &[Json], annotations: &[Json], categories: &[Json]) -> Result<Vec<Row>> {
    let field = |object: &Object, name: &str| object.get(name).map(|value| json::cell(value).into_owned());
    let by_id = |records: &[Json], name: &str| {
        let objects = records.iter().filter_map(|record| Object::of(record));
        let mut table: HashMap<String, String> = HashMap::default();
        for (id, value) in objects.filter_map(|object| field(&object, "id").zip(field(&object, name))) {
            let first = table.entry(id.clone()).or_insert_with(|| value.clone());
            require!(*first == value, "{first:?} and {value:?} both have the id {id}; export the file again, whole");
        }
        Ok(table)
    };
    let files = by_id(images, "file_name")?;
    let classes = by_id(categories, "name")?;

    let mut rows = vec![Row { line: 0, cells: vec!["file_name", "category", "annotation_status"].into() }];
    for (line, annotation) in (1..).zip(annotations) {
        let annotation = Object::of(annotation).ok_or_else(not_a_table)?;
        let look_up = |name: &str, table: &HashMap<String, String>| {
            let found = field(&annotation, name).and_then(|id| table.get(&id).cloned());
            found.ok_or_else(|| invalid!("annotation {line} has no {name} that the file lists; export it again, whole"))
        };
        let score = field(&annotation, "score").and_then(|score| score.parse::<f64>().ok());
        let status = if score.is_some_and(|score| score < 1.0) { names::PREDICTED } else { names::GIVEN };
        let cells = vec![look_up("image_id", &files)?, look_up("category_id", &classes)?, status.into()];
        rows.push(Row { line, cells: cells.into() });
    }
    Ok(rows)
}

fn not_a_table() -> crate::Error {
    invalid!("this JSON holds no table; give a list of records, each with an id and a label")
}
