//! Reads a list of classes: one to a line, or a table that may describe each.

use std::path::Path;

use itertools::Itertools;

use super::labels::spelling_key;
use super::names;
use crate::data::{Classes, limits};
use crate::error::{first_few, invalid, require};
use crate::formats::csv::{self, unguard};
use crate::formats::table::{Row, Table, is_workbook};
use crate::formats::{bytes, extension};
use crate::understood::counted;
use crate::{Result, Run, Understood};

/// In a text file with any other extension, a comma may be part of a name.
const TEXT_TABLES: [&str; 2] = ["csv", "tsv"];
/// The lines of these would pass for names.
const OTHER_FORMATS: [&str; 6] = ["json", "jsonl", "yaml", "yml", "toml", "xml"];
/// The start of a comment in a text file.
const COMMENT: &str = "# ";

/// # Errors
/// If the file cannot be read, it is unclear which column holds the classes, or there are fewer than two.
pub fn read(path: &Path, run: &Run) -> Result<Classes> {
    let mut understood = Understood::new("classes", path, 0);
    let classes = read_classes(path, &mut understood).map_err(|error| error.in_file(path))?;
    understood.items = classes.names().len();
    understood.took("names", first_few(classes.names()));
    run.understood(understood);
    Ok(classes)
}

fn read_classes(path: &Path, understood: &mut Understood) -> Result<Classes> {
    let is_readable = !OTHER_FORMATS.contains(&extension(path).as_str());
    require!(is_readable, "classes cannot be read from this format; put one on each line of a .txt file");
    let described = if is_workbook(path) || extension(path) == "parquet" {
        of_table(Table::open(path, limits::TABLE_BYTES)?, understood)?
    } else {
        let is_table = TEXT_TABLES.contains(&extension(path).as_str());
        of_text(&bytes::read_text(path, limits::TABLE_BYTES)?, is_table, understood)?
    };
    // A list that was cut from a table of labels repeats its classes.
    let classes = Classes::described(described.into_iter().filter(|(name, _)| !name.is_empty()).unique())?;
    if let Some(name) = classes.names().iter().duplicates_by(|name| spelling_key(name)).next() {
        return Err(invalid!("the class {name:?} is also listed in another spelling; remove one"));
    }
    require!(classes.names().len() >= 2, "two or more classes are needed; put one on each line");
    Ok(classes)
}

fn of_text(text: &str, is_table: bool, understood: &mut Understood) -> Result<Vec<(String, String)>> {
    let lines = text.split(['\n', '\r']).map(str::trim);
    let mut lines = lines.filter(|line| !line.is_empty() && !line.starts_with(COMMENT)).peekable();
    let first = lines.peek().copied().unwrap_or_default();
    if is_table || first.split([',', ';', '\t']).any(|cell| names::DESCRIPTIONS.contains(cell)) {
        // In a table of one column, the spaces within names would pass for delimiters.
        let declaration = if csv::delimiter(text.as_bytes()) == b' ' { "sep=,\n" } else { "" };
        return of_table(Table::of_text([declaration, text].concat().into()), understood);
    }
    if let Some(heading) = lines.next_if(|first| is_heading_of_names(first)) {
        understood.passed_over.push(format!("the heading {heading:?}"));
    }
    Ok(lines.map(|name| (name.into(), String::new())).collect())
}

fn of_table(table: Table, understood: &mut Understood) -> Result<Vec<(String, String)>> {
    let rows = table.into_rows()?;
    // A title may stand above the header of a wide table.
    let is_heading = |cell: &str| is_heading_of_names(cell) || names::DESCRIPTIONS.contains(cell);
    let is_header = |row: &Row| row.filled() > 1 && row.trimmed_cells().any(is_heading);
    let has_title = rows.first().is_some_and(|first| !first.trimmed_cells().any(is_heading));
    let title_rows = rows.iter().position(is_header).filter(|_| has_title).unwrap_or(0);
    if title_rows > 0 {
        understood.passed_over.push(format!("{} above the header", counted(title_rows, "row")));
    }
    let rows = rows[title_rows..].iter().filter(|row| !row.is_blank()).collect_vec();
    let width = rows.iter().map(|row| row.width()).max().unwrap_or(0);
    let used = (0..width).filter(|&column| rows.iter().any(|row| !row.cell(column).is_empty())).collect_vec();
    let headed = |is_it: &dyn Fn(&str) -> bool| used.iter().copied().find(|&column| is_it(rows[0].cell(column)));
    let descriptions = headed(&|heading| names::DESCRIPTIONS.contains(heading));
    // Beside a column of names, the one called `class` or `label` often holds numbers.
    let holds_words = |&column: &usize| rows[1..].iter().any(|row| row.cell(column).contains(char::is_alphabetic));
    let of_names =
        used.iter().copied().filter(|&column| is_heading_of_names(rows[0].cell(column))).find_or_first(holds_words);

    let others = used.iter().copied().filter(|&column| Some(column) != descriptions).collect_vec();
    let names = match (of_names, &others[..]) {
        (Some(column), _) | (None, &[column]) => column,
        (None, []) => return Ok(Vec::new()),
        _ => {
            return Err(invalid!("cannot tell which column holds the classes; add a header such as class,description"));
        }
    };
    let has_header = of_names.or(descriptions).is_some();
    if has_header {
        understood.took("classes", format!("column {:?}", rows[0].cell(names)));
    }
    if let Some(column) = descriptions {
        understood.took("descriptions", format!("column {:?}", rows[0].cell(column)));
    }
    let unused = others.iter().filter(|&&column| column != names);
    understood.passed_over.extend(unused.map(|&column| format!("column {:?}", rows[0].cell(column))));
    let cell = |row: &Row, column: Option<usize>| column.map_or("", |column| unguard(row.cell(column))).to_string();
    Ok(rows[usize::from(has_header)..].iter().map(|row| (cell(row, Some(names)), cell(row, descriptions))).collect())
}

fn is_heading_of_names(heading: &str) -> bool {
    names::CLASS_NAMES.contains(heading)
}
