//! A folder of links for each class.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::data::{Predictions, Status};
use crate::dataset::folder::EXPORT_MARKER;
use crate::error::require;
use crate::{Error, Result};

/// Holds the class folders of the `unsure` items.
pub const UNSURE: &str = "_unsure";

/// Refuses a folder that holds anything but an earlier export, since it will be replaced.
pub fn check(folder: &Path) -> Result<()> {
    require!(!folder.is_file(), "{} is a file; give a folder for the links", folder.display());
    let (ours, entries) =
        (folder.join(EXPORT_MARKER).exists(), walkdir::WalkDir::new(folder).min_depth(1).into_iter().flatten());
    // File browsers leave such files wherever they look.
    let litter = |entry: &walkdir::DirEntry| {
        [EXPORT_MARKER, ".DS_Store", "Thumbs.db", "desktop.ini"].iter().any(|name| entry.file_name() == *name)
    };
    let foreign = { entries }.find(|entry| !ours || (entry.file_type().is_file() && !litter(entry)));
    require!(
        foreign.is_none(),
        "{} is not a link that kinlabel made; export to a new or empty folder",
        foreign.as_ref().map_or(folder, |entry| entry.path()).display()
    );
    crate::formats::output::check(&[folder.join(EXPORT_MARKER)], &[])
}

/// `text` as the name of one file on any system, and unlike every name that is `taken` in `folder`.
fn place(folder: &Path, text: &str, taken: &mut HashSet<String>) -> PathBuf {
    let safe = text.replace(|letter: char| letter.is_control() || r#"/\:*?"<>|"#.contains(letter), "_");
    let safe = safe[safe.ceil_char_boundary(safe.len().saturating_sub(200))..].trim_matches(['.', ' ']);
    let names =
        (1..).map(|number| if number == 1 && !safe.is_empty() { safe.into() } else { format!("{number}-{safe}") });
    names
        .map(|name| folder.join(name))
        .find(|path| taken.insert(path.to_string_lossy().to_lowercase()))
        .expect("there is no last name")
}

pub fn write(folder: &Path, predictions: &Predictions, images: &[PathBuf]) -> Result<()> {
    #[cfg(unix)]
    use std::os::unix::fs::symlink;
    #[cfg(windows)]
    use std::os::windows::fs::symlink_file as symlink;

    check(folder)?;
    let build = || -> io::Result<()> {
        fs::create_dir_all(folder)?;
        let folder = folder.canonicalize()?;
        let beside = tempfile::Builder::new().prefix(".kinlabel-").tempdir_in(folder.parent().unwrap_or(&folder))?;
        let (new, mut taken) = (beside.path().join("new"), HashSet::from([UNSURE.to_string()]));
        fs::create_dir(&new)?;
        fs::write(new.join(EXPORT_MARKER), "")?;
        let classes: Vec<PathBuf> =
            predictions.classes.iter().map(|class| place(Path::new(""), class, &mut taken)).collect();
        for ((id, prediction), image) in predictions.ids.iter().zip(&predictions.items).zip(images) {
            let Some(class) = prediction.label else { continue };
            let home = new.join(if prediction.status == Status::Unsure { UNSURE } else { "" }).join(&classes[class]);
            fs::create_dir_all(&home)?;
            symlink(image.canonicalize()?, place(&home, id, &mut taken))?;
        }
        fs::rename(&folder, beside.path().join("old"))?;
        fs::rename(new, folder)
    };
    build().map_err(Error::writing(folder))
}
