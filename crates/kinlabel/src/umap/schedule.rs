//! How the learning rate, the repulsion and Adam's averages change from epoch to epoch.
//!
//! Large early steps shake loose the pieces that start on the wrong side of a cluster. The repulsion grows from
//! nothing, as in t-SNE's early exaggeration, so that a piece reaches the cluster that it is linked to before others
//! bar the way. A short run has less time to settle again, and does less of both.

/// The first learning rate of a full run. It falls to 0 as the square of the time left.
const INITIAL_LEARNING_RATE: f32 = 2.0;
/// A run of this many epochs, or more, is a full one.
const FULL_RUN_EPOCHS: f32 = 500.0;
/// No run counts as less than this fraction of a full one.
const MIN_RUN_LENGTH: f32 = 0.4;
/// Adam's β₁, the decay of the mean force.
const BETA_1: f32 = 0.9;
/// Adam's β₂, the decay of the mean squared force.
const BETA_2: f32 = 0.99;

/// The values in force during one epoch.
#[derive(Clone, Copy)]
pub struct Schedule {
    pub learning_rate: f32,
    /// The fraction of the full repulsion.
    pub repulsion: f32,
    /// The weight of the newest force in Adam's first moment.
    pub first_moment_weight: f32,
    /// The weight of its square in the second.
    pub second_moment_weight: f32,
}

impl Schedule {
    /// The values for `epoch`, counting from 0, of a run of `epochs`.
    pub fn at(epoch: usize, epochs: usize) -> Self {
        let progress = epoch as f32 / epochs as f32;
        let run_length = (epochs as f32 / FULL_RUN_EPOCHS).clamp(MIN_RUN_LENGTH, 1.0);
        // (1 - β) / (1 - β^t) at step t: a moment updated with this weight needs no correction for its bias.
        let moment_weight = |beta: f32| (1.0 - beta) / (1.0 - beta.powi(epoch as i32 + 1));
        Self {
            learning_rate: INITIAL_LEARNING_RATE * run_length * (1.0 - progress).powi(2),
            repulsion: (progress / run_length).min(1.0),
            first_moment_weight: moment_weight(BETA_1),
            second_moment_weight: moment_weight(BETA_2),
        }
    }
}
