//! The file of ids, one to a line, that names an array's rows. It is also UDLF's lists file.

use std::io::Write;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashMapExt};

use crate::Result;
use crate::data::limits;
use crate::error::{invalid, require};
use crate::formats::bytes;
use crate::formats::extension;
use crate::formats::npy::Npy;
use crate::formats::output::Outputs;

/// `<stem>.ids.txt`.
pub fn beside(array: &Path) -> PathBuf {
    array.with_extension("ids.txt")
}

/// The ids in `file`, or else in the file beside `array` if there is one.
pub fn find(array: &Path, file: Option<&Path>) -> Result<Option<(Vec<String>, PathBuf)>> {
    let Some(path) = file.map(PathBuf::from).or_else(|| Some(beside(array)).filter(|path| path.exists())) else {
        return Ok(None);
    };
    let ids = match extension(&path).as_str() {
        "npy" => Npy::parse(&bytes::read(&path)?).and_then(|array| array.texts()).map_err(|e| e.in_file(&path))?,
        _ => {
            let text = bytes::read_text(&path, limits::TABLE_BYTES)?;
            text.split(['\n', '\r']).filter(|line| !line.trim().is_empty()).map(String::from).collect()
        }
    };
    Ok(Some((ids, path)))
}

/// The ids of the `rows` rows of `array`: those that [`find`] finds, or else the row numbers.
pub fn of_rows(array: &Path, file: Option<&Path>, rows: usize) -> Result<Vec<String>> {
    let Some((mut ids, path)) = find(array, file)? else {
        return Ok(row_numbers(rows));
    };
    if ids.len() == rows + 1 && crate::dataset::labels::columns::names_ids(&ids[0]) {
        ids.remove(0);
    }
    check(&ids, rows).map_err(|error| error.in_file(&path))?;
    Ok(ids)
}

pub fn row_numbers(rows: usize) -> Vec<String> {
    (0..rows).map(|row| row.to_string()).collect()
}

pub fn check(ids: &[String], rows: usize) -> Result<()> {
    require!(
        ids.len() == rows,
        "there are {} ids for {rows} rows, so row {} (counting from 0) has no partner; give one id for each row",
        ids.len(),
        ids.len().min(rows)
    );
    let mut first_row = HashMap::with_capacity(rows);
    for (row, id) in ids.iter().enumerate() {
        require!(!id.is_empty(), "row {row} (counting from 0) has no id; give each row one");
        if let Some(first) = first_row.insert(id, row) {
            return Err(invalid!(
                "rows {first} and {row} (counting from 0) both have the id {id:?}; make the ids distinct"
            ));
        }
    }
    Ok(())
}

/// Refuses ids that a file of lines cannot hold.
pub fn check_writable(ids: &[String]) -> Result<()> {
    match ids.iter().find(|id| id.contains(['\n', '\r']) || id.trim().is_empty()) {
        Some(id) => Err(invalid!("the id {id:?} cannot stand on one line of an ids file; rename that item")),
        None => Ok(()),
    }
}

pub fn write_beside(array: &Path, ids: &[String], outputs: &mut Outputs) -> Result<()> {
    check_writable(ids)?;
    let others = ["npy", "txt", "safetensors"].map(|format| array.with_extension(format));
    if let Some(other) = others.iter().find(|other| *other != array && other.exists()) {
        require!(
            find(other, None)?.is_none_or(|(theirs, _)| theirs == ids),
            "{} holds the ids of {}, which would be lost; choose another name for the output",
            beside(array).display(),
            other.display()
        );
    }
    outputs.add(&beside(array), |out| ids.iter().try_for_each(|id| writeln!(out, "{id}")))
}
