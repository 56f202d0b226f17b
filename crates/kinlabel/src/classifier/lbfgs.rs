//! Minimises a smooth function of a matrix by L-BFGS, with a backtracking line search.
//!
//! The symbols are those of Nocedal and Wright, *Numerical Optimization*.

use std::collections::VecDeque;

use kinlabel_kernels::rows;
use ndarray::Array2;

use crate::Result;
use crate::run::Task;

/// The corrections that are remembered: SciPy's default.
const MEMORY: usize = 10;
/// The search ends once every entry of the gradient is smaller than this: scikit-learn's default `tol`.
const GRADIENT_TOLERANCE: f32 = 1e-4;
/// c₁ in the Armijo condition `f(x + s) ≤ f(x) + c₁ ∇f(x)·s`.
const SUFFICIENT_DECREASE: f64 = 1e-4;
/// The step lengths that the line search tries: 1, 1/2, 1/4 and so on.
const STEP_LENGTHS: i32 = 20;
/// A correction with less curvature `s·y` is not kept, since the recursion divides by it.
const MIN_CURVATURE: f32 = 1e-12;

/// A function's value and gradient at one point.
pub struct Evaluation {
    pub value: f64,
    pub gradient: Array2<f32>,
}

/// What one step revealed about the Hessian.
struct Correction {
    /// s: the change of the point.
    step: Array2<f32>,
    /// y: the change of the gradient.
    gradient_change: Array2<f32>,
    /// `s·y`.
    curvature: f32,
}

/// The point that is reached from `start` once the gradient vanishes, no step descends, or `most_steps` are taken.
///
/// # Errors
/// If the run is cancelled.
pub fn minimize(
    objective: impl Fn(&Array2<f32>) -> Evaluation,
    start: Array2<f32>,
    most_steps: usize,
    task: &Task,
) -> Result<Array2<f32>> {
    let mut point = start;
    let mut current = objective(&point);
    let mut history = VecDeque::new();
    for _ in 0..most_steps {
        task.advance(1)?;
        if current.gradient.iter().all(|entry| entry.abs() < GRADIENT_TOLERANCE) {
            break;
        }
        let direction = search_direction(&current.gradient, &history);
        let Some((step, next)) = line_search(&objective, &point, &current, &direction) else { break };
        point += &step;

        let gradient_change = &next.gradient - &current.gradient;
        let curvature = dot(&step, &gradient_change);
        if curvature > MIN_CURVATURE {
            history.push_back(Correction { step, gradient_change, curvature });
        }
        if history.len() > MEMORY {
            history.pop_front();
        }
        current = next;
    }
    Ok(point)
}

/// The two-loop recursion: `-H ∇f`, where H is the inverse Hessian as the `history` estimates it.
fn search_direction(gradient: &Array2<f32>, history: &VecDeque<Correction>) -> Array2<f32> {
    let mut direction = -gradient;
    let mut alphas = Vec::new();
    for correction in history.iter().rev() {
        let alpha = dot(&correction.step, &direction) / correction.curvature;
        direction.scaled_add(-alpha, &correction.gradient_change);
        alphas.push(alpha);
    }
    let gamma = match history.back() {
        Some(latest) => latest.curvature / dot(&latest.gradient_change, &latest.gradient_change),
        // Nothing is known of the scale yet, so the first step has unit length.
        None => dot(gradient, gradient).sqrt().recip(),
    };
    direction *= gamma;
    for (correction, alpha) in history.iter().zip(alphas.into_iter().rev()) {
        let beta = dot(&correction.gradient_change, &direction) / correction.curvature;
        direction.scaled_add(alpha - beta, &correction.step);
    }
    direction
}

/// The longest step along `direction` that meets the Armijo condition, and the objective after it.
fn line_search(
    objective: impl Fn(&Array2<f32>) -> Evaluation,
    point: &Array2<f32>,
    current: &Evaluation,
    direction: &Array2<f32>,
) -> Option<(Array2<f32>, Evaluation)> {
    for halvings in 0..STEP_LENGTHS {
        let step = direction * 0.5f32.powi(halvings);
        let next = objective(&(point + &step));
        let predicted_change = f64::from(dot(&current.gradient, &step));
        if next.value <= current.value + SUFFICIENT_DECREASE * predicted_change {
            return Some((step, next));
        }
    }
    None
}

fn dot(a: &Array2<f32>, b: &Array2<f32>) -> f32 {
    rows::dot(a.as_slice().expect("standard layout"), b.as_slice().expect("standard layout"))
}
