//! Tries a faster arithmetic on a checkpoint that has not been measured.

use kinlabel_kernels::{hash32, rows};
use rayon::prelude::*;

use crate::backend::{Backend, Executor};
use crate::checkpoint::Checkpoint;
use crate::decode::Picture;
use crate::error::Result;
use crate::input::Input;

/// The least cosine between two sets of features that counts as agreement.
const MIN_COSINE: f32 = 0.9999;
/// The side of the test pictures, in pixels.
const SIDE: u32 = 256;

/// Whether `candidate` gives the features that `reference` does, on noise and on a smooth picture.
///
/// `weights` is the content of the checkpoint's weights files. One backend is loaded at a time.
///
/// # Errors
/// As [`Checkpoint::load`] and [`Executor::run`].
pub fn backends_agree(
    checkpoint: &Checkpoint,
    weights: &[&[u8]],
    reference: &dyn Backend,
    candidate: &dyn Backend,
) -> Result<bool> {
    let inputs = [noise(), gradient()].map(|picture| checkpoint.preprocessing().apply(&picture));
    let features_on = |backend| -> Result<Vec<Vec<f32>>> {
        let executor = checkpoint.load(weights, backend)?;
        inputs.par_iter().map(|input| unit_features(executor.as_ref(), input)).collect()
    };
    let expected = features_on(reference)?;
    let found = features_on(candidate)?;
    Ok(expected.iter().zip(&found).all(|(expected, found)| rows::dot(expected, found) >= MIN_COSINE))
}

fn unit_features(executor: &dyn Executor, input: &Input) -> Result<Vec<f32>> {
    let outputs = executor.run(std::slice::from_ref(input))?;
    let mut features: Vec<f32> = outputs.into_iter().flatten().collect();
    rows::normalize(&mut features);
    Ok(features)
}

fn noise() -> Picture {
    test_picture(|x, y, channel| hash32(3 * (y * SIDE + x) + channel) as u8)
}

/// Brightness grows with `x * y`, wrapping around a few times, and a little differently in each channel.
fn gradient() -> Picture {
    test_picture(|x, y, channel| ((x + 16 * channel) * y / 64) as u8)
}

fn test_picture(sample: impl Fn(u32, u32, u32) -> u8) -> Picture {
    let pixel = |x, y| image::Rgb([0, 1, 2].map(|channel| sample(x, y, channel)));
    image::RgbImage::from_fn(SIDE, SIDE, pixel).into()
}
