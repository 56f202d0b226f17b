//! A file's content, as bytes or as text.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

use crate::error::require;
use crate::{Error, Result};

/// Smaller files are read, since a map costs more to set up than it saves.
const MAPPED_FROM: u64 = 1 << 20;

pub enum Bytes {
    Read(Vec<u8>),
    Mapped(memmap2::Mmap),
}

impl std::ops::Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Read(bytes) => bytes,
            Self::Mapped(map) => map,
        }
    }
}

#[allow(unsafe_code)]
pub fn read(path: &Path) -> Result<Bytes> {
    let open = || {
        let mut file = File::open(path)?;
        if file.metadata()?.len() >= MAPPED_FROM {
            // SAFETY: the map is read-only, and kinlabel replaces files by rename, never in place. Another program
            // that rewrites the file during a run can break it; the docs say so.
            return unsafe { memmap2::Mmap::map(&file) }.map(Bytes::Mapped);
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map(|_| Bytes::Read(bytes))
    };
    open().map_err(Error::reading(path))
}

/// Reads a text file of at most `limit` bytes.
pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    let bytes = read(path)?;
    require!(
        bytes.len() as u64 <= limit,
        "{} has {} bytes, more than the limit of {limit} for such a file; check that it is the right one",
        path.display(),
        bytes.len()
    );
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes, true);
    let text = detector.guess(None, Utf8Detection::Allow).decode(&bytes).0;
    require!(!text.contains('\0'), "{} is not text that can be read; save it as UTF-8", path.display());
    Ok(text.into_owned())
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        self
    }
}
