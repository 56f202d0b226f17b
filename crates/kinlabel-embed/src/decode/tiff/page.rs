//! Reads the samples of one page.

use image::RgbImage;
use image::metadata::Orientation;
use ndarray::{ArrayView2, ShapeBuilder};
use tiff::decoder::{ChunkType, DecodingResult, Limits};
use tiff::tags::{IfdPointer, PhotometricInterpretation, PlanarConfiguration, Tag};

use super::file::{File, PageDecoder};
use super::tags::{Tags, is_packed, number};
use crate::decode::error::DecodeError;
use crate::decode::levels::Sample;
use crate::decode::memory::check_size;

pub struct Page<'a> {
    /// It takes the page for grey bands.
    decoder: PageDecoder<'a>,
    tags: Tags,
    /// Whether each sample of the pixels has a plane of its own.
    is_planar: bool,
    /// The rows that the decoder gives, of which the last may be padding.
    stored_rows: u32,
}

impl<'a> Page<'a> {
    pub fn open(file: &File<'a>, place: IfdPointer) -> Result<Self, DecodeError> {
        let mut as_written = file.page(place, &[])?;
        let tags = Tags::read(&mut as_written)?;
        let mut stored_rows = tags.raster.height;
        check_size(tags.raster.width, stored_rows)?;

        let is_planar = number(&mut as_written, Tag::PlanarConfiguration) == Some(PlanarConfiguration::Planar.to_u16());
        let (tile_width, tile_height) = as_written.chunk_dimensions();
        if as_written.get_chunk_type() == ChunkType::Tile {
            check_size(tile_width, tile_height)?;
            // The decoder writes the padding of the last tiles over the next plane, unless it has room of its own.
            if is_planar {
                stored_rows = stored_rows.next_multiple_of(tile_height);
            }
        }
        let grey = PhotometricInterpretation::BlackIsZero.to_u16().into();
        let mut changes = vec![(Tag::PhotometricInterpretation, grey), (Tag::ImageLength, stored_rows)];
        if is_packed(tags.bits) {
            // The decoder knows no 12-bit samples, but gives the same bytes for twelve times as many bits.
            let in_bits = |samples: u32| samples * u32::from(tags.bits);
            changes.push((Tag::BitsPerSample, 1));
            changes.push((Tag::ImageWidth, in_bits(tags.raster.width)));
            changes.push((Tag::TileWidth, in_bits(tile_width)));
        }
        Ok(Self { decoder: file.page(place, &changes)?, tags, is_planar, stored_rows })
    }

    pub fn size(&self) -> (u32, u32) {
        (self.tags.raster.width, self.tags.raster.height)
    }

    pub fn samples_per_pixel(&self) -> usize {
        self.tags.samples_per_pixel
    }

    pub fn has_unused_samples(&self) -> bool {
        self.tags.has_unused_samples
    }

    /// The memory for a pixel's samples, with its part of the padding.
    pub fn bytes_per_pixel(&self) -> u64 {
        let unpacked_bytes = if is_packed(self.tags.bits) { size_of::<u16>() } else { 0 };
        let bytes = self.tags.samples_per_pixel * (usize::from(self.tags.bits.div_ceil(8)) + unpacked_bytes);
        (bytes as u64 * u64::from(self.stored_rows)).div_ceil(self.tags.raster.height.into())
    }

    pub fn orientation(&mut self) -> Option<Orientation> {
        Orientation::from_exif(number(&mut self.decoder, Tag::Orientation)?.try_into().ok()?)
    }

    pub fn description(&mut self) -> Option<String> {
        self.decoder.get_tag_ascii_string(Tag::ImageDescription).ok()
    }

    /// The caller must have reserved the memory.
    pub fn read(&mut self) -> Result<RgbImage, DecodeError> {
        let mut samples = DecodingResult::U8(Vec::new());
        samples.resize_to(&self.decoder.image_buffer_layout()?, &Limits::unlimited())?;
        self.decoder.read_image_bytes(samples.as_buffer(0).as_bytes_mut())?;
        match samples {
            DecodingResult::U8(packed) if is_packed(self.tags.bits) => self.to_rgb(&self.unpack(&packed)),
            DecodingResult::U8(samples) => self.to_rgb(&samples),
            DecodingResult::I8(samples) => self.to_rgb(&samples),
            DecodingResult::U16(samples) => self.to_rgb(&samples),
            DecodingResult::I16(samples) => self.to_rgb(&samples),
            DecodingResult::F16(samples) => self.to_rgb(&samples),
            DecodingResult::U32(samples) => self.to_rgb(&samples),
            DecodingResult::I32(samples) => self.to_rgb(&samples),
            DecodingResult::F32(samples) => self.to_rgb(&samples),
            DecodingResult::U64(samples) => self.to_rgb(&Vec::from_iter(samples.into_iter().map(|wide| wide as f64))),
            DecodingResult::I64(samples) => self.to_rgb(&Vec::from_iter(samples.into_iter().map(|wide| wide as f64))),
            DecodingResult::F64(samples) => self.to_rgb(&samples),
        }
    }

    /// A number for each packed sample. The highest bits come first, and each row starts a new byte.
    fn unpack(&self, packed: &[u8]) -> Vec<u16> {
        let bits = usize::from(self.tags.bits);
        let interleaved = if self.is_planar { 1 } else { self.tags.samples_per_pixel };
        let per_row = self.tags.raster.width as usize * interleaved;
        let rows = packed.chunks_exact((per_row * bits).div_ceil(8));
        let mut samples = Vec::with_capacity(rows.len() * per_row);
        for row in rows {
            let bit = |place: usize| u16::from((row[place / 8] >> (7 - place % 8)) & 1);
            let sample = |index: usize| (index * bits..).take(bits).fold(0, |value, place| value << 1 | bit(place));
            samples.extend((0..per_row).map(sample));
        }
        samples
    }

    fn to_rgb<T: Sample>(&self, samples: &[T]) -> Result<RgbImage, DecodeError> {
        let Tags { raster, samples_per_pixel, .. } = &self.tags;
        let pixels = raster.width as usize * raster.height as usize;
        let plane = raster.width as usize * self.stored_rows as usize;
        let strides = if self.is_planar { (1, plane) } else { (*samples_per_pixel, 1) };
        let by_pixel = ArrayView2::from_shape((pixels, *samples_per_pixel).strides(strides), samples);
        Ok(raster.to_rgb(by_pixel.map_err(DecodeError::damaged)?))
    }
}
