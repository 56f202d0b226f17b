//! The largest images that are decoded. A larger one is refused before any work is done.

/// Pixels in one image.
pub const PIXELS: u64 = 250_000_000;
/// Bytes in one image file.
pub const IMAGE_BYTES: u64 = 2 << 30;
