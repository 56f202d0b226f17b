//! Temporary files and folders, and the removal of those that a killed run left behind.
//!
//! Each is named `.kinlabel-RANDOM-MACHINE`. While it is in use, its owner holds a lock on an empty file of the same
//! name with `.lock` added. The system releases the lock however the owner ends, so any run can tell what is abandoned.
//! The lock is on a file of its own because folders cannot be locked everywhere, and Windows bars reading a locked file.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use tempfile::NamedTempFile;

/// The dot hides them.
const PREFIX: &str = ".kinlabel-";
const LOCK_EXTENSION: &str = "lock";
const RANDOM_LETTERS: usize = 6;
const MACHINE_DIGITS: usize = 8;
/// Where a lock says nothing, a file of this age is taken to be abandoned.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 60 * 60);

/// Stands for this machine. Some cluster file systems keep each machine's locks to itself.
static MACHINE: LazyLock<String> = LazyLock::new(|| {
    let name = sysinfo::System::host_name().unwrap_or_default();
    blake3::hash(name.as_bytes()).to_hex()[..MACHINE_DIGITS].into()
});

/// A name for a file or a folder. Whatever has that name is deleted when this is dropped.
pub struct Temporary {
    path: PathBuf,
    _lock: NamedTempFile,
}

impl Temporary {
    /// Reserves a name in `folder`. The caller makes the file or the folder.
    ///
    /// # Errors
    /// If no file can be made in `folder`.
    pub fn reserve(folder: &Path) -> io::Result<Self> {
        let suffix = format!("-{}.{LOCK_EXTENSION}", *MACHINE);
        let mut names = tempfile::Builder::new();
        let lock = names.prefix(PREFIX).rand_bytes(RANDOM_LETTERS).suffix(&suffix).make_in(folder, create_locked)?;
        Ok(Self { path: lock.path().with_extension(""), _lock: lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        remove(&self.path);
    }
}

fn create_locked(path: &Path) -> io::Result<File> {
    let file = File::create_new(path)?;
    // Another run may find the file before it is locked, and remove it. This error has another name tried.
    let is_taken = matches!(file.try_lock(), Err(TryLockError::WouldBlock));
    if is_taken || !path.exists() {
        return Err(io::ErrorKind::AlreadyExists.into());
    }
    Ok(file)
}

/// Deletes the temporary files and folders in `folder` that no run is using. What cannot be deleted stays.
pub fn remove_abandoned(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let Some(name) = name.to_str().and_then(|name| name.strip_prefix(PREFIX)) else { continue };
        let path = entry.path();
        if is_left_by_first_release(name, &path) {
            remove(&path);
        } else if let Some(machine) = machine_in(name) {
            remove_unless_in_use(&path.with_extension(""), machine);
        }
    }
}

fn remove_unless_in_use(path: &Path, machine: &str) {
    let lock_path = path.with_added_extension(LOCK_EXTENSION);
    // NFS locks only a file that is open for writing.
    let lock = match File::options().write(true).open(&lock_path) {
        Ok(lock) => lock,
        Err(error) if error.kind() == io::ErrorKind::NotFound && machine == *MACHINE => return remove(path),
        Err(_) => return,
    };
    let is_abandoned = match lock.try_lock() {
        Err(TryLockError::WouldBlock) => false,
        Ok(()) if machine == *MACHINE => true,
        _ => age(&lock).is_some_and(|age| age > ABANDONED_AFTER),
    };
    if is_abandoned {
        remove(path);
        remove(&lock_path);
    }
}

fn age(file: &File) -> Option<Duration> {
    file.metadata().ok()?.modified().ok()?.elapsed().ok()
}

/// The machine in a temporary's name or its lock's, given without the prefix. Nothing for any other name.
fn machine_in(name: &str) -> Option<&str> {
    let (stem, extension) = name.split_once('.').unwrap_or((name, LOCK_EXTENSION));
    let (random, machine) = stem.split_once('-')?;
    let is_machine = machine.len() == MACHINE_DIGITS && machine.bytes().all(|digit| digit.is_ascii_hexdigit());
    (is_random_part(random) && is_machine && extension == LOCK_EXTENSION).then_some(machine)
}

/// kinlabel 0.1 had only the random part, and no lock. A word such as `export` or `config` is somebody's choice, and so
/// is a folder that holds anything but the two halves of an export.
fn is_left_by_first_release(name: &str, path: &Path) -> bool {
    let is_word = name.bytes().skip(1).all(|letter| letter.is_ascii_lowercase());
    let is_half = |entry: fs::DirEntry| entry.file_name() == "new" || entry.file_name() == "old";
    is_random_part(name) && !is_word && fs::read_dir(path).into_iter().flatten().flatten().all(is_half)
}

fn is_random_part(text: &str) -> bool {
    text.len() == RANDOM_LETTERS && text.bytes().all(|letter| letter.is_ascii_alphanumeric())
}

/// Deletes a file or a folder, and never what a link leads to.
fn remove(path: &Path) {
    let _ = match fs::symlink_metadata(path) {
        Ok(about) if about.is_dir() => fs::remove_dir_all(path),
        _ => fs::remove_file(path),
    };
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use itertools::Itertools;

    use super::*;

    fn names_in(folder: &Path) -> Vec<String> {
        let entries = fs::read_dir(folder).unwrap().flatten();
        entries.map(|entry| entry.file_name().into_string().unwrap()).sorted().collect()
    }

    #[test]
    fn what_is_in_use_stays_and_what_is_abandoned_goes() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        let in_use = Temporary::reserve(folder).unwrap();
        fs::write(in_use.path(), "half").unwrap();
        let kept = names_in(folder);

        let of_this_machine = |random: &str| folder.join(format!("{PREFIX}{random}-{}", *MACHINE));
        fs::create_dir_all(of_this_machine("folder").join("new/rose")).unwrap();
        fs::write(of_this_machine("folder").with_added_extension("lock"), "").unwrap();
        fs::write(of_this_machine("nolock"), "half").unwrap();
        fs::write(folder.join(".kinlabel-a7Xq2B"), "of 0.1").unwrap();
        fs::create_dir_all(folder.join(".kinlabel-Zk39aa/new/rose")).unwrap();
        remove_abandoned(folder);
        assert_eq!(names_in(folder), kept);

        drop(in_use);
        assert!(names_in(folder).is_empty());
    }

    #[test]
    fn a_users_files_stay_whatever_their_names() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        for name in [".kinlabel-export", ".kinlabel-Config", ".kinlabel-a7Xq2B.txt", ".kinlabel-backup-20270102"] {
            fs::write(folder.join(name), "mine").unwrap();
        }
        fs::create_dir_all(folder.join(".kinlabel-cache2/entries-v1")).unwrap();
        let before = names_in(folder);
        remove_abandoned(folder);
        assert_eq!(names_in(folder), before);
    }

    #[test]
    fn another_machines_file_goes_only_when_it_is_old() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        fs::write(folder.join(".kinlabel-a7Xq2B-00000000"), "half").unwrap();
        let lock = File::create(folder.join(".kinlabel-a7Xq2B-00000000.lock")).unwrap();
        remove_abandoned(folder);
        assert_eq!(names_in(folder).len(), 2);

        lock.set_modified(SystemTime::now() - 2 * ABANDONED_AFTER).unwrap();
        remove_abandoned(folder);
        assert!(names_in(folder).is_empty());
    }
}
