//! Finds the header, the id column and the label column of a labels table.

use itertools::Itertools;

use crate::Result;
use crate::dataset::folder::is_image_extension;
use crate::dataset::labels::matching::Matcher;
use crate::error::first_few;
use crate::error::{invalid, require};
use crate::formats::table::{Row, unguard};

const ID_NAMES: &[&str] = &[
    "id",
    "ids",
    "file",
    "files",
    "filename",
    "filepath",
    "image",
    "images",
    "imageid",
    "imagename",
    "imagepath",
    "imagefile",
    "img",
    "path",
    "photo",
    "picture",
    "item",
    "itemid",
];
const LABEL_NAMES: &[&str] =
    &["label", "labels", "class", "classes", "classname", "species", "category", "target", "tag"];
/// The column that records how an item came to be labelled.
pub const CHOSEN_BY: &str = "chosen_by";
/// How far down a header may lie, below titles and remarks.
const HEADER_WITHIN: usize = 30;

/// A column's name without case, spaces or punctuation.
pub fn plain_name(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub fn names_ids(name: &str) -> bool {
    ID_NAMES.contains(&plain_name(name).as_str())
}

pub fn names_labels(name: &str) -> bool {
    LABEL_NAMES.contains(&plain_name(name).as_str())
}

/// Where the labels lie in a table.
pub struct Layout {
    /// Indices into the table's rows.
    pub header: Option<usize>,
    pub first_data: usize,
    pub id: usize,
    pub label: usize,
}

impl Layout {
    /// `id` and `label` are the user's own choice of columns, by name or by number from 1.
    pub fn find(rows: &[Row], matcher: &Matcher, id: Option<&str>, label: Option<&str>) -> Result<Self> {
        let fits = |row: &Row, column: usize| !matcher.candidates(unguard(row.cell(column))).is_empty();
        let (header, first_data) = find_header(rows, [id, label], fits);
        let (names, data) = (header.map(|header| &rows[header]), &rows[first_data..]);
        let width = names.into_iter().chain(data).map(Row::width).max().unwrap_or(0);
        let name = |column: usize| names.map_or("", |names| names.cell(column));
        let used: Vec<usize> =
            (0..width).filter(|&c| !name(c).is_empty() || data.iter().any(|row| !row.cell(c).is_empty())).collect();
        let describe = || {
            first_few(
                used.iter().map(|&c| format!("{} {:?}", c + 1, names.or(data.first()).map_or("", |row| row.cell(c)))),
            )
        };
        let unclear = |what: &str| {
            invalid!(
                "cannot tell which column holds the {what}. The columns are {}; name them with --id-column and --label-column",
                describe()
            )
        };
        let chosen = |wanted: &str| {
            let by_name = (0..width).find(|&c| name(c) == wanted.trim()).or_else(|| column_named(names?, wanted));
            let by_number =
                wanted.parse::<usize>().ok().filter(|number| (1..=width).contains(number)).map(|number| number - 1);
            by_name
                .or(by_number)
                .ok_or_else(|| invalid!("there is no column {wanted:?}. The columns are {}", describe()))
        };
        require!(used.len() >= 2, "there is only one column; give an id and a label on each line");

        let label = label.map(chosen).transpose()?;
        let id = match id {
            Some(wanted) => chosen(wanted)?,
            None => {
                let free = || used.iter().copied().filter(|&c| Some(c) != label && !names_labels(name(c)));
                let sample = || data.iter().step_by(data.len() / 200 + 1);
                let reach = |&c: &usize| sample().filter(|row| fits(row, c)).map(|row| row.cell(c)).unique().count();
                // A running number can fit numbered files by chance, so text that fits comes first; then a known name.
                let textual = |&c: &usize| sample().any(|row| row.cell(c).parse::<f64>().is_err() && fits(row, c));
                let known = |&c: &usize| names_ids(name(c));
                let best = free().max_set_by_key(|c| (known(c) && reach(c) > 0, textual(c), known(c), reach(c)));
                let agree = |row: &Row| {
                    best.iter().map(|&c| matcher.candidates(row.cell(c))).filter(|found| found.len() == 1).all_equal()
                };
                let unambiguous =
                    |&c: &usize| sample().filter(|row| matcher.candidates(row.cell(c)).len() == 1).count();
                // Without a header, two columns are the id and then the label.
                let clear = (names.is_none() && used.len() == 2) || sample().all(agree);
                best.iter().copied().rev().max_by_key(unambiguous).filter(|_| clear).ok_or_else(|| unclear("ids"))?
            }
        };
        let others = || used.iter().copied().filter(|&column| column != id && name(column) != CHOSEN_BY);
        let label = match (label, others().filter(|&column| names_labels(name(column))).at_most_one()) {
            (Some(column), _) | (None, Ok(Some(column))) => column,
            (None, Ok(None)) => others().exactly_one().map_err(|_| unclear("labels"))?,
            (None, Err(_)) => return Err(unclear("labels")),
        };
        require!(id != label, "column {} is chosen for both the ids and the labels; choose two columns", id + 1);
        // An unquoted delimiter within a label would otherwise cut it short without a word.
        if let Some((names, row)) =
            names.and_then(|names| Some((names, data.iter().find(|row| row.width() > names.cells.len())?)))
        {
            return Err(invalid!(
                "line {} has {} cells but the header has {}; put quotes around a cell that holds the delimiter",
                row.line,
                row.width(),
                names.cells.len()
            ));
        }
        Ok(Self { header, first_data, id, label })
    }
}

pub fn column_named(header: &Row, name: &str) -> Option<usize> {
    header.cells.iter().position(|cell| plain_name(cell) == plain_name(name) && !plain_name(name).is_empty())
}

/// The header, if there is one, and the first row of data.
fn find_header(rows: &[Row], chosen: [Option<&str>; 2], fits: impl Fn(&Row, usize) -> bool) -> (Option<usize>, usize) {
    let leading = &rows[..rows.len().min(HEADER_WITHIN)];
    let resembles_id = |cell: &str| {
        cell.parse::<f64>().is_ok()
            || cell.rsplit_once('.').is_some_and(|(_, end)| is_image_extension(&end.to_lowercase()))
    };
    let chosen_name = |cell: &str| {
        cell.parse::<usize>().is_err() && chosen.iter().flatten().any(|name| plain_name(name) == plain_name(cell))
    };
    let known =
        |row: &Row| row.cells.iter().filter(|cell| names_ids(cell) || names_labels(cell) || chosen_name(cell)).count();
    let names_item = |row: &Row| (0..row.width()).any(|column| !row.cell(column).is_empty() && fits(row, column));
    let is_data =
        |row: &Row| row.filled() > 1 && (names_item(row) || row.cells.iter().any(|cell| resembles_id(cell.trim())));

    if let Some(header) = leading.iter().position(|row| known(row) > 1)
        && !leading[..header]
            .iter()
            .any(|row| row.filled() > 1 && row.width() == leading[header].width() && names_item(row))
    {
        return (Some(header), header + 1);
    }
    let first_data = leading.iter().position(|row| is_data(row) || names_item(row)).unwrap_or(0);
    let Some(header) = leading[..first_data].iter().rposition(|row| row.filled() > 1) else {
        let unmatched_header = first_data == 0 && leading.first().is_some_and(|row| known(row) > 0 && !is_data(row));
        return if unmatched_header { (Some(0), 1) } else { (None, first_data) };
    };
    // A first row with a mistyped id is not a header: its label occurs again below, or only its id has a digit.
    let recurs = |column| {
        !leading[header].cell(column).is_empty()
            && rows[first_data..].iter().any(|row| row.cell(column) == leading[header].cell(column))
    };
    let has_digit = |column| leading[header].cell(column).contains(|letter: char| letter.is_ascii_digit());
    let numbered = known(&leading[header]) == 0 && has_digit(0) && !has_digit(1);
    if numbered || (0..leading[header].width()).any(recurs) { (None, header) } else { (Some(header), header + 1) }
}
