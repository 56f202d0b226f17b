//! Decodes TIFF, including the kinds that microscopes, satellites and scanners write.

mod channels;
mod file;
mod page;
mod tags;
#[cfg(test)]
mod tests;

use image::RgbImage;
use tiff::{TiffError, TiffUnsupportedError};

use self::channels::ChannelPages;
use self::file::File;
use self::page::Page;
use super::error::DecodeError;
use super::memory::Reservation;
use super::note::Note;
use super::picture::{Picture, upright};
use super::raster::CHANNELS_SHOWN;

/// Classic TIFF and BigTIFF, in either byte order.
const SIGNATURES: [&[u8]; 4] = [b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"];
/// The memory to reserve besides the stored samples: two copies in RGB.
const RGB_BYTES_PER_PIXEL: u64 = 6;

pub fn recognizes(bytes: &[u8]) -> bool {
    SIGNATURES.iter().any(|signature| bytes.starts_with(signature))
}

pub fn decode(bytes: &[u8], memory: &mut Reservation) -> Result<Picture, DecodeError> {
    let mut file = File::open(bytes)?;
    let places = file.pictures()?;
    let mut first = Page::open(&file, places[0])?;
    let (width, height) = first.size();
    memory.reserve(width, height, first.bytes_per_pixel() + RGB_BYTES_PER_PIXEL)?;

    let description = first.description().filter(|_| first.samples_per_pixel() == 1);
    let channel_pages = description.and_then(|text| ChannelPages::described_by(&text, places.len()));
    let mut pixels = first.read()?;
    let ChannelPages { count, step } = channel_pages.unwrap_or(ChannelPages { count: 1, step: 1 });
    if count > 1 {
        let mut composite = RgbImage::new(width, height);
        copy_channel(&pixels, &mut composite, 0);
        pixels = composite;
    }
    for channel in 1..count.min(CHANNELS_SHOWN) {
        let mut page = Page::open(&file, places[channel * step])?;
        if page.size() != first.size() || page.bytes_per_pixel() != first.bytes_per_pixel() {
            return Err(DecodeError::UnsupportedTiff("channels of different sizes".into()));
        }
        copy_channel(&page.read()?, &mut pixels, channel);
    }

    let mut picture = Picture::from(upright(pixels, first.orientation()));
    if places.len() > count {
        picture.notes.push(Note::Stack);
    }
    if count > CHANNELS_SHOWN || first.has_unused_samples() {
        picture.notes.push(Note::MoreChannels);
    }
    Ok(picture)
}

/// Makes the brightness of `page` one channel of `composite`.
fn copy_channel(page: &RgbImage, composite: &mut RgbImage, channel: usize) {
    for (pixel, out) in page.pixels().zip(composite.pixels_mut()) {
        // ImageJ may give the pages a palette of one colour.
        let [red, green, blue] = pixel.0;
        out[channel] = red.max(green).max(blue);
    }
}

impl From<TiffError> for DecodeError {
    fn from(error: TiffError) -> Self {
        match error {
            TiffError::UnsupportedError(TiffUnsupportedError::UnsupportedCompressionMethod(method)) => {
                Self::UnsupportedTiff(format!("compression number {}", method.to_u16()))
            }
            TiffError::UnsupportedError(feature) => Self::UnsupportedTiff(format!("this layout ({feature})")),
            other => Self::damaged(other),
        }
    }
}
