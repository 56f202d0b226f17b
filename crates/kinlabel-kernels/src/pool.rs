//! Working memory that threads borrow and hand back.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Holds at most one `T` for each thread, however finely the work is split.
#[derive(Default)]
pub struct Pool<T>(Mutex<Vec<T>>);

impl<T: Default> Pool<T> {
    /// Lends `work` an idle `T` as its last user left it, or a new one if none is idle.
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let mut borrowed = self.idle().pop().unwrap_or_default();
        let result = work(&mut borrowed);
        self.idle().push(borrowed);
        result
    }

    fn idle(&self) -> MutexGuard<'_, Vec<T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
