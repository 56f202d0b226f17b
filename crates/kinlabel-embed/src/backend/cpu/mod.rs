//! The backend that runs on the processor.

mod buffers;
mod executor;
mod gather;

use std::num::NonZeroUsize;

use kinlabel_kernels::linear::{Engine, Format, Linear};
use rayon::prelude::*;

use self::executor::CpuExecutor;
use super::{Arithmetic, Backend, Executor};
use crate::error::Result;
use crate::precision::Precision;
use crate::program::{LazyWeights, Program, Step, Value};

/// Runs each input on the thread that brings it. Nothing is shared, so batches and threads cannot change an output.
#[derive(Clone, Copy)]
pub struct Cpu {
    input_layer: Engine,
    other_layers: Engine,
}

impl Cpu {
    /// The fastest kernels for `precision`, or for `f32` if this processor has none or the precision is `Auto`.
    ///
    /// See [`EmbedParams::own_kernels`](crate::EmbedParams::own_kernels).
    pub fn new(precision: Precision, own_kernels: bool) -> Self {
        let engines = Engine::available(own_kernels);
        let fastest = |format| engines.iter().copied().find(|engine| engine.format() == format);
        let float = fastest(Format::F32).expect("every processor has an engine for f32");
        let int16 = fastest(Format::Int16).unwrap_or(float);
        let int8 = fastest(Format::Int8).unwrap_or(float);
        match precision {
            Precision::Auto | Precision::F32 => Self { input_layer: float, other_layers: float },
            Precision::Int16 => Self { input_layer: int16, other_layers: int16 },
            // Eight bits would harm the layer that reads the pixels most.
            Precision::Int8 => Self { input_layer: int16, other_layers: int8 },
        }
    }

    /// Reads, quantises and packs a step's weights.
    fn prepare(&self, step: Step<LazyWeights>) -> Result<Step<Linear>> {
        let reads_input = step.operand.value == Value::INPUT;
        step.convert_weights(|weights, activation| {
            let engine = if reads_input || weights.reads_outliers() { self.input_layer } else { self.other_layers };
            let weights = weights.read()?;
            Ok(Linear::new(weights.matrix.view(), &weights.bias, activation, engine))
        })
    }
}

impl Backend for Cpu {
    fn arithmetic(&self) -> Arithmetic {
        Arithmetic { input_layer: self.input_layer.name().into(), other_layers: self.other_layers.name().into() }
    }

    fn precision(&self) -> Precision {
        match self.other_layers.format() {
            Format::F32 => Precision::F32,
            Format::Int16 => Precision::Int16,
            Format::Int8 => Precision::Int8,
        }
    }

    /// One, so that an image stays on one thread from its file to its features.
    fn batch_size(&self) -> NonZeroUsize {
        NonZeroUsize::MIN
    }

    fn load(&self, program: Program<'_>) -> Result<Box<dyn Executor>> {
        let input = program.input();
        let shapes = program.shapes().to_vec();
        let steps = program.into_steps().into_par_iter().map(|step| self.prepare(step)).collect::<Result<_>>()?;
        Ok(Box::new(CpuExecutor::new(input, steps, shapes)))
    }
}

#[cfg(test)]
mod tests {
    use kinlabel_kernels::random_matrix;
    use ndarray::{Array2, array};

    use super::*;
    use crate::program::{Activation, Operation, PADDING, Weights};
    use crate::{Error, Input, InputShape};

    const SHAPE: InputShape = InputShape::Pixels { height: 2, width: 3 };

    /// The picture whose pixels are the rows of a 6 x 3 matrix.
    fn picture(rows: &Array2<f32>) -> Input {
        Input::Pixels(Array2::from_shape_fn((2, 3), |(y, x)| [0, 1, 2].map(|channel| rows[[3 * y + x, channel]])))
    }

    fn layer(matrix: &Array2<f32>) -> LazyWeights<'_> {
        let read = || Ok(Weights { matrix: matrix.clone(), bias: vec![0.0; matrix.nrows()] });
        LazyWeights::new(matrix.nrows(), matrix.ncols(), read)
    }

    fn load(program: Program) -> Box<dyn Executor> {
        Cpu::new(Precision::F32, true).load(program).unwrap()
    }

    #[test]
    fn a_batch_gives_a_whole_matrix_for_each_input() {
        let weights = random_matrix(3, 3, 1);
        let mut program = Program::new(SHAPE);
        // The residuals: the input, a value that is read again later, and one that is not.
        let a = program.linear(Value::INPUT, layer(&weights), Activation::Identity);
        let b = program.add_linear(Value::INPUT, a, layer(&weights));
        let c = program.add_linear(a, b, layer(&weights));
        program.add_linear(a, c, layer(&weights));

        let pixels = [random_matrix(6, 3, 2), random_matrix(6, 3, 3)];
        let outputs = load(program).run(&[picture(&pixels[0]), picture(&pixels[1])]).unwrap();
        assert_eq!(outputs.len(), 2);
        for (pixels, found) in pixels.iter().zip(outputs) {
            let a = pixels.dot(&weights.t());
            let b = pixels + a.dot(&weights.t());
            let c = &a + b.dot(&weights.t());
            let expected = &a + c.dot(&weights.t());
            assert_eq!(found.dim(), (6, 3));
            assert!((found - expected).iter().all(|error| error.abs() < 1e-5));
        }
    }

    #[test]
    fn a_gather_joins_rows_and_pads_with_zeros() {
        let indices = array![[1, 2, 3], [5, PADDING, 0], [PADDING, PADDING, 4]];
        let mut program = Program::new(SHAPE);
        program.push(Value::INPUT.gather(indices.clone()), Operation::Copy);

        let pixels = random_matrix(6, 3, 1);
        let expected = Array2::from_shape_fn((3, 9), |(row, column)| match indices[[row, column / 3]] {
            PADDING => 0.0,
            index => pixels[[index as usize, column % 3]],
        });
        assert_eq!(load(program).run(&[picture(&pixels)]).unwrap(), [expected]);
    }

    #[test]
    fn an_input_of_another_shape_is_refused_even_with_as_many_pixels() {
        let mut program = Program::new(SHAPE);
        program.push(Value::INPUT, Operation::Mean);
        let turned = Input::Pixels(Array2::default((3, 2)));
        let error = load(program).run(&[picture(&random_matrix(6, 3, 1)), turned]).unwrap_err();
        let turned_shape = InputShape::Pixels { height: 3, width: 2 };
        assert!(matches!(error, Error::WrongInput { expected: SHAPE, found } if found == turned_shape), "{error}");
    }
}
