//! The interface between a [`Program`] and whatever runs it.

pub mod batcher;
pub mod cpu;

use std::num::NonZeroUsize;

use ndarray::Array2;
use serde::Serialize;

use crate::error::{Error, Result};
use crate::input::{Input, InputShape};
use crate::precision::Precision;
use crate::program::Program;

/// The last value of a program, for one input. A backbone's features are a single row.
pub type Output = Array2<f32>;

/// A device with a choice of arithmetic. It can describe itself before any weights are read.
pub trait Backend: Send + Sync {
    /// Names everything about the backend that can change a bit of an output.
    fn arithmetic(&self) -> Arithmetic;

    /// The precision in which it runs: never `Auto`, and not always the one that was asked for.
    fn precision(&self) -> Precision;

    /// The number of inputs that it likes to be given at once.
    fn batch_size(&self) -> NonZeroUsize;

    /// Reads the program's weights and gets it ready to run.
    ///
    /// # Errors
    /// `UnsupportedType` if the weights cannot be read, and `Device` if the device fails.
    fn load(&self, program: Program<'_>) -> Result<Box<dyn Executor>>;
}

/// A program that a [`Backend`] has loaded.
pub trait Executor: Send + Sync {
    /// Gives an output for each input, in order. An output must not depend on the other inputs, or on their number.
    ///
    /// A batch can have any size. Many threads may call this at once, and each waits for its own batch.
    ///
    /// # Errors
    /// `WrongInput` if an input is not what the program declares (see [`check_inputs`]), and `Device` if the device
    /// fails.
    fn run(&self, batch: &[Input]) -> Result<Vec<Output>>;
}

/// The name of a backend's arithmetic, for cache keys.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Arithmetic {
    /// For the layer that reads the input, and any that reads outliers, which a narrow format would harm most.
    pub input_layer: String,
    /// For all the others.
    pub other_layers: String,
}

/// Checks a batch against the input that a program declares.
///
/// # Errors
/// `WrongInput` for the first input of another kind or size.
pub fn check_inputs(expected: InputShape, batch: &[Input]) -> Result<()> {
    match batch.iter().map(Input::shape).find(|&found| found != expected) {
        Some(found) => Err(Error::WrongInput { expected, found }),
        None => Ok(()),
    }
}
