//! NumPy's archive of named arrays: a zip file of `.npy` files.

use std::fmt::Display;
use std::io::{self, Cursor, Read, Seek, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::error::invalid;
use crate::{Error, Result, memory};

/// One array of an archive.
pub struct Member {
    /// Without `.npy`.
    pub name: String,
    /// The content of its `.npy` file.
    pub bytes: Vec<u8>,
}

fn damaged(cause: impl Display) -> Error {
    invalid!("not a whole .npz archive ({cause}); save it with numpy.savez")
}

/// Unpacks every member, in the archive's order.
///
/// # Errors
/// If the archive is damaged, or a member does not fit in memory.
pub fn read(bytes: &[u8]) -> Result<Vec<Member>> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    let mut members = Vec::new();
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index).map_err(damaged)?;
        let name = String::from_utf8_lossy(entry.name_raw()).trim_end_matches(".npy").to_string();
        let size = entry.size();
        memory::require_room("unpacking the archive", size as usize)?;
        let mut bytes = Vec::with_capacity(size as usize);
        entry.by_ref().take(size).read_to_end(&mut bytes).map_err(damaged)?;
        members.push(Member { name, bytes });
    }
    Ok(members)
}

/// Writes an archive without compression.
pub struct Writer<W: Write + Seek>(ZipWriter<W>);

impl<W: Write + Seek> Writer<W> {
    pub fn new(out: W) -> Self {
        Self(ZipWriter::new(out))
    }

    /// Starts the member `name`, and returns where its `.npy` file is to be written.
    ///
    /// # Errors
    /// If the output fails.
    pub fn start(&mut self, name: &str) -> io::Result<&mut impl Write> {
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
        self.0.start_file(format!("{name}.npy"), options)?;
        Ok(&mut self.0)
    }

    /// Writes the archive's directory.
    ///
    /// # Errors
    /// If the output fails.
    pub fn finish(self) -> io::Result<()> {
        self.0.finish()?;
        Ok(())
    }
}
