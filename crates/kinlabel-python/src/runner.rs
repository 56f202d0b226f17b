//! Runs the library's jobs without the GIL, so that Ctrl-C stops them.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use kinlabel::settings::parse_choice;
use kinlabel::{Cache, Config, Overrides, Run};
use pyo3::prelude::*;

use crate::errors::raise;
use crate::watcher::Watcher;

/// How often the calling thread looks for signals and shows progress.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct JobFields {
    options: Vec<(String, String)>,
    preset: Option<String>,
    config: Option<PathBuf>,
    uses_cache: bool,
    cache_dir: Option<PathBuf>,
    threads: Option<NonZeroUsize>,
    stream: Option<Py<PyAny>>,
}

pub struct Runner {
    job: kinlabel::Job,
    /// Where progress is written, if anywhere.
    stream: Option<Arc<Py<PyAny>>>,
}

impl Runner {
    pub fn new(fields: JobFields) -> PyResult<Self> {
        let preset = fields.preset.map(|name| parse_choice("preset", &name)).transpose().map_err(raise)?;
        let overrides = Overrides::parse(fields.options).map_err(raise)?;
        let config = Config::new(preset, fields.config.as_deref(), overrides).map_err(raise)?;
        let cache =
            if fields.uses_cache { Cache::usual(fields.cache_dir, None).map_err(raise)? } else { Cache::default() };
        // Threads of its own, unlike the global ones, also work in a process that was forked.
        let threads = fields.threads.map_or_else(thread::available_parallelism, Ok)?;
        let run = Run::default().with_threads(threads).map_err(raise)?;
        Ok(Self { job: kinlabel::Job { config, cache, run }, stream: fields.stream.map(Arc::new) })
    }

    /// Does `work` on another thread, since only this one may look for signals.
    pub fn perform<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&kinlabel::Job) -> kinlabel::Result<T> + Send,
    ) -> PyResult<T> {
        let watcher = Arc::new(Watcher::new(self.stream.clone()));
        let job = &kinlabel::Job { run: self.job.run.clone().with_observer(watcher.clone()), ..self.job.clone() };
        let result = py.detach(|| {
            thread::scope(|scope| {
                // Nothing is sent: the channel closes when the worker ends, even by a panic.
                let (sender, worker_ended) = mpsc::channel::<()>();
                let worker = scope.spawn(move || {
                    let _held_while_working = sender;
                    job.run.install(|| work(job))
                });
                while worker_ended.recv_timeout(POLL_INTERVAL) == Err(mpsc::RecvTimeoutError::Timeout) {
                    let polled = Python::attach(|py| py.check_signals().and_then(|()| watcher.show(py)));
                    polled.inspect_err(|_| watcher.cancel())?;
                }
                worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map_err(raise)
            })
        });
        watcher.show(py)?;
        result
    }
}
