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
    /// `TooManyPixels` past the limit, and `OutOfMemory` if the system would refuse that much.
    pub fn reserve(&mut self, width: u32, height: u32, bytes_per_pixel: u64) -> Result<(), DecodeError> {
        check_size(width, height)?;
        let needed = (u64::from(width) * u64::from(height)).saturating_mul(bytes_per_pixel);
        let bytes = needed.min(BUDGET);
        let mut in_use = IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
        while *in_use + bytes > BUDGET {
            in_use = FREED.wait(in_use).unwrap_or_else(PoisonError::into_inner);
        }
        *in_use += bytes;
        self.bytes += bytes;
        drop(in_use);
        check_available(needed)
    }
}

/// Checks the size that a file claims.
///
/// # Errors
/// `TooManyPixels` past the limit.
pub fn check_size(width: u32, height: u32) -> Result<(), DecodeError> {
    if u64::from(width) * u64::from(height) > limits::PIXELS {
        return Err(DecodeError::TooManyPixels { width, height });
    }
    Ok(())
}

/// A refused allocation inside a decoder would end the process, so the same amount is asked for here first. That is
/// quick, because none of it is touched.
fn check_available(bytes: u64) -> Result<(), DecodeError> {
    let mut trial = Vec::<u8>::new();
    let outcome = trial.try_reserve_exact(bytes.try_into().unwrap_or(usize::MAX));
    std::hint::black_box(trial);
    outcome.map_err(|_| DecodeError::OutOfMemory { bytes })
}

impl Drop for Reservation {
    fn drop(&mut self) {
        *IN_USE.lock().unwrap_or_else(PoisonError::into_inner) -= self.bytes;
        FREED.notify_all();
    }
}
