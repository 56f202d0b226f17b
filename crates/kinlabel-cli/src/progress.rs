//! Progress bars and notices, on standard error.

use std::io::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use kinlabel::{Observer, Understood};

/// Draws no bars unless standard error is a terminal.
#[derive(Default)]
pub struct Progress {
    all: MultiProgress,
    open: Mutex<Vec<ProgressBar>>,
    timings: bool,
}

impl Progress {
    pub fn new(timings: bool) -> Self {
        Self { timings, ..Self::default() }
    }

    fn say(&self, line: String) {
        let _ = self.all.suspend(|| writeln!(std::io::stderr(), "{line}"));
    }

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
        if let Some(bar) = self.open().last() {
            bar.inc(steps);
        }
    }

    fn finished(&self) {
        let Some(bar) = self.open().pop() else { return };
        bar.finish_and_clear();
        if self.timings {
            self.say(format!("time: {} {:.4} s", bar.message(), bar.elapsed().as_secs_f64()));
        }
    }

    fn understood(&self, input: &Understood) {
        self.say(input.to_string());
    }

    fn notice(&self, message: &str) {
        self.say(format!("note: {message}"));
    }
}
