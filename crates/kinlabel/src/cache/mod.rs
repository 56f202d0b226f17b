//! Results kept on disk between runs.
//!
//! An entry is an immutable file named by its [`Key`] and written by rename, so any number of processes may share a
//! cache. It is disposable: a missing or damaged entry is computed again, and a failed write is only a notice.

mod fingerprint;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, Run};

/// Entries live in a folder of their own, so that clearing them never touches a user's files. It names their format.
const ENTRIES: &str = "entries-v1";
/// What a file takes on disk, however small.
const DISK_BLOCK: u64 = 4096;

/// Names a result by everything that it depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Key([u8; 32]);

impl Key {
    /// `stage` names the computation and its version; raise the version whenever its output changes.
    pub fn new(stage: &str, inputs: &impl Serialize) -> Self {
        let bytes = postcard::to_stdvec(&(stage, inputs)).expect("keys are made of plain data");
        Self::of_bytes(&bytes)
    }

    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).into())
    }

    /// The same as [`Self::of_bytes`], on every thread.
    pub fn of_many_bytes(bytes: &[u8]) -> Self {
        Self(blake3::Hasher::new().update_rayon(bytes).finalize().into())
    }

    pub fn hex(self) -> String {
        blake3::Hash::from(self.0).to_hex().to_string()
    }
}

/// A folder of results. The default one keeps nothing.
#[derive(Clone, Debug, Default)]
pub struct Cache {
    entries: Option<PathBuf>,
    limit: u64,
    written: Arc<AtomicU64>,
}

/// How much a cache holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CacheUsage {
    /// The number of entries.
    pub entries: usize,
    /// Their size on disk.
    pub bytes: u64,
}

impl Cache {
    /// The size above which the entries used longest ago are deleted, unless another is set.
    pub const DEFAULT_LIMIT: u64 = 20_000_000_000;

    /// Keeps results in `folder`, which is made when needed.
    pub fn new(folder: impl AsRef<Path>) -> Self {
        Self { entries: Some(folder.as_ref().join(ENTRIES)), limit: Self::DEFAULT_LIMIT, written: Arc::default() }
    }

    /// Sets the size cap, in bytes.
    pub fn with_limit(self, limit: u64) -> Self {
        Self { limit, ..self }
    }

    /// Counts the entries.
    pub fn usage(&self) -> CacheUsage {
        let files = self.files();
        CacheUsage { entries: files.len(), bytes: files.iter().map(|(_, bytes, _)| bytes).sum() }
    }

    /// Deletes every entry, and nothing else.
    pub fn clear(&self) -> Result<()> {
        match &self.entries {
            Some(entries) if entries.exists() => fs::remove_dir_all(entries).map_err(Error::writing(entries)),
            _ => Ok(()),
        }
    }

    pub(crate) fn is_kept(&self) -> bool {
        self.entries.is_some()
    }

    fn path(&self, key: Key) -> Option<PathBuf> {
        let (entries, name) = (self.entries.as_ref()?, key.hex());
        Some(entries.join(&name[..2]).join(&name[2..]))
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, key: Key) -> Option<T> {
        decode(key, &fs::read(self.path(key)?).ok()?)
    }

    pub(crate) fn put(&self, key: Key, value: &impl Serialize, run: &Run) {
        let (Some(entries), Some(path)) = (&self.entries, self.path(key)) else { return };
        let payload = postcard::to_stdvec(value).expect("results are plain data");
        let write = || -> io::Result<()> {
            let folder = path.parent().expect("entries lie in a folder");
            fs::create_dir_all(folder)?;
            let mut file = crate::formats::output::temporary_file(folder)?;
            file.write_all(checksum(key, &payload).as_bytes())?;
            file.write_all(&payload)?;
            file.persist(&path)?;
            Ok(())
        };
        match write() {
            Ok(()) => drop(self.written.fetch_add((payload.len() as u64).max(DISK_BLOCK), Ordering::Relaxed)),
            Err(error) => run.notice(format!(
                "cannot write to the cache in {} ({}), so the next run will do this work again",
                entries.display(),
                error.kind()
            )),
        }
    }

    pub(crate) fn get_or<T: Serialize + DeserializeOwned>(
        &self,
        key: Key,
        run: &Run,
        compute: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if let Some(value) = self.get(key) {
            return Ok(value);
        }
        let value = compute()?;
        self.put(key, &value, run);
        Ok(value)
    }

    /// Deletes the entries used longest ago until the rest fit the cap.
    ///
    /// Listing a million entries takes seconds, so this looks only once in about every hundredth of the cap written.
    pub(crate) fn trim(&self) {
        let written = self.written.swap(0, Ordering::Relaxed);
        if written <= fastrand::u64(..=self.limit / 100) {
            return;
        }
        let mut files = self.files();
        files.sort_unstable();
        let mut total: u64 = files.iter().map(|(_, bytes, _)| bytes).sum();
        for (_, bytes, path) in files {
            if total > self.limit && fs::remove_file(path).is_ok() {
                total -= bytes;
            }
        }
    }

    /// Each entry's last use, size and path.
    fn files(&self) -> Vec<(Option<SystemTime>, u64, PathBuf)> {
        let entries = self.entries.iter().flat_map(walkdir::WalkDir::new).flatten();
        let describe = |entry: walkdir::DirEntry| {
            let about = entry.metadata().ok().filter(fs::Metadata::is_file)?;
            let used = about.accessed().ok().max(about.modified().ok());
            Some((used, about.len().next_multiple_of(DISK_BLOCK), entry.into_path()))
        };
        entries.filter_map(describe).collect()
    }
}

/// Covers the key too, so that an entry under another's name is refused.
pub(crate) fn checksum(key: Key, payload: &[u8]) -> blake3::Hash {
    blake3::keyed_hash(&key.0, payload)
}

pub(crate) fn decode<T: DeserializeOwned>(key: Key, entry: &[u8]) -> Option<T> {
    let (stored, payload) = entry.split_first_chunk::<32>()?;
    (checksum(key, payload) == *stored).then(|| postcard::from_bytes(payload).ok())?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_or_misplaced_entry_is_a_miss() {
        let folder = tempfile::tempdir().unwrap();
        let (cache, key, other) = (Cache::new(&folder), Key::new("test", &1), Key::new("test", &2));
        cache.put(key, &vec![1.5f32; 9], &Run::default());
        assert_eq!(cache.get(key), Some(vec![1.5f32; 9]));
        let entry = fs::read(cache.path(key).unwrap()).unwrap();
        assert_eq!(decode::<Vec<f32>>(other, &entry), None);
        for at in 0..entry.len() {
            let mut flipped = entry.clone();
            flipped[at] ^= 1;
            assert_eq!(decode::<Vec<f32>>(key, &flipped), None);
            assert_eq!(decode::<Vec<f32>>(key, &entry[..at]), None);
        }
    }

    #[test]
    fn trimming_drops_the_oldest_entries_and_clearing_spares_other_files() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("mine.txt"), "keep").unwrap();
        let cache = Cache::new(&folder).with_limit(3 * DISK_BLOCK);
        for age in 0..6u64 {
            cache.put(Key::new("test", &age), &age, &Run::default());
            let time = SystemTime::now() - std::time::Duration::from_secs(60 * age);
            let file = fs::File::options().write(true).open(cache.path(Key::new("test", &age)).unwrap()).unwrap();
            file.set_times(fs::FileTimes::new().set_accessed(time).set_modified(time)).unwrap();
        }
        cache.trim();
        assert_eq!((0..6u64).filter_map(|age| cache.get(Key::new("test", &age))).collect::<Vec<u64>>(), [0, 1, 2]);
        cache.clear().unwrap();
        assert_eq!(cache.usage(), CacheUsage::default());
        assert!(folder.path().join("mine.txt").exists());
    }
}
