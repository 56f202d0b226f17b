//! The library's jobs, run without the GIL and stopped by Ctrl-C.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use kinlabel::{Cache, Choices, Dataset, Error, ErrorKind, Protocol, Run, Study};
use pyo3::exceptions::{PyKeyboardInterrupt, PyOSError, PyValueError};
use pyo3::prelude::*;

use crate::inputs::{Labels, Out, Source, choice};
use crate::results::{Model, Predictions};
use crate::watcher::Watcher;

pub fn raise(error: Error) -> PyErr {
    match (&error, error.kind()) {
        (Error::Read { source, .. } | Error::Write { source, .. }, _) => {
            std::io::Error::new(source.kind(), error.to_string()).into()
        }
        (_, ErrorKind::Input) => PyValueError::new_err(error.to_string()),
        (_, ErrorKind::System) => PyOSError::new_err(error.to_string()),
        (_, ErrorKind::Cancelled) => PyKeyboardInterrupt::new_err(()),
    }
}

#[derive(FromPyObject)]
enum CacheChoice {
    Usual(bool),
    Folder(PathBuf),
}

#[pyclass(frozen, module = "kinlabel._native")]
pub struct Job {
    job: kinlabel::Job,
    /// Where progress is written, if anywhere.
    stream: Option<Arc<Py<PyAny>>>,
}

impl Job {
    /// Does `work` on another thread, since only this one may look for signals.
    pub fn perform<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&kinlabel::Job) -> kinlabel::Result<T> + Send,
    ) -> PyResult<T> {
        let watcher = Arc::new(Watcher { stream: self.stream.clone(), ..Watcher::default() });
        let job = &kinlabel::Job { run: self.job.run.clone().with_observer(watcher.clone()), ..self.job.clone() };
        let result = py.detach(|| {
            std::thread::scope(|scope| {
                let (working, done) = mpsc::channel::<()>();
                let worker = scope.spawn(move || (job.run.install(|| work(job)), drop(working)).0);
                while done.recv_timeout(Duration::from_millis(50)) == Err(mpsc::RecvTimeoutError::Timeout) {
                    Python::attach(|py| py.check_signals().and_then(|()| watcher.show(py)))
                        .inspect_err(|_| watcher.stop.store(true, Ordering::Relaxed))?;
                }
                worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map_err(raise)
            })
        });
        watcher.show(py).and(result)
    }
}

#[pymethods]
impl Job {
    #[new]
    fn new(
        options: Vec<(String, String)>,
        preset: Option<String>,
        config: Option<PathBuf>,
        cache: CacheChoice,
        threads: Option<NonZeroUsize>,
        stream: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let cache = match cache {
            CacheChoice::Usual(true) => {
                kinlabel_cli::usual_cache().map_err(|error| PyValueError::new_err(error.to_string()))?
            }
            CacheChoice::Usual(false) => Cache::default(),
            CacheChoice::Folder(folder) => Cache::new(folder),
        };
        // Threads of its own, unlike the global ones, also work in a process that was forked.
        let run =
            Run::default().with_threads(threads.map_or_else(std::thread::available_parallelism, Ok)?).map_err(raise)?;
        let choices = Choices { preset: choice("preset", &preset).map_err(raise)?, config, options };
        Ok(Self { job: kinlabel::Job { choices, cache, run }, stream: stream.map(Arc::new) })
    }

    fn classify(
        &self,
        py: Python,
        source: Source,
        labels: Labels,
        out: Option<Out>,
    ) -> PyResult<(Predictions, Model, String)> {
        let input = source.input()?;
        let found = self.perform(py, |job| {
            job.classify(&input()?, &labels.source()?, out.map(Out::destination).transpose()?.as_ref())
        })?;
        Ok((Predictions(found.predictions, found.summary), Model(found.model), found.settings.to_toml()))
    }

    fn predict(&self, py: Python, model: &Model, source: Source, out: Option<Out>) -> PyResult<Predictions> {
        let input = source.input()?;
        let (predictions, summary) =
            self.perform(py, |job| job.predict(&model.0, &input()?, out.map(Out::destination).transpose()?.as_ref()))?;
        Ok(Predictions(predictions, summary))
    }

    fn suggest(
        &self,
        py: Python,
        source: Source,
        labels: Labels,
        count: usize,
        random: bool,
        out: Option<PathBuf>,
    ) -> PyResult<Vec<String>> {
        let input = source.input()?;
        let found = self.perform(py, |job| job.suggest(&input()?, &labels.source()?, count, random, out.as_deref()))?;
        Ok(found.into_iter().map(|suggestion| suggestion.id).collect())
    }

    /// Returns the results as CSV and as Markdown. With a `study`, the source's path is the folder that it starts from.
    fn evaluate(&self, py: Python, source: Source, labels: Labels, plan: Plan) -> PyResult<(String, String)> {
        let (input, Plan { study, folds, repeats, per_class, group_column, out, report }) = (source.input()?, plan);
        let found = self.perform(py, |job| {
            let study = match (study, input()?) {
                (Some(path), kinlabel::Input { items: kinlabel::Items::Paths(root), .. }) => {
                    Study::read(&path, root.first().map(PathBuf::as_path))?
                }
                (Some(_), _) => {
                    return Err(Error::Invalid(
                        "a study names its own inputs; give only the folder that they lie in".into(),
                    ));
                }
                (None, input) => Study {
                    datasets: vec![Dataset { inputs: vec![input], labels: labels.source()?, ..Dataset::default() }],
                    ..Study::default()
                },
            };
            job.evaluate(
                &study.with_protocol(&Protocol { folds, repeats, per_class, group_column }),
                out.as_deref(),
                report,
            )
        })?;
        Ok((found.to_csv(), found.to_markdown()))
    }

    fn images(&self, py: Python, folder: PathBuf) -> PyResult<Vec<(String, PathBuf)>> {
        self.perform(py, |job| job.images(&folder))
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Plan {
    study: Option<PathBuf>,
    folds: Option<usize>,
    repeats: Option<usize>,
    per_class: Option<usize>,
    group_column: Option<String>,
    out: Option<PathBuf>,
    report: bool,
}
