//! Multinomial logistic regression with an L2 penalty, as in scikit-learn.
//!
//! With `p_i = softmax(x_i W + b)` and n labelled items, it minimises `(Σ_i -ln p_i[y_i] + ‖W‖² / 2C) / n`.
//!
//! Two classes have a column of W each, whereas scikit-learn then fits only their difference. So with two classes, C
//! here gives the model that 2C gives there.

use kinlabel_kernels::{dense, rows};
use ndarray::{Array2, ArrayView2, Axis, s};

use super::lbfgs::{self, Evaluation};
use crate::Result;
use crate::data::Labels;
use crate::run::Task;

/// The most steps that the optimiser takes, and reports to its task.
pub const MOST_STEPS: usize = 300;
/// Keeps the logarithm of a probability finite.
const MIN_PROBABILITY: f32 = 1e-30;

/// Fits the labelled `points`, and gives every point's probabilities. `inverse_penalty` is C.
///
/// # Errors
/// If the run is cancelled.
pub fn probabilities(
    points: ArrayView2<f32>,
    labels: &Labels,
    inverse_penalty: f32,
    task: &Task,
) -> Result<Array2<f32>> {
    let (items, classes): (Vec<usize>, Vec<usize>) = labels.labelled().unzip();
    let objective = Objective { examples: points.select(Axis(0), &items), classes, inverse_penalty };
    let start = Array2::zeros((points.ncols() + 1, labels.classes().len()));
    let parameters = lbfgs::minimize(|parameters| objective.evaluate(parameters), start, MOST_STEPS, task)?;
    Ok(predict(points, &parameters))
}

/// W, of `parameters` that hold W with b as one more row.
fn weights(parameters: &Array2<f32>) -> ArrayView2<'_, f32> {
    parameters.slice(s![..-1, ..])
}

fn predict(points: ArrayView2<f32>, parameters: &Array2<f32>) -> Array2<f32> {
    let bias = parameters.row(parameters.nrows() - 1);
    let mut scores = dense::product(points, weights(parameters)) + bias;
    rows::for_each(&mut scores, |_, row| rows::softmax(row));
    scores
}

/// The penalised cross-entropy of the labelled items.
struct Objective {
    examples: Array2<f32>,
    /// The class of each example.
    classes: Vec<usize>,
    inverse_penalty: f32,
}

impl Objective {
    /// With the residuals `R = P - Y`, the gradient is `(Xᵀ R + W / C) / n` for W, and the mean row of R for b.
    fn evaluate(&self, parameters: &Array2<f32>) -> Evaluation {
        let mut residuals = predict(self.examples.view(), parameters);
        let mut cross_entropy = 0.0;
        for (example, &class) in self.classes.iter().enumerate() {
            let probability = residuals[[example, class]];
            cross_entropy -= f64::from(probability.max(MIN_PROBABILITY)).ln();
            residuals[[example, class]] = probability - 1.0;
        }

        let weights = weights(parameters);
        let penalty = weights.pow2().sum() / self.inverse_penalty / 2.0;
        let mut gradient = dense::product(self.examples.t(), residuals.view()) + &weights / self.inverse_penalty;
        let bias_gradient = residuals.sum_axis(Axis(0));
        gradient.push_row(bias_gradient.view()).expect("one value for each class");

        let count = self.classes.len() as f32;
        Evaluation { value: (cross_entropy + f64::from(penalty)) / f64::from(count), gradient: gradient / count }
    }
}
