//! Finds the pages of a TIFF file, and shows the `tiff` crate any one of them with some of its tags changed.
//!
//! The crate decompresses every kind of page, but interprets few: it refuses palettes, and garbles RGB with a further
//! band if a predictor was used. Told that a page is plain grey bands, it returns the samples as they are stored.

use std::collections::HashSet;
use std::io::{self, Cursor, Read, Seek, SeekFrom};

use tiff::decoder::{Decoder, Limits};
use tiff::tags::{ByteOrder, IfdPointer, Tag, Type};

use crate::decode::error::DecodeError;

/// The bits of `NewSubfileType` that mark a smaller copy of a picture, and a mask.
const REDUCED_OR_MASK: u32 = 0b101;
/// Thumbnails and the levels of a pyramid are not always marked. They have this many times fewer pixels, or more.
const PREVIEW_RATIO: u64 = 3;
/// Bounds the time that a damaged file can take.
const MOST_PAGES: usize = 1 << 17;

pub type PageDecoder<'a> = Decoder<Overlay<'a>>;

pub struct File<'a> {
    bytes: &'a [u8],
    decoder: Decoder<Cursor<&'a [u8]>>,
    /// The bytes in an offset: 4, or 8 in BigTIFF.
    offset_bytes: usize,
}

/// What tells a picture from its previews.
struct Summary {
    place: IfdPointer,
    pixels: u64,
    is_marked: bool,
    next: Option<IfdPointer>,
    children: Vec<IfdPointer>,
}

impl<'a> File<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self, DecodeError> {
        let decoder = Decoder::new(Cursor::new(bytes))?;
        let is_big_tiff = bytes[..4].contains(&b'+');
        Ok(Self { bytes, decoder, offset_bytes: if is_big_tiff { 8 } else { 4 } })
    }

    /// The places of the pages that are not thumbnails or masks, in their order. There is at least one.
    pub fn pictures(&mut self) -> Result<Vec<IfdPointer>, DecodeError> {
        let mut pages = Vec::new();
        let mut seen = HashSet::new();
        let mut waiting = Vec::from_iter(self.decoder.ifd_pointer());
        while let Some(place) = waiting.pop().filter(|_| seen.len() < MOST_PAGES) {
            // A damaged page does not spoil those before it.
            let Some(page) = seen.insert(place).then(|| self.summary(place)).flatten() else { continue };
            waiting.extend(page.next);
            waiting.extend(page.children.iter().rev());
            pages.push(page);
        }
        if pages.iter().any(|page| !page.is_marked) {
            pages.retain(|page| !page.is_marked);
        }
        let most_pixels = pages.iter().map(|page| page.pixels).max().ok_or(DecodeError::NoPixels)?;
        pages.retain(|page| page.pixels >= most_pixels / PREVIEW_RATIO);
        Ok(pages.into_iter().map(|page| page.place).collect())
    }

    fn summary(&mut self, place: IfdPointer) -> Option<Summary> {
        let directory = self.decoder.read_directory(place).ok()?;
        let mut tags = self.decoder.read_directory_tags(&directory);
        let width: u32 = tags.get_tag_unsigned(Tag::ImageWidth).ok()?;
        let height: u32 = tags.get_tag_unsigned(Tag::ImageLength).ok()?;
        let kind: u32 = tags.get_tag_unsigned(Tag::NewSubfileType).unwrap_or_default();
        let is_marked = kind & REDUCED_OR_MASK != 0;
        // TIFF/EP hangs the picture below its thumbnail.
        let children = tags.get_tag(Tag::SubIfd).and_then(|value| value.into_ifd_vec()).ok().filter(|_| is_marked);
        Some(Summary {
            place,
            pixels: u64::from(width) * u64::from(height),
            is_marked,
            next: directory.next(),
            children: children.unwrap_or_default(),
        })
    }

    /// A decoder of the page at `place`, which finds these values in those of the tags that the page has.
    pub fn page(&self, place: IfdPointer, changes: &[(Tag, u32)]) -> Result<PageDecoder<'a>, DecodeError> {
        // The header is two offsets long, and its second half says where the first page is.
        let mut patches = vec![(self.offset_bytes as u64, self.encode(place.0, self.offset_bytes))];
        for &(tag, value) in changes {
            let Some(entry) = self.find_entry(place, tag) else { continue };
            let fields =
                [(tag.to_u16().into(), 2), (Type::LONG.to_u16().into(), 2), (1, self.offset_bytes), (value.into(), 4)];
            patches.push((entry as u64, fields.map(|(number, bytes)| self.encode(number, bytes)).concat()));
        }
        // One strip can be as large as the file.
        let mut limits = Limits::default();
        limits.intermediate_buffer_size = limits.intermediate_buffer_size.max(self.bytes.len());
        Ok(Decoder::new(Overlay { file: Cursor::new(self.bytes), patches })?.with_limits(limits))
    }

    /// Where a page has a tag. A page is a count and that many entries: a tag, a type, a count and a value.
    fn find_entry(&self, place: IfdPointer, tag: Tag) -> Option<usize> {
        let count_bytes = if self.offset_bytes == 8 { 8 } else { 2 };
        let entry_bytes = 4 + 2 * self.offset_bytes;
        let (count, entries) = self.bytes.get(usize::try_from(place.0).ok()?..)?.split_at_checked(count_bytes)?;
        let wanted = self.encode(tag.to_u16().into(), 2);
        let is_inside = |&(index, _): &(usize, _)| self.encode(index as u64, count_bytes) != count;
        let mut entries = entries.chunks_exact(entry_bytes).enumerate().take_while(is_inside);
        let (index, _) = entries.find(|(_, entry)| entry.starts_with(&wanted))?;
        Some(place.0 as usize + count_bytes + index * entry_bytes)
    }

    /// A number in this many bytes, in the file's byte order.
    fn encode(&self, number: u64, bytes: usize) -> Vec<u8> {
        let mut encoded = number.to_le_bytes()[..bytes].to_vec();
        if self.decoder.byte_order() == ByteOrder::BigEndian {
            encoded.reverse();
        }
        encoded
    }
}

/// Reads a file with a few of its bytes replaced, so that it need not be copied.
pub struct Overlay<'a> {
    file: Cursor<&'a [u8]>,
    /// Each is an offset, and the bytes that replace those from there on.
    patches: Vec<(u64, Vec<u8>)>,
}

impl Read for Overlay<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let start = self.file.position();
        let length = self.file.read(buffer)?;
        let was_read = start..self.file.position();
        for (offset, bytes) in &self.patches {
            for (place, &byte) in (*offset..).zip(bytes).filter(|(place, _)| was_read.contains(place)) {
                buffer[(place - start) as usize] = byte;
            }
        }
        Ok(length)
    }
}

impl Seek for Overlay<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }
}
