//! How a download reports its progress.

/// Watches the download of a checkpoint, one file at a time. Methods are called from any thread. `()` ignores them.
pub trait DownloadProgress: Send + Sync {
    /// A file of this size begins.
    fn started(&self, _total_bytes: u64) {}
    /// This much of the file has arrived in all.
    fn reached(&self, _bytes: u64) {}
    /// The file is complete.
    fn finished(&self) {}
}

impl DownloadProgress for () {}
