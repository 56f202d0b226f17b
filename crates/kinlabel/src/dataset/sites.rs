//! Finds each item's site, from a column or from its folder.

use foldhash::HashSet;

use super::input::Grouping;
use super::labels::LabelSource;
use crate::data::{Items, Sites, limits};
use crate::error::{first_few, require};
use crate::understood::counted;
use crate::{Error, Remedy, Result, Run};

/// The site of the items that lie in no folder of their own.
const TOP_FOLDER: &str = ".";

/// A column is looked for among those of the items, and then in the `labels`.
///
/// # Errors
/// If there is no such column, or there are fewer than two sites, or too many to count `classes` at.
pub fn read(grouping: &Grouping, items: &Items, labels: &LabelSource, classes: &[String], run: &Run) -> Result<Sites> {
    let cells = match grouping {
        Grouping::Column(name) => in_column(name, items, labels)?,
        Grouping::Folder => folders(items, if labels.from_folders { classes } else { &[] }),
    };
    let cells: Vec<Option<&str>> = cells.iter().map(|cell| cell.as_deref().map(str::trim)).collect();
    let sites = Sites::new(&cells);
    let names = sites.names();
    if let [only] = names {
        let problem = format!("all the items are in one group, {only:?}, so nothing can be said of another");
        return Err(Error::usage(problem, Remedy::Change(grouping.option())));
    }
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
    run.notice(format!("the items are in {} groups: {}{without}", names.len(), first_few(names)));
    Ok(sites)
}

fn in_column(name: &str, items: &Items, labels: &LabelSource) -> Result<Vec<Option<String>>> {
    let nearly = || items.columns.iter().find(|column| column.name.trim().eq_ignore_ascii_case(name.trim()));
    let cells = match items.column(name).or_else(nearly) {
        Some(column) => column.cells.clone(),
        // The labels were read once already, and all that is worth saying of them has been said.
        None => labels.read(items, Some(name), &Run::default())?.extra,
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
