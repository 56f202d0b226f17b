//! Learns what a collection's subjects look like, from the most novel patch of each frame.
//!
//! Most of those lie on a subject, and the rest on anything at all. So Fisher's discriminant between them and patches
//! in general, `w = C^-1 (m_peaks - m)`, tells an animal from a swaying branch.

use itertools::{Itertools, iproduct};
use kinlabel_kernels::{dense, factor, random, rows};
use ndarray::{Array1, Array2, Axis, aview1};

use super::patches::{DIMENSIONS, Patches};
use crate::data::Appearance;

/// The frames from which m and C are taken, and the step between their patches, which is prime to a row's length.
const SAMPLE: usize = 1024;
const PATCH_STEP: usize = 7;
/// The part of its mean variance that is added to C's diagonal.
const SHRINKAGE: f32 = 0.1;
/// Keeps a collection in which nothing differs from dividing by zero.
const TINY: f32 = 1e-9;

/// A frame's most novel patch.
pub struct Peak {
    pub patch: usize,
    /// How far its novelty lies above that of the frame's other patches.
    pub prominence: f32,
}

impl Appearance {
    /// There is one of `peaks` for each of the `frames`.
    pub(super) fn fit(frames: &[Patches], peaks: &[Peak]) -> Self {
        let sample = iproduct!(random::sample(frames.len(), SAMPLE), (0..Patches::COUNT).step_by(PATCH_STEP));
        let tokens = Array2::from(sample.map(|(frame, patch)| frames[frame].token(patch)).collect_vec());
        let mean = factor::mean_row(tokens.view());
        let centred = tokens - &mean;
        let covariance = dense::product(centred.t(), centred.view()) / centred.nrows() as f32;

        // Most frames may be empty, and their faint peaks must count for little.
        let mut difference = Array1::zeros(DIMENSIONS);
        let mut total_weight = TINY;
        for (frame, peak) in frames.iter().zip(peaks) {
            let weight = peak.prominence.powi(2);
            difference.scaled_add(weight, &(&aview1(&frame.token(peak.patch)) - &mean));
            total_weight += weight;
        }
        difference /= total_weight;

        let ridge = SHRINKAGE * covariance.diag().sum() / DIMENSIONS as f32 + TINY;
        let direction = factor::solve(covariance.view(), ridge, difference.view().insert_axis(Axis(1))).into_flat();
        let weights = &direction / (direction.dot(&difference) + TINY);
        Self { offset: -weights.dot(&mean), weights: weights.to_vec() }
    }

    /// Whether it has the shape and the numbers of one that was fitted. A stored one may not.
    pub fn is_usable(&self) -> bool {
        self.weights.len() == DIMENSIONS
            && self.weights.iter().chain([&self.offset]).all(|value| value.abs() < 1.0 / TINY)
    }

    /// How like a subject a patch is: 0 if no more than patches in general, and 1 if as much as the peaks.
    pub(super) fn likeness(&self, frame: &Patches, patch: usize) -> f32 {
        (rows::dot(&self.weights, &frame.token(patch)) + self.offset).max(0.0)
    }
}
