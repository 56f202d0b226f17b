//! Bounds the memory of all the images that are being decoded at once, on any threads.

use std::sync::{Condvar, Mutex, PoisonError};

use super::error::DecodeError;
use crate::limits;

/// The bytes for all of them together. An image that needs more is decoded alone.
const BUDGET: u64 = 384 << 20;

static IN_USE: Mutex<u64> = Mutex::new(0);
static FREED: Condvar = Condvar::new();

/// One image's part of the budget, which is given back when this is dropped.
#[derive(Default)]
pub struct Reservation {
    bytes: u64,
}

impl Reservation {
    /// Waits until there is room for an image of this size. A decoder calls this once, before it allocates.
    ///
    /// # Errors
    /// `TooManyPixels` past the limit.
    pub fn reserve(&mut self, width: u32, height: u32, bytes_per_pixel: u64) -> Result<(), DecodeError> {
        let pixels = u64::from(width) * u64::from(height);
        if pixels > limits::PIXELS {
            return Err(DecodeError::TooManyPixels { width, height });
        }
        let bytes = (pixels * bytes_per_pixel).min(BUDGET);
        let mut in_use = IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
        while *in_use + bytes > BUDGET {
            in_use = FREED.wait(in_use).unwrap_or_else(PoisonError::into_inner);
        }
        *in_use += bytes;
        self.bytes += bytes;
        Ok(())
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        *IN_USE.lock().unwrap_or_else(PoisonError::into_inner) -= self.bytes;
        FREED.notify_all();
    }
}
