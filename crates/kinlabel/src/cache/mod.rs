//! Results kept on disk between runs.
//!
//! An entry is an immutable file named by its [`Key`] and written by rename, so any number of processes may share a
//! cache. It is disposable: a missing or damaged entry is computed again, and a failed write is only a notice.

pub(crate) mod entry;
mod fingerprint;
mod folder;
mod key;

pub use self::folder::{Cache, CacheUsage};
pub(crate) use self::key::{Key, Stage};
