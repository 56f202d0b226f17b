//! Writing files whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::error::require;
use crate::{Error, Result};

pub type Writer<'a> = BufWriter<&'a mut File>;

/// Files that replace their predecessors together, once all are safely on disk.
#[derive(Default)]
pub struct Outputs(Vec<(NamedTempFile, PathBuf)>);

impl Outputs {
    /// Writes a file beside `path`, to be renamed by [`Self::commit`].
    pub fn add(&mut self, path: &Path, write: impl FnOnce(&mut Writer) -> io::Result<()>) -> Result<()> {
        // Writing through a link keeps the link.
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let stage = || {
            fs::create_dir_all(folder_of(&target))?;
            let mut file = temporary_file(folder_of(&target))?;
            if let Ok(before) = fs::metadata(&target) {
                file.as_file().set_permissions(before.permissions())?;
            }
            let mut writer = BufWriter::with_capacity(1 << 18, file.as_file_mut());
            write(&mut writer)?;
            writer.into_inner()?.sync_all()?;
            Ok(file)
        };
        // `write` may carry one of our own errors out through `io::Error::other`.
        let file = stage().map_err(|error: io::Error| error.downcast().unwrap_or_else(Error::writing(path)))?;
        self.0.push((file, target));
        Ok(())
    }

    pub fn add_bytes(&mut self, path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.add(path, |out| io::Write::write_all(out, bytes.as_ref()))
    }

    /// Where the file that was added last waits.
    pub fn latest(&self) -> &Path {
        self.0.last().expect("a file was added").0.path()
    }

    /// Whether the existing file at `path` is to be replaced.
    pub fn holds(&self, path: &Path) -> bool {
        fs::canonicalize(path).is_ok_and(|real| self.0.iter().any(|(_, target)| *target == real))
    }

    pub fn commit(self) -> Result<()> {
        self.0
            .into_iter()
            .try_for_each(|(file, path)| file.persist(&path).map(drop).map_err(|e| Error::writing(&path)(e.error)))
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A hidden file with the permissions of any other new file.
pub fn temporary_file(folder: &Path) -> io::Result<NamedTempFile> {
    let create = |path: &Path| File::options().read(true).write(true).create_new(true).open(path);
    tempfile::Builder::new().prefix(".kinlabel-").make_in(folder, create)
}

/// Fails now, before any slow work, if an output cannot be written or would replace an input.
pub fn check(outputs: &[PathBuf], inputs: &[PathBuf]) -> Result<()> {
    let inputs: Vec<PathBuf> = inputs.iter().filter_map(|input| fs::canonicalize(input).ok()).collect();
    for output in outputs {
        let shown = output.display();
        require!(!output.is_dir(), "{shown} is a folder, but a file is to be written there; choose another output");
        require!(
            !fs::canonicalize(output).is_ok_and(|real| inputs.contains(&real)),
            "{shown} is an input and would be overwritten; choose another output, or move the input"
        );
        let existing = output.ancestors().skip(1).find(|folder| folder.exists()).unwrap_or(Path::new("."));
        if let Err(error) = temporary_file(existing) {
            require!(
                error.kind() == io::ErrorKind::StorageFull,
                "cannot write {shown}: {error}; choose another output"
            );
            return Err(Error::writing(output)(error));
        }
    }
    Ok(())
}

/// A file without a name, on the disk that `output` is bound for.
pub fn scratch_file(output: &Path) -> Result<File> {
    fs::create_dir_all(folder_of(output))
        .and_then(|()| tempfile::tempfile_in(folder_of(output)))
        .map_err(Error::writing(output))
}
