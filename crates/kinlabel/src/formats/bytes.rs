//! A file's content, as bytes or as text.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Deref;
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;
use memchr::memchr;

use crate::error::require;
use crate::{Error, Result};

/// Smaller files are read, since a map costs more to set up than it saves.
const MAPPED_FROM: u64 = 1 << 20;
/// The bytes that decide an encoding, from the first that is not ASCII. The detector reads only 13 MB a second.
const ENCODING_SAMPLE: usize = 1 << 18;
/// The bytes before those that the detector is shown too, since it judges a letter by its word.
const ENCODING_CONTEXT: usize = 64;

/// The content of a file.
pub enum Bytes {
    Read(Vec<u8>),
    Mapped(memmap2::Mmap),
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Read(bytes) => bytes,
            Self::Mapped(map) => map,
        }
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

/// Reads a small file, or maps a large one into memory.
///
/// # Errors
/// [`Error::Read`] if the system refuses.
pub fn read(path: &Path) -> Result<Bytes> {
    read_or_map(path).map_err(Error::reading(path))
}

#[allow(unsafe_code)]
fn read_or_map(path: &Path) -> io::Result<Bytes> {
    let mut file = File::open(path)?;
    if file.metadata()?.len() >= MAPPED_FROM {
        // SAFETY: the map is read-only, and kinlabel replaces files by rename, never in place. Another program that
        // rewrites the file during a run can break it. `Run::watch` notices that, and the docs say so.
        let map = unsafe { memmap2::Mmap::map(&file) }?;
        return Ok(Bytes::Mapped(map));
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(Bytes::Read(bytes))
}

/// A text file in any encoding as UTF-8, without a copy if it already is.
///
/// # Errors
/// If the file cannot be read, has more than `limit` bytes, or is not text.
pub fn read_utf8(path: &Path, limit: u64) -> Result<::bytes::Bytes> {
    let found = std::fs::metadata(path).map_err(Error::reading(path))?.len();
    if found > limit {
        let advice = "check that it is the right file";
        return Err(Error::LimitExceeded { what: "bytes", found, limit, advice }.in_file(path));
    }
    let bytes = ::bytes::Bytes::from_owner(read(path)?);
    let (text, _, malformed) = likely_encoding(&bytes).decode(&bytes);
    let is_text = !malformed && memchr(0, text.as_bytes()).is_none();
    require!(is_text, "{} is not text in one encoding that can be read; save it as UTF-8", path.display());
    Ok(match text {
        Cow::Borrowed(text) => bytes.slice_ref(text.as_bytes()),
        Cow::Owned(text) => text.into(),
    })
}

/// A text file in any encoding as a string.
///
/// # Errors
/// As [`read_utf8`].
pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    let text = read_utf8(path, limit)?;
    Ok(String::from_utf8(text.into()).expect("just decoded"))
}

/// The detector's guess. In decoding, a byte-order mark overrules it.
fn likely_encoding(bytes: &[u8]) -> &'static Encoding {
    let start = Encoding::ascii_valid_up_to(bytes).saturating_sub(ENCODING_CONTEXT);
    let end = bytes.len().min(start + ENCODING_SAMPLE);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[start..end], end == bytes.len());
    detector.guess(None, Utf8Detection::Allow)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_that_changes_its_encoding_is_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, ["\u{feff}a,\u{e9}rable\n".as_bytes(), b"b,\xe9rable\n"].concat()).unwrap();
        assert!(read_text(file.path(), u64::MAX).unwrap_err().to_string().contains("one encoding"));
    }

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
