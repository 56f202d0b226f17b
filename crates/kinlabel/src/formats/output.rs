//! Writes files whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::error::{invalid, require};
use crate::{Error, Result};

/// How the name of every temporary file and folder starts. The dot hides it.
pub const TEMPORARY_PREFIX: &str = ".kinlabel-";
const BUFFER_BYTES: usize = 1 << 18;

pub type Writer<'a> = BufWriter<&'a mut File>;

/// Files that replace their predecessors together, once all are safely on disk.
#[derive(Default)]
pub struct Outputs {
    staged: Vec<Staged>,
}

/// A complete file that waits to be renamed to `target`.
struct Staged {
    file: NamedTempFile,
    target: PathBuf,
}

impl Outputs {
    /// Writes a file beside `path`, to be renamed by [`Self::commit`].
    ///
    /// # Errors
    /// [`Error::Write`], or an error of ours that `write` wrapped with [`io::Error::other`].
    pub fn add(&mut self, path: &Path, write: impl FnOnce(&mut Writer) -> io::Result<()>) -> Result<()> {
        // Writing through a link keeps the link.
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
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
            file.persist(&target).map_err(|failure| Error::writing(&target)(failure.error))?;
        }
        Ok(())
    }
}

/// Writes a temporary file beside `target`, with the permissions that `target` has, and waits until it is on disk.
fn stage(target: &Path, write: impl FnOnce(&mut Writer) -> io::Result<()>) -> io::Result<NamedTempFile> {
    let folder = folder_of(target);
    fs::create_dir_all(folder)?;
    let mut file = temporary_file(folder)?;
    if let Ok(predecessor) = fs::metadata(target) {
        file.as_file().set_permissions(predecessor.permissions())?;
    }
    let mut writer = BufWriter::with_capacity(BUFFER_BYTES, file.as_file_mut());
    write(&mut writer)?;
    writer.into_inner()?.sync_all()?;
    Ok(file)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A hidden file with the permissions of any other new file.
///
/// # Errors
/// If it cannot be made in `folder`.
pub fn temporary_file(folder: &Path) -> io::Result<NamedTempFile> {
    let create = |path: &Path| File::options().read(true).write(true).create_new(true).open(path);
    tempfile::Builder::new().prefix(TEMPORARY_PREFIX).make_in(folder, create)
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

/// Checks, before any slow work, that every output can be written.
///
/// # Errors
/// [`Error::WouldOverwrite`] if an output is one of the `inputs`; another error if it cannot be written.
pub fn check(outputs: &[PathBuf], inputs: &[PathBuf]) -> Result<()> {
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

/// Tries to make a file in the nearest folder above `output` that exists.
fn check_writable(output: &Path) -> Result<()> {
    let folder = output.ancestors().skip(1).find(|folder| folder.exists()).unwrap_or(Path::new("."));
    match temporary_file(folder) {
        Ok(_) => Ok(()),
        // A full disk is the system's fault; anything else is put down to the choice of output.
        Err(error) if error.kind() == io::ErrorKind::StorageFull => Err(Error::writing(output)(error)),
        Err(error) => Err(invalid!("cannot write {}: {error}; choose another output", output.display())),
    }
}
