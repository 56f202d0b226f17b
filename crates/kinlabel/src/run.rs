//! What a slow call shares with its caller: threads, progress, notices and cancellation.

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::{Arc, Mutex, Once};
use std::time::Instant;

use kinlabel_kernels::address_space;

use crate::error::check_range;
use crate::stamp::Stamp;
use crate::understood::Understood;
use crate::{Error, Result};

const MOST_THREADS: usize = 1024;

/// Watches a run. Methods are called from any thread and should return quickly.
pub trait Observer: Send + Sync {
    /// A task of `steps` steps begins. Tasks nest: the other calls refer to the latest unfinished one.
    fn started(&self, _task: &str, _steps: u64) {}
    /// Some more steps are done.
    fn advanced(&self, _steps: u64) {}
    /// The task is over, whether or not it succeeded.
    fn finished(&self) {}
    /// An input has been read in this way.
    fn understood(&self, _input: &Understood) {}
    /// Something that the user should know, such as a setting that had to shrink.
    fn notice(&self, _message: &str) {}
    /// Return `true` to end the run with [`Error::Cancelled`].
    fn cancelled(&self) -> bool {
        false
    }
}

struct Unobserved;
impl Observer for Unobserved {}

/// The context of a job. The default one uses every core and reports to nobody.
#[derive(Clone)]
pub struct Run {
    pool: Option<Arc<rayon::ThreadPool>>,
    observer: Arc<dyn Observer>,
    log: Arc<Mutex<Log>>,
    shows_progress: bool,
}

#[derive(Default)]
struct Log {
    inputs: Vec<Understood>,
    watched: Vec<Stamp>,
    notices: Vec<String>,
    seconds: Vec<(&'static str, f64)>,
}

impl Default for Run {
    fn default() -> Self {
        // Every run starts from here, before it has threads.
        static ARENAS_ARE_LIMITED: Once = Once::new();
        ARENAS_ARE_LIMITED.call_once(address_space::limit_arenas);
        Self { pool: None, observer: Arc::new(Unobserved), log: Arc::default(), shows_progress: true }
    }
}

impl Run {
    /// Uses this many threads. Results do not depend on the number.
    ///
    /// # Errors
    /// If there are more than 1024, or the system cannot start them.
    pub fn with_threads(self, threads: NonZeroUsize) -> Result<Self> {
        check_range("threads", threads.get(), 1..=MOST_THREADS)?;
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.get()).build();
        let pool = pool.map_err(|error| Error::Unavailable(format!("cannot start {threads} threads: {error}")))?;
        Ok(Self { pool: Some(Arc::new(pool)), ..self })
    }

    /// Reports to `observer`.
    pub fn with_observer(self, observer: Arc<dyn Observer>) -> Self {
        Self { observer, ..self }
    }

    /// How each input so far was read.
    pub(crate) fn inputs(&self) -> Vec<Understood> {
        self.log().inputs.clone()
    }

    /// Every notice so far, each once.
    pub(crate) fn notices(&self) -> Vec<String> {
        self.log().notices.clone()
    }

    /// Seconds spent on each kind of task so far.
    pub(crate) fn seconds(&self) -> Vec<(&'static str, f64)> {
        self.log().seconds.clone()
    }

    /// The same threads and observer, with nothing logged yet.
    pub(crate) fn afresh(&self) -> Self {
        Self { log: Arc::default(), ..self.clone() }
    }

    /// The same run for the parts of a task, which may run side by side and show no progress of their own.
    pub(crate) fn part(&self) -> Self {
        Self { shows_progress: false, ..self.clone() }
    }

    /// Runs `work` on this run's threads.
    pub fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        match &self.pool {
            Some(pool) => pool.install(work),
            // Entering the pool once spares every parallel loop inside a hand-over between threads.
            None => rayon::scope(|_| work()),
        }
    }

    /// Tells the observer, unless it has been told the same before.
    pub(crate) fn notice(&self, message: impl Into<String>) {
        let message = message.into();
        let mut log = self.log();
        if !log.notices.contains(&message) {
            self.observer.notice(&message);
            log.notices.push(message);
        }
    }

    /// Tells the observer how an input was read, unless this is part of a task or it has been told the same before.
    pub(crate) fn understood(&self, input: Understood) {
        let mut log = self.log();
        if !log.inputs.contains(&input) {
            if self.shows_progress {
                self.observer.understood(&input);
            }
            log.inputs.push(input);
        }
    }

    /// Notes how a file stands before it is read, for [`Self::check_unchanged`].
    pub(crate) fn watch(&self, path: &Path) {
        self.log().watched.extend(Stamp::of(path));
    }

    /// Fails if a watched file has been written since. What was made of it may then mix old and new content, so this
    /// comes before anything is cached or written.
    pub(crate) fn check_unchanged(&self) -> Result<()> {
        match self.log().watched.iter().find(|stamp| stamp.is_outdated()) {
            Some(stamp) => Err(Error::InputChanged { path: stamp.path.clone() }),
            None => Ok(()),
        }
    }

    /// `wanted`, or with a notice `most` if there are too few items for that.
    pub(crate) fn shrunk(&self, setting: &str, wanted: usize, most: usize) -> usize {
        if wanted > most {
            self.notice(format!("{setting} shrank from {wanted} to {most}, because there are so few items"));
        }
        wanted.min(most)
    }

    /// Starts a task of this many steps; 0 if their number is not known.
    pub(crate) fn task(&self, name: &'static str, steps: usize) -> Task {
        if self.shows_progress {
            self.observer.started(name, steps as u64);
        }
        Task { run: self.clone(), name, start: Instant::now() }
    }

    fn log(&self) -> std::sync::MutexGuard<'_, Log> {
        self.log.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}

/// A timed piece of work, which ends when dropped.
pub(crate) struct Task {
    run: Run,
    name: &'static str,
    start: Instant,
}

impl Task {
    /// Reports progress, and is the point at which a run can be cancelled.
    pub(crate) fn advance(&self, steps: usize) -> Result<()> {
        if self.run.shows_progress {
            self.run.observer.advanced(steps as u64);
        }
        if self.run.observer.cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        if !self.run.shows_progress {
            return;
        }
        self.run.observer.finished();
        let elapsed = self.start.elapsed().as_secs_f64();
        let seconds = &mut self.run.log().seconds;
        match seconds.iter_mut().find(|(name, _)| *name == self.name) {
            Some((_, total)) => *total += elapsed,
            None => seconds.push((self.name, elapsed)),
        }
    }
}
