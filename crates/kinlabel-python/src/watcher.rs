//! Stops a run on request, and shows its progress on a Python stream, which a notebook displays too.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use kinlabel::Observer;
use pyo3::prelude::*;

const WIDTH: usize = 60;

#[derive(Default)]
pub struct Watcher {
    pub stream: Option<Arc<Py<PyAny>>>,
    pub stop: AtomicBool,
    pub state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    /// The open tasks, each with its start, its steps and those that are done.
    tasks: Vec<(String, Instant, u64, u64)>,
    notices: Vec<String>,
}

impl Watcher {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Writes the new notices, and the latest task over the line before. Only the caller's thread does this.
    pub fn show(&self, py: Python) -> PyResult<()> {
        let Some(stream) = &self.stream else { return Ok(()) };
        let mut state = self.state();
        let notices: String =
            state.notices.drain(..).map(|notice| format!("\r{:WIDTH$}\n", format!("note: {notice}"))).collect();
        let line = state.tasks.last().map_or(String::new(), |(name, start, steps, done)| match (*steps).min(*done) {
            0 => format!("{name} ..."),
            done => format!(
                "{name}: {done} of {steps}, {:?} left",
                Duration::from_secs(start.elapsed().as_secs() * (steps - done) / done)
            ),
        });
        drop(state);
        stream.call_method1(py, "write", (format!("{notices}\r{line:WIDTH$}\r"),)).map(drop)
    }
}

impl Observer for Watcher {
    fn started(&self, task: &str, steps: u64) {
        self.state().tasks.push((task.into(), Instant::now(), steps, 0));
    }

    fn advanced(&self, steps: u64) {
        self.state().tasks.last_mut().into_iter().for_each(|task| task.3 += steps);
    }

    fn finished(&self) {
        self.state().tasks.pop();
    }

    fn notice(&self, message: &str) {
        self.state().notices.push(message.into());
    }

    fn cancelled(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }
}
