//! Tells whether pictures come from fixed cameras, from the fine texture of a sample of them.
//!
//! Photos that are merely composed alike agree in their broad shapes. Only frames of one camera have the same stones
//! and twigs in the same places.

use itertools::{Itertools, iproduct};
use kinlabel_kernels::{random, rows};
use rayon::prelude::*;

use crate::data::statistics::median;

/// The size in pixels of the grey picture that a [`Sketch`] is made of.
pub const SKETCH_WIDTH: usize = 80;
pub const SKETCH_HEIGHT: usize = 60;
/// A picture with a shorter side than this has no part that is worth cropping.
pub const SMALLEST_FRAME: u32 = 128;
/// The side of the blocks that are compared one by one.
const BLOCK: usize = 10;
/// A block is flat if its detail has a root mean square of fewer grey levels than this.
const FLAT_BELOW: f32 = 0.25;
/// Two pictures show one scene if half of their blocks have this correlation. Unrelated ones stay below 0.25.
const SAME_SCENE: f32 = 0.4;
/// They are copies, and so say nothing of the camera, if all their blocks have this correlation.
const COPY: f32 = 0.9;
/// A frame of a fixed camera has at least this many others of its scene. Bursts and augmented copies have fewer.
const FEWEST_OTHER_FRAMES: usize = 6;
/// The cameras are fixed if this fraction of the pictures are such frames.
const LEAST_FRACTION: f64 = 1.0 / 3.0;
/// The sample has this many pictures at least, and this many times the root of their number. Then two frames of one
/// scene meet in it about as often in a large collection as in a small one.
const SMALLEST_SAMPLE: usize = 384;
const SAMPLE_PER_ROOT: usize = 8;
/// The pictures of the sample that are compared with all the others in it.
const PROBES: usize = 192;

/// The detail of a picture: each block less its local mean, scaled to length 1. A flat block is all zeros.
///
/// The outermost blocks are left out, since borders, captions and round masks are alike in unrelated pictures.
pub struct Sketch(Vec<[f32; BLOCK * BLOCK]>);

impl Sketch {
    /// `grey` has [`SKETCH_HEIGHT`] rows of [`SKETCH_WIDTH`] pixels.
    pub fn new(grey: &[u8]) -> Self {
        let at = |(y, x): (usize, usize)| f32::from(grey[y * SKETCH_WIDTH + x]);
        let detail =
            |y: usize, x: usize| at((y, x)) - iproduct!(y - 1..=y + 1, x - 1..=x + 1).map(at).sum::<f32>() / 9.0;
        let block = |(row, column): (usize, usize)| {
            let mut values = std::array::from_fn(|at| detail(BLOCK * row + at / BLOCK, BLOCK * column + at % BLOCK));
            if rows::dot(&values, &values).sqrt() < FLAT_BELOW * BLOCK as f32 {
                values.fill(0.0);
            }
            rows::normalize(&mut values);
            values
        };
        Self(iproduct!(1..SKETCH_HEIGHT / BLOCK - 1, 1..SKETCH_WIDTH / BLOCK - 1).map(block).collect())
    }

    fn is_other_frame_of(&self, other: &Self) -> bool {
        let pairs = self.0.iter().zip(&other.0);
        let correlations = pairs.clone().map(|(own, other)| rows::dot(own, other)).collect_vec();
        let is_flat = |block: &[f32]| rows::max_abs(block) == 0.0;
        let agrees = |((own, other), &correlation): ((&[f32; _], &[f32; _]), &f32)| {
            correlation >= COPY || (is_flat(own) && is_flat(other))
        };
        let is_copy = pairs.zip(&correlations).all(agrees);
        !is_copy && median(correlations) >= SAME_SCENE
    }
}

/// Which of this many pictures to sketch. None, if they are too few to show a fixed camera.
pub fn sample(pictures: usize) -> Vec<usize> {
    if pictures <= FEWEST_OTHER_FRAMES {
        return Vec::new();
    }
    random::sample(pictures, SMALLEST_SAMPLE.max(SAMPLE_PER_ROOT * pictures.isqrt()))
}

/// Whether a collection of this many `pictures` comes from fixed cameras. A picture of the [`sample`] that cannot be
/// read, or is too small, has no sketch.
pub fn are_fixed_cameras(sample: &[Option<Sketch>], pictures: usize) -> bool {
    let fewest_in_sample = (FEWEST_OTHER_FRAMES * sample.len()).div_ceil(pictures.max(1));
    let is_frame = |&&probe: &&usize| {
        let Some(own) = &sample[probe] else { return false };
        let other_frames = sample.iter().flatten().filter(|other| own.is_other_frame_of(other));
        other_frames.take(fewest_in_sample).count() == fewest_in_sample
    };
    let probes = random::sample(sample.len(), PROBES);
    let frames = probes.par_iter().filter(is_frame).count();
    frames > 0 && frames as f64 >= LEAST_FRACTION * probes.len() as f64
}

#[cfg(test)]
mod tests {
    use kinlabel_kernels::random_matrix;

    use super::*;

    /// A picture with the texture of `scene`, but for where `is_own` says that it has that of its `number`.
    fn picture(scene: usize, number: usize, is_own: impl Fn(f32, f32) -> bool) -> Option<Sketch> {
        let [shared, own] = [scene, 1000 + number].map(|seed| random_matrix(SKETCH_HEIGHT, SKETCH_WIDTH, seed as u64));
        let exposure = 20.0 + (number % 40) as f32;
        let pixel = |(y, x): (usize, usize)| {
            let texture = if is_own(x as f32, y as f32) { &own } else { &shared };
            (100.0 + exposure * texture[[y, x]]) as u8
        };
        Some(Sketch::new(&iproduct!(0..SKETCH_HEIGHT, 0..SKETCH_WIDTH).map(pixel).collect_vec()))
    }

    fn judged(pictures: usize, picture: impl Fn(usize) -> Option<Sketch>) -> bool {
        are_fixed_cameras(&sample(pictures).into_iter().map(picture).collect_vec(), pictures)
    }

    fn frame(scene: usize, number: usize) -> Option<Sketch> {
        picture(scene, number, |x, y| (x - (15 + number % 50) as f32).hypot(y - 30.0) < 8.0)
    }

    #[test]
    fn frames_of_few_or_many_cameras_are_recognised() {
        assert!(judged(8, |number| frame(0, number)));
        assert!(judged(600, |number| frame(number % 40, number)));
        assert!(judged(20_000, |number| frame(number / 40, number)));
    }

    #[test]
    fn other_collections_are_not() {
        assert!(!judged(100, |number| frame(number, number)), "unrelated photos");
        assert!(!judged(900, |number| frame(number / 3, number)), "bursts");
        assert!(!judged(100, |number| picture(number / 20, number, |_, _| false)), "copies");
        assert!(!judged(100, |number| picture(0, number, |x, y| (x - 40.0).hypot(y - 30.0) < 29.0)), "a round mask");
        assert!(!judged(100, |_| Some(Sketch::new(&[7; SKETCH_WIDTH * SKETCH_HEIGHT]))), "blank pictures");
        assert!(!judged(100, |_| None), "unreadable pictures");
        assert!(!judged(5, |number| frame(0, number)), "too few frames");
    }
}
