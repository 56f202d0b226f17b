//! Writes files whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::temporary::{self, Temporary};
use crate::error::{invalid, require};
use crate::{Error, Result};

const BUFFER_BYTES: usize = 1 << 18;

pub type Writer<'a> = BufWriter<&'a mut File>;

/// Files that replace their predecessors together, once all are safely on disk.
#[derive(Default)]
pub struct Outputs {
    staged: Vec<Staged>,
}

/// A complete file that waits to be renamed to `target`.
struct Staged {
    file: Temporary,
    target: PathBuf,
}

impl Outputs {
    /// Writes a file beside `path`, to be renamed by [`Self::commit`].
    ///
    /// # Errors
    /// [`Error::Write`], or an error of ours that `write` wrapped with [`io::Error::other`].
    pub fn add(&mut self, path: &Path, write: impl FnOnce(&mut Writer) -> io::Result<()>) -> Result<()> {
        let target = target_of(path);
        let file = stage(&target, write).map_err(|error| error.downcast().unwrap_or_else(Error::writing(path)))?;
        self.staged.push(Staged { file, target });
        Ok(())
    }

    /// The same for content that is in memory.
    ///
    /// # Errors
    /// [`Error::Write`].
    pub fn add_bytes(&mut self, path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.add(path, |out| out.write_all(bytes.as_ref()))
    }

    /// The same for a copy of the file at `original`, with its permissions.
    ///
    /// # Errors
    /// [`Error::Read`] or [`Error::Write`].
    pub fn add_copy(&mut self, path: &Path, original: &Path) -> Result<()> {
        let mut original = File::open(original).map_err(Error::reading(original))?;
        self.add(path, |out| {
            out.get_ref().set_permissions(original.metadata()?.permissions())?;
            io::copy(&mut original, out).map(drop)
        })
    }

    /// Where the file that was added last waits.
    pub fn latest(&self) -> &Path {
        self.staged.last().expect("a file was added").file.path()
    }

    /// Whether the existing file at `path` is to be replaced.
    pub fn holds(&self, path: &Path) -> bool {
        fs::canonicalize(path).is_ok_and(|real| self.staged.iter().any(|staged| staged.target == real))
    }

    /// Renames every file into its place.
    ///
    /// # Errors
    /// [`Error::Write`] if a rename fails.
    pub fn commit(self) -> Result<()> {
        for Staged { file, target } in self.staged {
            fs::rename(file.path(), &target).map_err(Error::writing(&target))?;
        }
        Ok(())
    }
}

/// Writes a temporary file beside `target`, with the permissions that `target` has, and waits until it is on disk.
fn stage(target: &Path, write: impl FnOnce(&mut Writer) -> io::Result<()>) -> io::Result<Temporary> {
    let folder = folder_of(target);
    fs::create_dir_all(folder)?;
    let temporary = Temporary::reserve(folder)?;
    let mut file = File::create_new(temporary.path())?;
    if let Ok(predecessor) = fs::metadata(target) {
        file.set_permissions(predecessor.permissions())?;
    }
    let mut writer = BufWriter::with_capacity(BUFFER_BYTES, &mut file);
    write(&mut writer)?;
    writer.into_inner()?.sync_all()?;
    Ok(temporary)
}

/// The file that is replaced for `output`. Writing through a link keeps the link.
fn target_of(output: &Path) -> PathBuf {
    fs::canonicalize(output).unwrap_or_else(|_| output.into())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A file without a name, on the disk that `output` is bound for.
///
/// # Errors
/// [`Error::Write`].
pub fn scratch_file(output: &Path) -> Result<File> {
    let folder = folder_of(output);
    fs::create_dir_all(folder).map_err(Error::writing(output))?;
    tempfile::tempfile_in(folder).map_err(Error::writing(output))
}

/// Checks, before any slow work, that every output can be written. It first clears away what killed runs left there.
///
/// # Errors
/// [`Error::WouldOverwrite`] if an output is one of the `inputs`; another error if it cannot be written.
pub fn check(outputs: &[PathBuf], inputs: &[PathBuf]) -> Result<()> {
    for folder in outputs.iter().map(|output| nearest_folder(output)).unique() {
        temporary::remove_abandoned(&folder);
    }
    let inputs: Vec<PathBuf> = inputs.iter().filter_map(|input| fs::canonicalize(input).ok()).collect();
    for output in outputs {
        require!(
            !output.is_dir(),
            "{} is a folder, but a file is to be written there; choose another output",
            output.display()
        );
        if fs::canonicalize(output).is_ok_and(|real| inputs.contains(&real)) {
            return Err(Error::WouldOverwrite { path: output.clone() });
        }
        check_writable(output)?;
    }
    Ok(())
}

/// The nearest folder above the file for `output` that exists.
fn nearest_folder(output: &Path) -> PathBuf {
    let target = target_of(output);
    target.ancestors().skip(1).find(|folder| folder.exists()).unwrap_or(Path::new(".")).into()
}

/// Tries to make a file as near to `output` as there is a folder.
fn check_writable(output: &Path) -> Result<()> {
    match Temporary::reserve(&nearest_folder(output)) {
        Ok(_) => Ok(()),
        // A full disk is the system's fault; anything else is put down to the choice of output.
        Err(error) if error.kind() == io::ErrorKind::StorageFull => Err(Error::writing(output)(error)),
        Err(error) => Err(invalid!("cannot write {}: {error}; choose another output", output.display())),
    }
}
