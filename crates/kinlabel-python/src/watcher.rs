//! Stops a run on request, and shows its progress on a Python stream, which a notebook displays too.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use kinlabel::{Observer, Understood};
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
    /// What was understood and noticed, and is not yet shown.
    lines: Vec<String>,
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

    /// Writes the new lines, and the latest task over the line before. Only the caller's thread does this.
    pub fn show(&self, py: Python) -> PyResult<()> {
        let Some(stream) = &self.stream else { return Ok(()) };
        let mut state = self.state();
        let lines: String = state.lines.drain(..).map(|line| format!("\r{line:WIDTH$}\n")).collect();
        let task = state.open_tasks.last().map(Task::describe).unwrap_or_default();
        drop(state);
        stream.call_method1(py, "write", (format!("{lines}\r{task:WIDTH$}\r"),))?;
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

    fn understood(&self, input: &Understood) {
        self.state().lines.extend(input.to_string().lines().map(String::from));
    }

    fn notice(&self, message: &str) {
        self.state().lines.push(format!("note: {message}"));
    }

    fn cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::Relaxed)
    }
}
