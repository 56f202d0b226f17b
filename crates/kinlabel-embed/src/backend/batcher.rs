//! Forms batches from inputs that many threads prepare one at a time.

use std::num::NonZeroUsize;
use std::sync::{Mutex, MutexGuard, PoisonError};

use itertools::Itertools;

use super::{Executor, Output};
use crate::error::Result;
use crate::input::Input;

/// Collects inputs until there is a full batch. The thread that fills a batch runs it, while the others go on
/// preparing the next.
///
/// So decoding stays ahead of a device, by at most one batch for each thread. With a batch size of one, each thread
/// simply runs its own input. Outputs come in no fixed order, so each input carries a tag `T` that comes back with it.
pub struct Batcher<'a, T> {
    executor: &'a dyn Executor,
    batch_size: NonZeroUsize,
    waiting: Mutex<Vec<(T, Input)>>,
}

impl<'a, T> Batcher<'a, T> {
    /// `batch_size` is normally that of the executor's [`Backend`](super::Backend).
    pub fn new(executor: &'a dyn Executor, batch_size: NonZeroUsize) -> Self {
        Self { executor, batch_size, waiting: Mutex::default() }
    }

    /// Adds an input. If that fills a batch, runs it and returns its outputs; otherwise returns none.
    ///
    /// # Errors
    /// As [`Executor::run`].
    pub fn push(&self, tag: T, input: Input) -> Result<Vec<(T, Output)>> {
        let mut waiting = self.lock();
        waiting.push((tag, input));
        if waiting.len() < self.batch_size.get() {
            return Ok(Vec::new());
        }
        let batch = std::mem::take(&mut *waiting);
        // Other threads start on the next batch while this one runs.
        drop(waiting);
        self.run(batch)
    }

    /// Runs the inputs that are still waiting.
    ///
    /// # Errors
    /// As [`Executor::run`].
    pub fn finish(self) -> Result<Vec<(T, Output)>> {
        let batch = std::mem::take(&mut *self.lock());
        if batch.is_empty() {
            return Ok(Vec::new());
        }
        self.run(batch)
    }

    fn run(&self, batch: Vec<(T, Input)>) -> Result<Vec<(T, Output)>> {
        let (tags, inputs): (Vec<T>, Vec<Input>) = batch.into_iter().unzip();
        let outputs = self.executor.run(&inputs)?;
        Ok(tags.into_iter().zip_eq(outputs).collect())
    }

    fn lock(&self) -> MutexGuard<'_, Vec<(T, Input)>> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::{Receiver, Sender, channel};
    use std::time::Duration;

    use ndarray::Array2;

    use super::*;

    const PATIENCE: Duration = Duration::from_secs(60);

    /// Says when a batch has started, and ends it when told to.
    struct SlowDevice {
        started: Sender<()>,
        may_end: Mutex<Receiver<()>>,
    }

    impl Executor for SlowDevice {
        fn run(&self, batch: &[Input]) -> Result<Vec<Output>> {
            self.started.send(()).unwrap();
            self.may_end.lock().unwrap().recv_timeout(PATIENCE).unwrap();
            Ok(vec![Array2::zeros((1, 1)); batch.len()])
        }
    }

    #[test]
    fn inputs_are_accepted_while_a_batch_runs() {
        let (started, has_started) = channel();
        let (let_end, may_end) = channel();
        let device = SlowDevice { started, may_end: Mutex::new(may_end) };
        let batcher = Batcher::new(&device, NonZeroUsize::new(2).unwrap());
        let input = || Input::Pixels(Array2::default((1, 1)));
        let tags =
            |outputs: Result<Vec<(char, Output)>>| outputs.unwrap().iter().map(|(tag, _)| tag).collect::<String>();

        assert_eq!(tags(batcher.push('a', input())), "");
        std::thread::scope(|scope| {
            let running = scope.spawn(|| batcher.push('b', input()));
            has_started.recv_timeout(PATIENCE).unwrap();
            assert_eq!(tags(batcher.push('c', input())), "");
            let_end.send(()).unwrap();
            assert_eq!(tags(running.join().unwrap()), "ab");
        });
        let_end.send(()).unwrap();
        assert_eq!(tags(batcher.finish()), "c");
    }
}
