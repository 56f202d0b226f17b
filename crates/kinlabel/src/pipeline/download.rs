//! Reports a backbone's download as progress of the run.

use std::sync::{Mutex, MutexGuard, PoisonError};

use kinlabel_embed::DownloadProgress;

use crate::Run;
use crate::run::Task;

/// A download advances in steps of a megabyte.
const DOWNLOAD_STEP_BYTES: u64 = 1 << 20;

/// Shows the download of each large file as a task of the run.
pub(super) struct DownloadTask {
    run: Run,
    current: Mutex<Option<Download>>,
}

struct Download {
    task: Task,
    steps_shown: u64,
}

impl DownloadTask {
    pub fn new(run: &Run) -> Self {
        Self { run: run.clone(), current: Mutex::default() }
    }

    fn current(&self) -> MutexGuard<'_, Option<Download>> {
        self.current.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl DownloadProgress for DownloadTask {
    fn started(&self, total_bytes: u64) {
        // Tasks nest, so an earlier one must end before the next begins.
        self.finished();
        let steps = total_bytes / DOWNLOAD_STEP_BYTES;
        if steps > 0 {
            *self.current() = Some(Download { task: self.run.task("download", steps as usize), steps_shown: 0 });
        }
    }

    fn reached(&self, bytes: u64) {
        let steps = bytes / DOWNLOAD_STEP_BYTES;
        if let Some(download) = self.current().as_mut()
            && steps > download.steps_shown
        {
            // The client cannot be stopped from here; a cancelled run ends at its next step.
            let _ = download.task.advance((steps - download.steps_shown) as usize);
            download.steps_shown = steps;
        }
    }

    fn finished(&self) {
        *self.current() = None;
    }
}
