//! Recognises an unchanged file without reading it again.

use std::fs::{self, Metadata};
use std::io;
use std::path::Path;
use std::time::Duration;

use super::folder::Cache;
use super::key::Key;
use crate::Run;

/// File systems round times by up to this much, so a younger file could change again without showing it.
const CLOCK_GRAIN: Duration = Duration::from_secs(2);

impl Cache {
    /// The hash of a file's bytes.
    pub(crate) fn content_key(&self, path: &Path, run: &Run) -> io::Result<Key> {
        let before = fs::metadata(path)?;
        let known_by = fingerprint(path, &before)?;
        if let Some(key) = self.get(known_by) {
            return Ok(key);
        }
        let is_fresh = before.modified()?.elapsed().is_ok_and(|age| age < CLOCK_GRAIN);
        let key = Key::of_file(path)?;
        if !is_fresh && fingerprint(path, &fs::metadata(path)?)? == known_by {
            self.put(known_by, &key, run);
        }
        Ok(key)
    }
}

fn fingerprint(path: &Path, about: &Metadata) -> io::Result<Key> {
    // The change time moves even when a program restores the modification time.
    #[cfg(unix)]
    let identity = {
        use std::os::unix::fs::MetadataExt;
        (about.ino(), about.ctime(), about.ctime_nsec())
    };
    #[cfg(not(unix))]
    let identity = format!("{:?}", about.created());
    let place = std::path::absolute(path)?.into_os_string().into_encoded_bytes();
    Ok(Key::of_data(&(place, about.len(), format!("{:?}", about.modified()?), identity)))
}
