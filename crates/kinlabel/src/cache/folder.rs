//! The cache's folder: reading, writing and deleting entries.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;
use std::{env, fs};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::entry;
use super::key::Key;
use crate::error::check_range;
use crate::formats::temporary::{self, Temporary};
use crate::{Error, OptionError, Result, Run};

/// Entries live in a folder of their own, so that clearing them never touches a user's files. It names their format.
const ENTRIES: &str = "entries-v1";
/// The subfolder in which entries are written. Leftovers can so be found without listing the entries.
const INCOMING: &str = "incoming";
/// What a file takes on disk, however small.
const DISK_BLOCK: u64 = 4096;
/// The size is checked about this many times while a cache's worth is written.
const CHECKS_PER_LIMIT: u64 = 100;
const BYTES_PER_GB: f64 = 1e9;
/// The largest cap, whose bytes still fit in 64 bits.
const MOST_GB: f64 = 1e9;

/// A folder of results. The default one keeps nothing.
#[derive(Clone, Debug, Default)]
pub struct Cache {
    entries: Option<PathBuf>,
    limit: u64,
    /// Bytes written since the size was last considered.
    written: Arc<AtomicU64>,
    working_set: Arc<Mutex<WorkingSet>>,
}

/// The entries that the present job has read or written.
#[derive(Debug, Default)]
struct WorkingSet {
    /// The start of each key, which tells them apart in a quarter of the memory.
    keys: HashSet<[u8; 8]>,
    bytes: u64,
}

/// How much a cache holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CacheUsage {
    /// The number of entries.
    pub entries: usize,
    /// Their size on disk.
    pub bytes: u64,
}

/// Entries sort by their last use.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct EntryFile {
    last_used: Option<SystemTime>,
    bytes: u64,
    path: PathBuf,
}

impl Cache {
    /// The size above which the entries used longest ago are deleted, unless another is set.
    pub const DEFAULT_LIMIT: u64 = 20_000_000_000;

    /// Keeps results in `folder`, which is made when needed.
    pub fn new(folder: impl AsRef<Path>) -> Self {
        Self { entries: Some(folder.as_ref().join(ENTRIES)), limit: Self::DEFAULT_LIMIT, ..Self::default() }
    }

    /// The cache of the `kinlabel` command. What is not given comes from `KINLABEL_CACHE` and `KINLABEL_CACHE_GB`, or
    /// else is `kinlabel` in the user's cache folder and [`Self::DEFAULT_LIMIT`].
    ///
    /// # Errors
    /// If the size is negative or is not a finite number.
    pub fn usual(folder: Option<PathBuf>, gigabytes: Option<f64>) -> Result<Self> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        let folder = folder
            .or_else(|| variable("KINLABEL_CACHE").map(PathBuf::from))
            .unwrap_or_else(|| dirs::cache_dir().unwrap_or_else(env::temp_dir).join("kinlabel"));
        let gigabytes = match (gigabytes, variable("KINLABEL_CACHE_GB")) {
            (None, Some(text)) => Some(OptionError::parse("KINLABEL_CACHE_GB", &text.to_string_lossy(), "a number")?),
            (given, _) => given,
        };
        if let Some(gigabytes) = gigabytes {
            check_range("the cache's size in GB", gigabytes, 0.0..=MOST_GB)?;
        }
        let limit = gigabytes.map_or(Self::DEFAULT_LIMIT, |gigabytes| (gigabytes * BYTES_PER_GB) as u64);
        Ok(Self::new(folder).with_limit(limit))
    }

    /// Sets the size cap, in bytes.
    pub fn with_limit(self, limit: u64) -> Self {
        Self { limit, ..self }
    }

    /// Where it keeps results, if anywhere.
    pub fn folder(&self) -> Option<&Path> {
        self.entries.as_deref()?.parent()
    }

    /// The size cap, in bytes.
    pub fn limit(&self) -> u64 {
        self.limit
    }

    /// Counts the entries.
    pub fn usage(&self) -> CacheUsage {
        let files = self.files();
        CacheUsage { entries: files.len(), bytes: files.iter().map(|file| file.bytes).sum() }
    }

    /// Deletes every entry, and nothing else.
    ///
    /// # Errors
    /// [`Error::Write`] if one cannot be deleted.
    pub fn clear(&self) -> Result<()> {
        match &self.entries {
            Some(entries) if entries.exists() => fs::remove_dir_all(entries).map_err(Error::writing(entries)),
            _ => Ok(()),
        }
    }

    fn path(&self, key: Key) -> Option<PathBuf> {
        let name = key.hex();
        let (subfolder, file) = name.split_at(2);
        Some(self.entries.as_ref()?.join(subfolder).join(file))
    }

    /// Deletes what killed runs were writing, and starts to count the entries that a job uses.
    pub(crate) fn begin_job(&self) {
        if let Some(entries) = &self.entries {
            temporary::remove_abandoned(&entries.join(INCOMING));
        }
        *self.working_set() = WorkingSet::default();
    }

    fn working_set(&self) -> MutexGuard<'_, WorkingSet> {
        self.working_set.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Counts an entry of this `length` as used by the job. Returns the size on disk of all that it has used.
    fn count_use(&self, key: Key, length: usize) -> u64 {
        let mut used = self.working_set();
        if used.keys.insert(*key.bytes().first_chunk().expect("a key is longer")) {
            used.bytes += size_on_disk(length as u64);
        }
        used.bytes
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, key: Key) -> Option<T> {
        let content = fs::read(self.path(key)?).ok()?;
        self.count_use(key, content.len());
        entry::decode(key, &content)
    }

    pub(crate) fn put(&self, key: Key, value: &impl Serialize, run: &Run) {
        let (Some(entries), Some(path)) = (&self.entries, self.path(key)) else { return };
        if run.check_unchanged().is_err() {
            return;
        }
        let payload = entry::payload(value);
        match write_entry(&entries.join(INCOMING), &path, key, &payload) {
            Ok(length) => {
                self.written.fetch_add(size_on_disk(length as u64), Ordering::Relaxed);
                if self.count_use(key, length) > self.limit {
                    run.notice(format!(
                        "this collection needs more than the cache's cap of {} GB, so the next run will do some of \
                         this work again; raise the cap to keep it all",
                        self.limit as f64 / BYTES_PER_GB
                    ));
                }
            }
            Err(error) => run.notice(format!(
                "cannot write to the cache in {} ({}), so the next run will do this work again",
                entries.display(),
                error.kind()
            )),
        }
    }

    /// The entry for `key`, which is computed and stored if it is not there.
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
    /// Listing a million entries takes seconds, so this looks only by chance, in proportion to what was written.
    pub(crate) fn trim(&self) {
        let written = self.written.swap(0, Ordering::Relaxed);
        if written <= fastrand::u64(..=self.limit / CHECKS_PER_LIMIT) {
            return;
        }
        let mut files = self.files();
        files.sort_unstable();
        let mut total: u64 = files.iter().map(|file| file.bytes).sum();
        for file in files {
            if total > self.limit && fs::remove_file(file.path).is_ok() {
                total -= file.bytes;
            }
        }
    }

    fn files(&self) -> Vec<EntryFile> {
        let describe = |entry: walkdir::DirEntry| {
            let about = entry.metadata().ok().filter(fs::Metadata::is_file)?;
            Some(EntryFile {
                last_used: about.accessed().ok().max(about.modified().ok()),
                bytes: size_on_disk(about.len()),
                path: entry.into_path(),
            })
        };
        let walk = |entries| walkdir::WalkDir::new(entries).into_iter().filter_entry(|at| at.file_name() != INCOMING);
        self.entries.iter().flat_map(walk).flatten().filter_map(describe).collect()
    }
}

fn size_on_disk(length: u64) -> u64 {
    length.next_multiple_of(DISK_BLOCK)
}

/// Writes an entry in the folder `incoming`, and moves it to `path`. Returns its length.
fn write_entry(incoming: &Path, path: &Path, key: Key, payload: &[u8]) -> io::Result<usize> {
    fs::create_dir_all(incoming)?;
    fs::create_dir_all(path.parent().expect("entries lie in a folder"))?;
    let temporary = Temporary::reserve(incoming)?;
    let mut file = fs::File::create_new(temporary.path())?;
    file.write_all(entry::checksum(key, payload).as_bytes())?;
    file.write_all(payload)?;
    drop(file);
    fs::rename(temporary.path(), path)?;
    Ok(blake3::OUT_LEN + payload.len())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cache::entry::decode;

    #[test]
    fn a_damaged_or_misplaced_entry_is_a_miss() {
        let folder = tempfile::tempdir().unwrap();
        let (cache, key, other) = (Cache::new(&folder), Key::of_data(&1), Key::of_data(&2));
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
    fn a_job_that_uses_more_than_the_cap_is_told() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(&folder).with_limit(3 * DISK_BLOCK);
        let notices_of_job = |numbers: &[u64]| {
            let run = Run::default();
            cache.begin_job();
            for &number in numbers {
                cache.get_or(Key::of_data(&number), &run, || Ok(number)).unwrap();
            }
            run.notices()
        };
        assert!(notices_of_job(&[0, 1, 0, 1, 2]).is_empty());
        // Another collection's entries are no reason, but this one's from an earlier run are.
        assert!(notices_of_job(&[7, 8]).is_empty());
        assert!(matches!(&notices_of_job(&[0, 1, 2, 3, 4])[..], [only] if only.contains("cap")));
    }

    #[test]
    fn trimming_drops_the_oldest_entries_and_clearing_spares_other_files() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("mine.txt"), "keep").unwrap();
        let cache = Cache::new(&folder).with_limit(3 * DISK_BLOCK);
        for age in 0..6u64 {
            cache.put(Key::of_data(&age), &age, &Run::default());
            let time = SystemTime::now() - std::time::Duration::from_secs(60 * age);
            let file = fs::File::options().write(true).open(cache.path(Key::of_data(&age)).unwrap()).unwrap();
            file.set_times(fs::FileTimes::new().set_accessed(time).set_modified(time)).unwrap();
        }
        cache.trim();
        assert_eq!((0..6u64).filter_map(|age| cache.get(Key::of_data(&age))).collect::<Vec<u64>>(), [0, 1, 2]);
        cache.clear().unwrap();
        assert_eq!(cache.usage(), CacheUsage::default());
        assert!(folder.path().join("mine.txt").exists());
    }
}
