//! Takes the place of `mod.rs` in a build without the `heic` feature. It recognises HEIC, to say why it is skipped.

use super::error::DecodeError;
use super::memory::Reservation;
use super::picture::Picture;

const HEVC_BRANDS: [[u8; 4]; 5] = [*b"heic", *b"heix", *b"heim", *b"heis", *b"hevc"];

/// Looks for an HEVC brand in the `ftyp` box, which is made of four-byte fields and starts with its own size.
pub fn recognizes(bytes: &[u8]) -> bool {
    let (fields, _) = bytes.as_chunks::<4>();
    let [size, [b'f', b't', b'y', b'p'], ..] = fields else { return false };
    fields.iter().take(u32::from_be_bytes(*size) as usize / 4).any(|field| HEVC_BRANDS.contains(field))
}

pub fn decode(_: &[u8], _: &mut Reservation) -> Result<Picture, DecodeError> {
    Err(DecodeError::HeicDisabled)
}
