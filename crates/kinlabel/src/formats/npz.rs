//! NumPy's archive of named arrays: a zip file of `.npy` files.

use std::fmt::Display;
use std::io::{self, Cursor, Read, Seek, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::npy::{self, Header};
use crate::error::invalid;
use crate::{Error, Result, memory};

/// An open archive. An array is unpacked only when it is asked for, since a small file can hold huge ones.
pub struct Archive<'a> {
    zip: ZipArchive<Cursor<&'a [u8]>>,
    /// In the archive's order.
    pub members: Vec<Member>,
}

/// One array of an archive.
pub struct Member {
    /// Without `.npy`.
    pub name: String,
    pub header: Header,
    index: usize,
}

fn damaged(cause: impl Display) -> Error {
    invalid!("not a whole .npz archive ({cause}); copy it again, or save it with numpy.savez")
}

impl<'a> Archive<'a> {
    /// Reads the header of each array.
    ///
    /// # Errors
    /// If the archive or a header is damaged.
    pub fn open(bytes: &'a [u8]) -> Result<Self> {
        let mut zip = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
        let mut members = Vec::new();
        for index in 0..zip.len() {
            let entry = zip.by_index(index).map_err(damaged)?;
            let Some(name) = String::from_utf8_lossy(entry.name_raw()).strip_suffix(".npy").map(String::from) else {
                continue;
            };
            let mut start = Vec::new();
            entry.take(npy::LONGEST_HEADER as u64).read_to_end(&mut start).map_err(damaged)?;
            members.push(Member { name, header: Header::parse(&mut &start[..])?, index });
        }
        Ok(Self { zip, members })
    }

    pub fn member(&self, name: &str) -> Option<&Member> {
        self.members.iter().find(|member| member.name == name)
    }

    /// The content of a member's `.npy` file.
    ///
    /// # Errors
    /// If its checksum is wrong, or it does not fit in memory.
    pub fn unpack(&self, member: &Member) -> Result<Vec<u8>> {
        let mut zip = self.zip.clone();
        let entry = zip.by_index(member.index).map_err(damaged)?;
        let size = entry.size();
        memory::require_room("unpacking the archive", size as usize)?;
        let mut bytes = Vec::new();
        let no_room = |_| Error::Unavailable(format!("there is no memory for the {size} bytes of {:?}", member.name));
        bytes.try_reserve_exact(size as usize).map_err(no_room)?;
        // The checksum is compared only by a read that meets the end.
        entry.take(size + 1).read_to_end(&mut bytes).map_err(damaged)?;
        if bytes.len() as u64 != size {
            return Err(damaged(format!("{:?} is not of the size that it claims", member.name)));
        }
        Ok(bytes)
    }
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
