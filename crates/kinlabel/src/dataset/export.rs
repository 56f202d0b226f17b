//! Sorts the images into a folder of links for each class.

use std::collections::HashSet;
#[cfg(unix)]
use std::os::unix::fs::symlink;
#[cfg(windows)]
use std::os::windows::fs::symlink_file as symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use walkdir::{DirEntry, WalkDir};

use super::names::{self, EXPORT_MARKER, UNSURE_FOLDER};
use crate::data::{Predictions, Status};
use crate::error::{invalid, require};
use crate::formats::output;
use crate::formats::temporary::{self, Temporary};
use crate::{Error, Result};

/// The characters that Windows forbids in a name, beside control characters.
const FORBIDDEN: &str = r#"/\:*?"<>|"#;
/// The bytes that are kept of a long name. The usual limit is 255, and a number may have to go in front.
const LONGEST_NAME: usize = 200;

/// Checks that `folder` can be replaced by an export.
///
/// # Errors
/// If it holds anything but an earlier export, or cannot be written.
pub fn check(folder: &Path) -> Result<()> {
    require!(!folder.is_file(), "{} is a file; give a folder for the links", folder.display());
    // A killed run may have left its trial file in the folder, and half an export beside it.
    temporary::remove_abandoned(folder);
    if let Ok(real) = folder.canonicalize() {
        temporary::remove_abandoned(staging_place(&real));
    }
    let marker = folder.join(EXPORT_MARKER);
    let is_export = marker.exists();
    for entry in WalkDir::new(folder).min_depth(1).into_iter().flatten() {
        if !is_export || is_users_file(&entry) {
            let path = entry.path().display();
            return Err(invalid!("{path} is not a link that kinlabel made; export to a new or empty folder"));
        }
    }
    output::check(&[marker], &[])
}

/// Whether an entry of an export is a file that somebody would miss.
fn is_users_file(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    entry.file_type().is_file() && name != EXPORT_MARKER && !names::BROWSER_FILES.contains(&name)
}

/// Replaces `folder` with links to the `images`, of which there is one for each prediction.
///
/// # Errors
/// As [`check`], or [`Error::Write`].
pub fn write(folder: &Path, predictions: &Predictions, images: &[PathBuf]) -> Result<()> {
    check(folder)?;
    replace(folder, predictions, images).map_err(Error::writing(folder))
}

/// Builds the export beside `folder`, and then swaps the two.
fn replace(folder: &Path, predictions: &Predictions, images: &[PathBuf]) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let folder = folder.canonicalize()?;
    let staging = Temporary::reserve(staging_place(&folder))?;
    fs::create_dir(staging.path())?;
    let new = staging.path().join("new");
    link_images(&new, predictions, images)?;
    // The earlier export is deleted with the staging folder.
    fs::rename(&folder, staging.path().join("old"))?;
    fs::rename(new, folder)
}

/// Where the export for the canonical `folder` is built.
fn staging_place(folder: &Path) -> &Path {
    folder.parent().unwrap_or(folder)
}

fn link_images(root: &Path, predictions: &Predictions, images: &[PathBuf]) -> io::Result<()> {
    fs::create_dir(root)?;
    fs::write(root.join(EXPORT_MARKER), "")?;
    let mut taken = HashSet::from([UNSURE_FOLDER.to_string()]);
    let class_folders: Vec<PathBuf> =
        predictions.classes.iter().map(|class| free_path(Path::new(""), class, &mut taken)).collect();
    for ((id, prediction), image) in predictions.ids.iter().zip(&predictions.items).zip(images) {
        let Some(class) = prediction.label else { continue };
        let folder = match prediction.status {
            Status::Unsure => root.join(UNSURE_FOLDER).join(&class_folders[class]),
            _ => root.join(&class_folders[class]),
        };
        fs::create_dir_all(&folder)?;
        symlink(image.canonicalize()?, free_path(&folder, id, &mut taken))?;
    }
    Ok(())
}

/// A path in `folder` that is named after `text` and not yet `taken`, even where case does not count.
fn free_path(folder: &Path, text: &str, taken: &mut HashSet<String>) -> PathBuf {
    let name = portable_name(text);
    let mut number = 1;
    loop {
        let needs_number = number > 1 || name.is_empty();
        let path = if needs_number { folder.join(format!("{number}-{name}")) } else { folder.join(&name) };
        if taken.insert(path.to_string_lossy().to_lowercase()) {
            return path;
        }
        number += 1;
    }
}

/// `text` as the name of one file on any system. A long one keeps its end, where the extension is.
fn portable_name(text: &str) -> String {
    let name = text.replace(|letter: char| letter.is_control() || FORBIDDEN.contains(letter), "_");
    let start = name.ceil_char_boundary(name.len().saturating_sub(LONGEST_NAME));
    name[start..].trim_matches(['.', ' ']).into()
}
