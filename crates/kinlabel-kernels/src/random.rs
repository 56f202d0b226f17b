//! Random numbers that are the same on every run.

use ndarray::Array2;

/// Hashes a counter: random numbers that need no state, and so suit vectors and threads.
///
/// The shifts and multipliers are those of Chris Wellons's `lowbias32`.
#[inline(always)]
pub fn hash32(mut bits: u32) -> u32 {
    bits = (bits ^ (bits >> 16)).wrapping_mul(0x7feb_352d);
    bits = (bits ^ (bits >> 15)).wrapping_mul(0x846c_a68b);
    bits ^ (bits >> 16)
}

/// At most `count` distinct numbers below `items`, in increasing order.
pub fn sample(items: usize, count: usize) -> Vec<usize> {
    let mut chosen = fastrand::Rng::with_seed(0).choose_multiple(0..items, count.min(items));
    chosen.sort_unstable();
    chosen
}

/// Uniform values from -1 to 1, for tests.
pub fn random_matrix(rows: usize, columns: usize, seed: u64) -> Array2<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    Array2::from_shape_simple_fn((rows, columns), || 2.0 * random.f32() - 1.0)
}
