//! Finds each item's site, from a column or from its folder.

use foldhash::HashSet;

use super::input::Grouping;
use super::labels::{LabelSource, item_table};
use crate::data::{Column, Items, Sites, limits};
use crate::error::{first_few, require};
use crate::understood::counted;
use crate::{Error, Remedy, Result, Run};

/// The site of the items that lie in no folder of their own.
const TOP_FOLDER: &str = ".";

/// A column is looked for among those of the items, and then in the `labels`.
///
/// # Errors
/// If there is no such column, or there are too many sites to count `classes` at.
pub fn read(grouping: &Grouping, items: &Items, labels: &LabelSource, classes: &[String], run: &Run) -> Result<Sites> {
    let cells = match grouping {
        Grouping::Column(name) => in_column(name, items, labels)?,
        Grouping::Folder => folders(items, if labels.from_folders { classes } else { &[] }),
    };
    let cells: Vec<Option<&str>> = cells.iter().map(|cell| cell.as_deref().map(str::trim)).collect();
    let sites = Sites::new(&cells);
    let names = sites.names();
    require!(
        names.len() * classes.len() <= limits::COUNTS,
        "{} groups of {} classes are more than {} counts; choose larger groups",
        names.len(),
        classes.len(),
        limits::COUNTS
    );

    let without = match cells.iter().filter(|cell| cell.is_none()).count() {
        0 => String::new(),
        count => format!("; the group of {} is not known", counted(count, "item")),
    };
    run.notice(format!("the items are in {}: {}{without}", counted(names.len(), "group"), first_few(names)));
    Ok(sites)
}

fn in_column(name: &str, items: &Items, labels: &LabelSource) -> Result<Vec<Option<String>>> {
    let cells = match column_named(name, &items.columns) {
        Some(column) => column.cells.clone(),
        None => in_labels(name, items, labels)?,
    };
    if cells.iter().all(Option::is_none) {
        let known = match &items.columns[..] {
            [] => String::new(),
            columns => format!(" (the items have {})", first_few(columns.iter().map(|own| format!("{:?}", own.name)))),
        };
        let problem = format!("neither the items nor the labels have a column {name:?} with groups in it{known}");
        return Err(Error::usage(problem, Remedy::Change("group-column")));
    }
    Ok(cells)
}

fn column_named<'a>(name: &str, columns: &'a [Column]) -> Option<&'a Column> {
    let nearly = || columns.iter().find(|column| column.name.trim().eq_ignore_ascii_case(name.trim()));
    columns.iter().find(|column| column.name == name).or_else(nearly)
}

/// A table of labels may also have the sites of items that it gives no label.
fn in_labels(name: &str, items: &Items, labels: &LabelSource) -> Result<Vec<Option<String>>> {
    // The labels were read once already, and all that is worth saying of them has been said.
    let quiet = Run::default();
    let mut cells = labels.read(items, Some(name), &quiet)?.extra;
    // Not every file of labels is a plain table of items.
    for columns in labels.files.iter().filter_map(|path| item_table::read(path, items, &quiet).ok()) {
        let Some(column) = column_named(name, &columns) else { continue };
        for (cell, listed) in cells.iter_mut().zip(&column.cells).filter(|(cell, _)| cell.is_none()) {
            cell.clone_from(listed);
        }
    }
    Ok(cells)
}

/// The folder of each item, with any level that is one of the `classes` left out.
fn folders(items: &Items, classes: &[String]) -> Vec<Option<String>> {
    let classes: HashSet<&str> = classes.iter().map(String::as_str).collect();
    let folder = |id: &String| {
        let path = id.rsplit_once('/').map_or("", |(path, _)| path);
        let levels: Vec<&str> = path.split('/').filter(|level| !level.is_empty() && !classes.contains(level)).collect();
        Some(if levels.is_empty() { TOP_FOLDER.into() } else { levels.join("/") })
    };
    items.ids.iter().map(folder).collect()
}
