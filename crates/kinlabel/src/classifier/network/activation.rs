//! The end of a layer, `activation(x + bias)`, forwards and backwards.

use kinlabel_kernels::{rows, vectorized};
use ndarray::{Array2, ArrayViewMut2};
use rayon::prelude::*;

/// About the values in one task of the backward pass. It fixes the order in which the bias's gradient is summed.
const VALUES_PER_TASK: usize = 1 << 15;

#[derive(Clone, Copy, PartialEq)]
pub enum Activation {
    Identity,
    /// `max(x, 0)`.
    Relu,
    /// `x` where that is positive, and `exp(x) - 1` elsewhere.
    Elu,
}

impl Activation {
    /// Adds `bias` to each row of `band`, and applies the activation.
    pub fn forward(self, bias: &[f32], band: ArrayViewMut2<f32>) {
        let values = band.into_slice().expect("standard layout");
        // With a floor that nothing lies below, ReLU's loop serves the other activations too.
        let floor = if self == Self::Relu { 0.0 } else { f32::MIN };
        vectorized(
            #[inline(always)]
            || {
                for row in values.chunks_mut(bias.len()) {
                    for (value, bias) in row.iter_mut().zip(bias) {
                        let sum = *value + bias;
                        *value = if sum > floor { sum } else { floor };
                    }
                }
            },
        );
        if self == Self::Elu {
            rows::elu(values);
        }
    }

    /// Takes the `gradient` of a layer's `output` back through the activation, and adds its rows to `bias_gradient`.
    pub fn backward(self, output: &Array2<f32>, gradient: &mut Array2<f32>, bias_gradient: &mut Array2<f32>) {
        let width = output.ncols();
        let band_size = (VALUES_PER_TASK / width + 1) * width;
        let outputs = output.as_slice().expect("standard layout").par_chunks(band_size);
        let gradients = gradient.as_slice_mut().expect("standard layout").par_chunks_mut(band_size);
        let sums_of_bands: Vec<Vec<f32>> =
            gradients.zip(outputs).map(|(gradient, output)| self.backward_band(output, gradient, width)).collect();
        for sums in &sums_of_bands {
            *bias_gradient += &ndarray::aview1(sums);
        }
    }

    /// Multiplies some rows of the gradient by the derivative, and returns their column sums.
    fn backward_band(self, output: &[f32], gradient: &mut [f32], width: usize) -> Vec<f32> {
        // Each derivative is 1 where the output is positive, and `constant + coefficient * output` elsewhere.
        let (constant, coefficient) = match self {
            Self::Identity => (1.0, 0.0),
            Self::Relu => (0.0, 0.0),
            Self::Elu => (1.0, 1.0),
        };
        let mut sums = vec![0.0; width];
        vectorized(
            #[inline(always)]
            || {
                for (gradients, outputs) in gradient.chunks_mut(width).zip(output.chunks(width)) {
                    for ((gradient, &output), sum) in gradients.iter_mut().zip(outputs).zip(&mut sums) {
                        *gradient *= if output > 0.0 { 1.0 } else { constant + coefficient * output };
                        *sum += *gradient;
                    }
                }
            },
        );
        sums
    }
}
