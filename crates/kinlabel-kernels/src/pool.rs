//! Working memory that threads borrow and hand back.

use std::sync::{Mutex, PoisonError};

/// Holds at most one `T` for each thread, however finely the work is split.
#[derive(Default)]
pub struct Pool<T>(Mutex<Vec<T>>);

impl<T: Default> Pool<T> {
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let idle = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut borrowed = idle().pop().unwrap_or_default();
        let result = work(&mut borrowed);
        idle().push(borrowed);
        result
    }
}
