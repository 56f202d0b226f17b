//! Adam (Kingma and Ba, 2015) with PyTorch's defaults, and with its weight decay λ, which is not AdamW's.
//!
//! ```text
//! g = gradient + λ θ
//! m ← β₁ m + (1 - β₁) g
//! v ← β₂ v + (1 - β₂) g²
//! θ ← θ - rate (m / (1 - β₁ᵗ)) / (sqrt(v / (1 - β₂ᵗ)) + ε)
//! ```

use itertools::izip;
use kinlabel_kernels::vectorized;
use ndarray::Array2;
use rayon::prelude::*;
use rayon::slice::ChunksMut;

use super::layer::Parameter;
use crate::classifier::params::NetworkParams;

const BETA_1: f64 = 0.9;
const BETA_2: f64 = 0.999;
const EPSILON: f32 = 1e-8;
/// Smaller values become zero: their squares would be subnormal, and those are slow.
const FLUSH_BELOW: f32 = 1e-18;
/// Added to g², so that v never decays into the subnormal numbers.
const MIN_SQUARE: f32 = 1e-30;
const VALUES_PER_TASK: usize = 1 << 15;

pub struct Adam {
    learning_rate: f32,
    weight_decay: f32,
    /// One for each parameter.
    moments: Vec<Moments>,
    /// t: the steps taken so far.
    steps: i32,
}

struct Moments {
    /// m.
    first: Array2<f32>,
    /// v.
    second: Array2<f32>,
}

impl Adam {
    pub fn new(parameters: &[Parameter], params: &NetworkParams) -> Self {
        let zeros = |parameter: &Parameter| Array2::zeros(parameter.values.dim());
        let moments = parameters.iter().map(|parameter| Moments { first: zeros(parameter), second: zeros(parameter) });
        Self {
            learning_rate: params.learning_rate,
            weight_decay: params.weight_decay,
            moments: moments.collect(),
            steps: 0,
        }
    }

    /// Updates each parameter, and clears its gradient.
    pub fn step(&mut self, parameters: &mut [Parameter], gradients: &mut [Array2<f32>]) {
        self.steps += 1;
        let first_correction = 1.0 - BETA_1.powi(self.steps);
        let second_correction = 1.0 - BETA_2.powi(self.steps);
        let update = Update {
            step_size: self.learning_rate / first_correction as f32,
            root_correction: second_correction.sqrt().recip() as f32,
            weight_decay: self.weight_decay,
        };
        for (parameter, gradient, moments) in izip!(parameters, gradients, &mut self.moments) {
            let tasks = (
                chunks(&mut parameter.values),
                chunks(gradient),
                chunks(&mut moments.first),
                chunks(&mut moments.second),
            );
            tasks.into_par_iter().for_each(|(values, gradient, m, v)| update.apply(values, gradient, m, v));
            parameter.keep_block_diagonal();
        }
    }
}

/// What is the same for every value in one step.
#[derive(Clone, Copy)]
struct Update {
    /// `rate / (1 - β₁ᵗ)`.
    step_size: f32,
    /// `1 / sqrt(1 - β₂ᵗ)`.
    root_correction: f32,
    weight_decay: f32,
}

impl Update {
    fn apply(self, values: &mut [f32], gradient: &mut [f32], m: &mut [f32], v: &mut [f32]) {
        vectorized(
            #[inline(always)]
            || {
                for (((value, gradient), m), v) in values.iter_mut().zip(gradient).zip(m).zip(v) {
                    let g = flush(*gradient + self.weight_decay * *value);
                    *gradient = 0.0;
                    *m = flush(moving_average(*m, g, BETA_1));
                    *v = moving_average(*v, g * g + MIN_SQUARE, BETA_2);
                    *value = flush(*value - self.step_size * *m / (v.sqrt() * self.root_correction + EPSILON));
                }
            },
        );
    }
}

#[inline(always)]
fn moving_average(average: f32, value: f32, beta: f64) -> f32 {
    beta as f32 * average + (1.0 - beta) as f32 * value
}

#[inline(always)]
fn flush(value: f32) -> f32 {
    if value.abs() > FLUSH_BELOW { value } else { 0.0 }
}

fn chunks(matrix: &mut Array2<f32>) -> ChunksMut<'_, f32> {
    matrix.as_slice_mut().expect("standard layout").par_chunks_mut(VALUES_PER_TASK)
}
