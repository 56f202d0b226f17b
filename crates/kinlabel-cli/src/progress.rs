//! Progress bars and notices, on standard error.

use std::io::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use kinlabel::Observer;

/// Draws no bars unless standard error is a terminal.
#[derive(Default)]
pub struct Progress {
    all: MultiProgress,
    open: Mutex<Vec<ProgressBar>>,
}

impl Progress {
    fn open(&self) -> MutexGuard<'_, Vec<ProgressBar>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Observer for Progress {
    fn started(&self, task: &str, steps: u64) {
        let template = match (task, steps) {
            (_, 0) => "{msg:>10} ...",
            ("embed" | "evaluate", _) => "{msg:>10} [{bar:32}] {pos} of {len}, {eta} left",
            _ => "{msg:>10} [{bar:32}] {percent}%, {eta} left",
        };
        let style = ProgressStyle::with_template(template).expect("a valid template").progress_chars("=> ");
        let bar = self.all.add(ProgressBar::new(steps).with_style(style).with_message(task.to_string()));
        bar.tick();
        self.open().push(bar);
    }

    fn advanced(&self, steps: u64) {
        self.open().last().inspect(|bar| bar.inc(steps));
    }

    fn finished(&self) {
        self.open().pop().inspect(|bar| bar.finish_and_clear());
    }

    fn notice(&self, message: &str) {
        let _ = self.all.suspend(|| writeln!(std::io::stderr(), "note: {message}"));
    }
}
