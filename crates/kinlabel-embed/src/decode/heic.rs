//! Decodes HEIC. A build without the `heic` feature still recognises it, in order to say why it is skipped.

use super::error::DecodeError;
use super::memory::Reservation;
use super::picture::Picture;

/// Whether the file starts with an `ftyp` box, as HEIC does, but also AVIF and MP4.
fn starts_with_file_type(bytes: &[u8]) -> bool {
    bytes.get(4..8) == Some(b"ftyp")
}

#[cfg(feature = "heic")]
pub fn recognizes(bytes: &[u8]) -> bool {
    starts_with_file_type(bytes) && heic_rs::probe(bytes).is_ok()
}

#[cfg(feature = "heic")]
pub fn decode(bytes: &[u8], memory: &mut Reservation) -> Result<Picture, DecodeError> {
    /// The memory to reserve: the decoder's own planes, and the result.
    const BYTES_PER_PIXEL: u64 = 12;

    let header = heic_rs::probe(bytes).map_err(DecodeError::damaged)?;
    memory.reserve(header.width, header.height, BYTES_PER_PIXEL)?;
    let options = heic_rs::DecodeOptions::default()
        .with_layout(heic_rs::PixelLayout::Rgb8)
        .with_max_pixels(Some(crate::limits::PIXELS));
    let decoded = heic_rs::decode(bytes, &options).map_err(DecodeError::damaged)?;
    super::picture::rgb_image(decoded.width, decoded.height, decoded.data).map(Picture::from)
}

/// Looks for an HEVC brand in the `ftyp` box, which is made of four-byte fields and starts with its own size.
#[cfg(not(feature = "heic"))]
pub fn recognizes(bytes: &[u8]) -> bool {
    const BRANDS: [[u8; 4]; 5] = [*b"heic", *b"heix", *b"heim", *b"heis", *b"hevc"];

    if !starts_with_file_type(bytes) {
        return false;
    }
    let (fields, _) = bytes.as_chunks::<4>();
    let box_bytes = u32::from_be_bytes(fields[0]) as usize;
    fields.iter().take(box_bytes / 4).any(|field| BRANDS.contains(field))
}

#[cfg(not(feature = "heic"))]
pub fn decode(_: &[u8], _: &mut Reservation) -> Result<Picture, DecodeError> {
    Err(DecodeError::HeicDisabled)
}
