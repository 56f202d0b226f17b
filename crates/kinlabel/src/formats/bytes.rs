//! A file's content, as bytes or as text.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use rayon::prelude::*;

use crate::error::require;
use crate::{Error, Result};

/// Smaller files are read, since a map costs more to set up than it saves.
const MAPPED_FROM: u64 = 1 << 20;
/// The bytes that decide an encoding, from the first that is not ASCII. The detector reads only 13 MB a second.
const ENCODING_SAMPLE: usize = 1 << 18;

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

/// A text file of at most `limit` bytes as UTF-8, without a copy if it already is.
pub fn read_utf8(path: &Path, limit: u64) -> Result<::bytes::Bytes> {
    let bytes = ::bytes::Bytes::from_owner(read(path)?);
    require!(
        bytes.len() as u64 <= limit,
        "{} has {} bytes, more than the limit of {limit} for such a file; check that it is the right one",
        path.display(),
        bytes.len()
    );
    let telling = &bytes[bytes.chunks(4096).take_while(|chunk| chunk.is_ascii()).map(<[u8]>::len).sum()..];
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&telling[..telling.len().min(ENCODING_SAMPLE)], telling.len() <= ENCODING_SAMPLE);
    let text = match detector.guess(None, Utf8Detection::Allow).decode(&bytes).0 {
        Cow::Borrowed(text) => bytes.slice_ref(text.as_bytes()),
        Cow::Owned(text) => text.into(),
    };
    require!(
        !text.par_chunks(1 << 20).any(|chunk| chunk.contains(&0)),
        "{} is not text that can be read; save it as UTF-8",
        path.display()
    );
    Ok(text)
}

pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    read_utf8(path, limit).map(|text| String::from_utf8(text.into()).expect("just decoded"))
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accents_survive_wherever_the_sample_starts_and_ends() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for plain in [0, 1, 2, 4095, 2 * ENCODING_SAMPLE] {
            let text = "a".repeat(plain) + &"caf\u{e9} \u{e9}t\u{e9}\n".repeat(ENCODING_SAMPLE / 4);
            for bytes in [text.as_bytes().to_vec(), text.chars().map(|latin| latin as u8).collect()] {
                std::fs::write(&file, bytes).unwrap();
                assert!(read_text(file.path(), u64::MAX).unwrap() == text, "{plain}");
            }
        }
    }
}
