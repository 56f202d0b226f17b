//! Reads a table of ids and whatever else is known of the items, such as their sites and times.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::columns::{Grid, IdColumns};
use super::matching::{Match, Matcher};
use super::open;
use crate::data::{Column, Items, Predictions};
use crate::dataset::names;
use crate::error::{first_few, invalid, require};
use crate::formats::csv::unguard;
use crate::formats::extension;
use crate::understood::counted;
use crate::{Result, Run, Understood};

/// What stands between the different cells of one item's rows.
const SEPARATOR: &str = "; ";

/// The columns of the table at `path`, other than its ids. Rows of other items are passed over.
///
/// # Errors
/// If it cannot be read, has no header, or names none of the items.
pub fn read(path: &Path, items: &Items, run: &Run) -> Result<Vec<Column>> {
    let (columns, understood) = read_columns(path, items).map_err(|error| error.in_file(path))?;
    run.understood(understood);
    Ok(columns)
}

/// Whether a file is named as the list of a data package's files is.
pub(super) fn lists_media(path: &Path) -> bool {
    names::MEDIA_TABLES.iter().any(|name| path.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case(name)))
}

/// The list of files in the same data package as `path`, if there is one.
pub(super) fn media_beside(path: &Path) -> Option<PathBuf> {
    let beside = names::MEDIA_TABLES.iter().map(|name| path.with_file_name(name).with_extension(extension(path)));
    beside.into_iter().find(|beside| beside != path && beside.is_file())
}

fn read_columns(path: &Path, items: &Items) -> Result<(Vec<Column>, Understood)> {
    let matcher = Matcher::of(items);
    let sheets = open::sheets(path)?;
    let mut understood = Understood::new("items", path, 0);
    understood.passed_over.extend(sheets.describe_hidden());
    let mut columns: Vec<Column> = Vec::new();
    let mut is_listed = vec![false; items.len()];
    let mut strays = 0;
    for sheet in &sheets.visible {
        let grid = Grid::new(&sheet.rows, &matcher, &[]);
        let ids = match IdColumns::find(&grid, &matcher, None, None) {
            Ok(ids) => ids,
            Err(_) if sheets.visible.len() > 1 => {
                understood.passed_over.extend(sheet.name.iter().map(|name| format!("the sheet {name:?}")));
                continue;
            }
            Err(_) => return Err(unclear_ids(&matcher)),
        };
        let matches = matcher.find_all(&ids.in_each_row(&grid));
        let listed = matches.iter().filter_map(Match::item).collect_vec();
        if listed.is_empty() {
            understood.passed_over.extend(sheet.name.iter().map(|name| format!("the sheet {name:?}")));
            continue;
        }
        require!(grid.header.is_some(), "the columns have no names; add a header");
        if sheet.name.is_none() {
            grid.check_text(ids.name(), &matcher)?;
        }
        understood.sheets.extend(sheet.name.clone());
        understood.took("ids", ids.describe(&grid));
        strays += matches.len() - listed.len();
        for item in listed {
            is_listed[item] = true;
        }
        add_cells(&mut columns, &grid, &ids, &matches, items.len());
    }

    understood.items = is_listed.into_iter().filter(|&is_listed| is_listed).count();
    if understood.items == 0 {
        return Err(unclear_ids(&matcher));
    }
    understood.took("further columns", first_few(columns.iter().map(|column| format!("{:?}", column.name))));
    if strays > 0 {
        understood.passed_over.push(format!("{} that match no one item", counted(strays, "row")));
    }
    Ok((columns, understood))
}

pub(super) fn unclear_ids(matcher: &Matcher) -> crate::Error {
    invalid!("cannot tell which items the rows are for; give just one column of ids such as {:?}", matcher.id(0))
}

/// Adds each named column of one sheet. A column that holds a file's folder, such as its site, is kept too.
fn add_cells(columns: &mut Vec<Column>, grid: &Grid, ids: &IdColumns, matches: &[Match], items: usize) {
    for &column in grid.used.iter().filter(|&&column| column != ids.name()) {
        let name = match grid.heading(column) {
            "" => continue,
            heading if Predictions::COLUMNS.contains(&heading.to_lowercase().as_str()) => {
                [Column::PREFIX, heading].concat()
            }
            heading => heading.into(),
        };
        let place = columns.iter().position(|own| own.name == name).unwrap_or_else(|| {
            columns.push(Column { name, cells: vec![None; items] });
            columns.len() - 1
        });
        for (row, found) in grid.data.iter().zip(matches) {
            if let Some(item) = found.item() {
                add_cell(&mut columns[place].cells[item], unguard(row.cell(column)));
            }
        }
    }
}

/// An item with several rows keeps each different cell of theirs.
fn add_cell(own: &mut Option<String>, cell: &str) {
    match own {
        _ if cell.is_empty() => {}
        None => *own = Some(cell.into()),
        Some(cells) if cells == cell || cells.split(SEPARATOR).contains(&cell) => {}
        Some(cells) => cells.extend([SEPARATOR, cell]),
    }
}
