//! Stops a run on request, and shows its progress on a Python stream, which a notebook displays too.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use kinlabel::Observer;
use pyo3::prelude::*;

/// Each line is padded to this width, so that it hides the one before.
const WIDTH: usize = 60;

pub struct Watcher {
    stream: Option<Arc<Py<PyAny>>>,
    is_cancelled: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    open_tasks: Vec<Task>,
    /// Those that are not yet shown.
    notices: Vec<String>,
}

struct Task {
    name: String,
    start: Instant,
    steps: u64,
    done: u64,
}

impl Task {
    fn describe(&self) -> String {
        let Self { name, start, steps, done } = self;
        match *steps.min(done) {
            0 => format!("{name} ..."),
            done => {
                let left = Duration::from_secs(start.elapsed().as_secs() * (steps - done) / done);
                format!("{name}: {done} of {steps}, {left:?} left")
            }
        }
    }
}

impl Watcher {
    pub fn new(stream: Option<Arc<Py<PyAny>>>) -> Self {
        Self { stream, is_cancelled: AtomicBool::new(false), state: Mutex::default() }
    }

    pub fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
    }

    /// Writes the new notices, and the latest task over the line before. Only the caller's thread does this.
    pub fn show(&self, py: Python) -> PyResult<()> {
        let Some(stream) = &self.stream else { return Ok(()) };
        let mut state = self.state();
        let as_line = |notice: String| format!("\r{:WIDTH$}\n", format!("note: {notice}"));
        let notices: String = state.notices.drain(..).map(as_line).collect();
        let task = state.open_tasks.last().map(Task::describe).unwrap_or_default();
        drop(state);
        stream.call_method1(py, "write", (format!("{notices}\r{task:WIDTH$}\r"),))?;
        Ok(())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Observer for Watcher {
    fn started(&self, task: &str, steps: u64) {
        self.state().open_tasks.push(Task { name: task.into(), start: Instant::now(), steps, done: 0 });
    }

    fn advanced(&self, steps: u64) {
        if let Some(task) = self.state().open_tasks.last_mut() {
            task.done += steps;
        }
    }

    fn finished(&self) {
        self.state().open_tasks.pop();
    }

    fn notice(&self, message: &str) {
        self.state().notices.push(message.into());
    }

    fn cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::Relaxed)
    }
}
