//! Keeps a small workbook from taking much memory or time.

use std::fmt::Display;
use std::io::{self, Cursor};

use zip::ZipArchive;

use crate::error::invalid;
use crate::{Error, Result, memory};

/// An archive may unpack to this many bytes, however small it is.
const ALWAYS_UNPACKED: u64 = 64 << 20;
/// Beyond that, it may unpack to this many times its size. A sheet of real data packs about tenfold.
const MOST_INFLATION: u64 = 100;
/// The memory that the cells of any workbook may take.
const LEAST_ROOM: usize = 128 << 20;
/// The further memory that they may take for each byte of the unpacked file.
const ROOM_PER_BYTE: usize = 3;

/// Every kind of workbook but `.xls` is a ZIP archive.
pub type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

/// The bytes of memory that a workbook's cells may still take.
pub struct Room(usize);

impl Room {
    /// The room for a file of `length` bytes, which may be an `archive`.
    ///
    /// # Errors
    /// If the file unpacks to more than `limit` bytes, than real data would or than fits in memory, or is damaged.
    pub fn for_file(length: usize, mut archive: Option<&mut Archive>, limit: u64) -> Result<Self> {
        let unpacked = archive.as_deref_mut().map_or(Ok(length as u64), declared_size)?;
        let plausible = ALWAYS_UNPACKED.max(MOST_INFLATION * length as u64);
        let limit = limit.min(plausible);
        if unpacked > limit {
            let advice = "save the table as CSV";
            return Err(Error::LimitExceeded { what: "bytes of unpacked sheets", found: unpacked, limit, advice });
        }
        let room = LEAST_ROOM + ROOM_PER_BYTE * unpacked as usize;
        memory::require_room("the workbook", room)?;
        archive.map(verify).transpose()?;
        Ok(Self(room))
    }

    /// The cells that fit, where calamine keeps even the empty ones: in `.xls` and `.ods`.
    pub fn dense_cells(&self) -> usize {
        self.0 / size_of::<calamine::Data>()
    }

    /// # Errors
    /// If fewer than `bytes` are left.
    pub fn take(&mut self, bytes: usize) -> Result<()> {
        self.0 = self.0.checked_sub(bytes).ok_or_else(too_many_cells)?;
        Ok(())
    }
}

fn declared_size(archive: &mut Archive) -> Result<u64> {
    let mut total: u64 = 0;
    for index in 0..archive.len() {
        total = total.saturating_add(archive.by_index_raw(index).map_err(unreadable)?.size());
    }
    Ok(total)
}

/// Checks that each part has the checksum and the size that it declares. Calamine may stop reading before they show.
fn verify(archive: &mut Archive) -> Result<()> {
    for index in 0..archive.len() {
        let mut part = archive.by_index(index).map_err(unreadable)?;
        io::copy(&mut part, &mut io::sink()).map_err(unreadable)?;
    }
    Ok(())
}

pub fn too_many_cells() -> Error {
    invalid!("the sheets span too many cells for a file of this size; clear any far from the table, or save it as CSV")
}

pub fn unreadable(cause: impl Display) -> Error {
    invalid!("it cannot be read as a spreadsheet ({cause}); save it again without a password, or as CSV")
}
