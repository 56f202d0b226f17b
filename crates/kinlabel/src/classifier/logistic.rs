//! Multinomial logistic regression with an L2 penalty, by L-BFGS: scikit-learn's model.

use std::collections::VecDeque;

use ndarray::{Array2, ArrayView2, Axis, s};

use crate::Result;
use crate::data::Labels;
use crate::run::Task;
use kinlabel_kernels::{dense, rows};

pub const MOST_STEPS: usize = 300;
const MEMORY: usize = 10;
const TOLERANCE: f32 = 1e-4;

/// `points` have unit length, and `inverse_penalty` is scikit-learn's C.
pub fn probabilities(
    points: ArrayView2<f32>,
    labels: &Labels,
    inverse_penalty: f32,
    task: &Task,
) -> Result<Array2<f32>> {
    let (items, classes): (Vec<usize>, Vec<usize>) = labels.labelled().unzip();
    let (examples, count) = (points.select(Axis(0), &items), items.len() as f32);
    let objective = |weights: &Array2<f32>| {
        let mut errors = predict(examples.view(), weights);
        let loss: f64 =
            classes.iter().enumerate().map(|(row, &class)| -f64::from(errors[[row, class]].max(1e-30)).ln()).sum();
        classes.iter().enumerate().for_each(|(row, &class)| errors[[row, class]] -= 1.0);
        let slopes = weights.slice(s![..-1, ..]);
        let mut gradient = dense::product(examples.t(), errors.view()) + &slopes / inverse_penalty;
        gradient.push_row(errors.sum_axis(Axis(0)).view()).expect("one value for each class");
        ((loss + f64::from(slopes.pow2().sum() / inverse_penalty / 2.0)) / f64::from(count), gradient / count)
    };
    let start = Array2::zeros((points.ncols() + 1, labels.classes().len()));
    Ok(predict(points, &minimize(objective, start, task)?))
}

/// The last row of `weights` is the bias.
fn predict(points: ArrayView2<f32>, weights: &Array2<f32>) -> Array2<f32> {
    let mut scores = dense::product(points, weights.slice(s![..-1, ..])) + weights.row(weights.nrows() - 1);
    rows::for_each(&mut scores, |_, row| rows::softmax(row));
    scores
}

fn dot(a: &Array2<f32>, b: &Array2<f32>) -> f32 {
    rows::dot(a.as_slice().expect("standard layout"), b.as_slice().expect("standard layout"))
}

fn minimize(
    objective: impl Fn(&Array2<f32>) -> (f64, Array2<f32>),
    mut at: Array2<f32>,
    task: &Task,
) -> Result<Array2<f32>> {
    let (mut value, mut gradient) = objective(&at);
    // Each step, and how it changed the gradient.
    let mut history: VecDeque<(Array2<f32>, Array2<f32>)> = VecDeque::new();
    for _ in 0..MOST_STEPS {
        task.advance(1)?;
        if gradient.iter().all(|slope| slope.abs() < TOLERANCE) {
            break;
        }
        let (mut direction, mut shares) = (-&gradient, Vec::new());
        for (step, change) in history.iter().rev() {
            shares.push(dot(step, &direction) / dot(step, change));
            direction.scaled_add(-shares[shares.len() - 1], change);
        }
        direction *= history
            .back()
            .map_or(dot(&gradient, &gradient).sqrt().recip(), |(step, change)| dot(step, change) / dot(change, change));
        for ((step, change), share) in history.iter().zip(shares.into_iter().rev()) {
            let excess = share - dot(change, &direction) / dot(step, change);
            direction.scaled_add(excess, step);
        }
        let mut trials =
            (0..20).map(|halvings| &direction * 0.5f32.powi(halvings)).map(|step| (objective(&(&at + &step)), step));
        let descends = |((lower, _), step): &((f64, _), _)| *lower <= value + 1e-4 * f64::from(dot(&gradient, step));
        let Some(((lower, next), step)) = trials.find(descends) else { break };
        let change = &next - &gradient;
        (at, value, gradient) = (at + &step, lower, next);
        if dot(&step, &change) > 1e-12 {
            history.push_back((step, change));
            history.drain(..history.len().saturating_sub(MEMORY));
        }
    }
    Ok(at)
}
