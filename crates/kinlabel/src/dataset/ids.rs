//! The file of ids, one to a line, that names an array's rows. It is also UDLF's lists file.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashMapExt};

use super::names;
use crate::data::limits;
use crate::error::{invalid, require};
use crate::formats::npy::Npy;
use crate::formats::output::{Outputs, Writer};
use crate::formats::{bytes, extension};
use crate::{Error, Result};

/// The formats that keep their ids beside them. Files of these that differ only in extension share one ids file.
const SHARING_AN_IDS_FILE: [&str; 3] = ["npy", "txt", "safetensors"];
/// What an ids file holds while its array is being replaced.
const UNFINISHED: &str = "kinlabel was stopped while it replaced these ids and their rows";

/// `<stem>.ids.txt`.
pub fn beside(array: &Path) -> PathBuf {
    array.with_extension("ids.txt")
}

/// The ids file of `array`: the `chosen` one, or else the one beside it if that exists.
pub fn locate(array: &Path, chosen: Option<&Path>) -> Option<PathBuf> {
    match chosen {
        Some(path) => Some(path.into()),
        None => Some(beside(array)).filter(|path| path.exists()),
    }
}

fn read(path: &Path) -> Result<Vec<String>> {
    match extension(path).as_str() {
        "npy" => {
            let bytes = bytes::read(path)?;
            Npy::parse(&bytes).and_then(|array| array.texts()).map_err(|error| error.in_file(path))
        }
        _ => {
            let text = bytes::read_text(path, limits::TABLE_BYTES)?;
            require!(
                text != UNFINISHED,
                "{} is unfinished, because the command that wrote it was stopped; run that command again",
                path.display()
            );
            Ok(text.split(['\n', '\r']).filter(|line| !line.trim().is_empty()).map(String::from).collect())
        }
    }
}

/// The ids in the `chosen` file, or else in the file beside `array` if there is one. They are not checked.
///
/// # Errors
/// If that file cannot be read.
pub fn find(array: &Path, chosen: Option<&Path>) -> Result<Option<Vec<String>>> {
    locate(array, chosen).map(|path| read(&path)).transpose()
}

/// The ids of the `rows` rows of `array`: those that [`find`] finds, without any heading, or else the row numbers.
///
/// # Errors
/// If the ids cannot be read, or fail [`check`].
pub fn of_rows(array: &Path, chosen: Option<&Path>, rows: usize) -> Result<Vec<String>> {
    let Some(path) = locate(array, chosen) else {
        return Ok(row_numbers(rows));
    };
    let mut ids = read(&path)?;
    let has_heading = ids.len() == rows + 1 && names::IDS.contains(&ids[0]);
    if has_heading {
        ids.remove(0);
    }
    check(&ids, rows).map_err(|error| error.in_file(&path))?;
    Ok(ids)
}

/// The ids of items that have no others: `0`, `1` and so on.
pub fn row_numbers(rows: usize) -> Vec<String> {
    (0..rows).map(|row| row.to_string()).collect()
}

/// Checks that each of `rows` rows has an id of its own.
///
/// # Errors
/// [`Error::RowCount`] if there are too many or too few; another error if an id is empty or repeated.
pub fn check(ids: &[String], rows: usize) -> Result<()> {
    if ids.len() != rows {
        return Err(Error::RowCount { what: "the list of ids", rows: ids.len(), items: rows });
    }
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

/// Checks that a file of lines can hold these ids.
///
/// # Errors
/// If one is blank or has a line end in it.
pub fn check_writable(ids: &[String]) -> Result<()> {
    for id in ids {
        let fits_a_line = !id.contains(['\n', '\r']) && !id.trim().is_empty();
        require!(fits_a_line, "the id {id:?} cannot stand on one line of an ids file; rename that item");
    }
    Ok(())
}

/// Writes `array` by the function `write`, and its ids file.
///
/// # Errors
/// If the ids fail [`check_writable`], would replace the different ids of another file, or cannot be written.
pub fn write_with_array(
    array: &Path,
    ids: &[String],
    outputs: &mut Outputs,
    write: impl FnOnce(&mut Writer) -> io::Result<()>,
) -> Result<()> {
    check_writable(ids)?;
    let path = beside(array);
    let namesakes = SHARING_AN_IDS_FILE.map(|format| array.with_extension(format));
    if let Some(other) = namesakes.iter().find(|other| *other != array && other.exists())
        && let Ok(Some(their_ids)) = find(other, None)
    {
        require!(
            their_ids == ids,
            "{} holds the ids of {}, which would be lost; choose another name for the output",
            path.display(),
            other.display()
        );
    }
    // Two renames cannot be made one. A kill between them must not leave ids that seem to name the rows beside them.
    if find(array, None).ok().flatten().as_deref() != Some(ids) {
        outputs.add_bytes(&path, UNFINISHED)?;
    }
    outputs.add(array, write)?;
    outputs.add(&path, |out| ids.iter().try_for_each(|id| writeln!(out, "{id}")))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_stop_between_the_renames_leaves_ids_that_are_refused() {
        let folder = tempfile::tempdir().unwrap();
        let array = folder.path().join("f.npy");
        fs::write(beside(&array), "old\n").unwrap();
        let mut outputs = Outputs::default();
        write_with_array(&array, &["new".into()], &mut outputs, |out| out.write_all(b"rows")).unwrap();
        // A folder in the array's place stops the renames just where a kill would do harm.
        fs::create_dir(&array).unwrap();
        assert!(outputs.commit().is_err());
        assert!(of_rows(&array, None, 1).unwrap_err().to_string().contains("unfinished"));
    }
}
