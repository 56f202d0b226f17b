//! The inner loops: the only code with `unsafe` or vector instructions.
//!
//! Instructions are chosen at run time. Every sum is taken in an order that depends only on the sizes of the inputs,
//! so a result never depends on the number of threads.

pub mod attention;
mod csr;
pub mod dense;
pub mod factor;
pub mod forces;
mod integer;
mod library;
pub mod linear;
pub mod numbers;
mod panels;
pub mod pool;
mod quantize;
pub mod rows;
pub mod sheet;
pub mod sparse;
mod tile;
pub mod top;

use rten_simd::{Isa, SimdOp};

pub use self::csr::Sparse;

/// Compiles `work` for each instruction set and runs the best, so that its plain loops use the widest vectors.
///
/// Only inlined code is compiled anew: mark the closure, and what it calls, `#[inline(always)]`.
#[inline]
pub fn vectorized<T>(work: impl FnOnce() -> T) -> T {
    struct Work<F>(F);
    impl<T, F: FnOnce() -> T> SimdOp for Work<F> {
        type Output = T;
        #[inline(always)]
        fn eval<I: Isa>(self, _: I) -> T {
            self.0()
        }
    }
    Work(work).dispatch()
}

/// Scrambles the bits of a counter: random numbers that need no state, and so suit vectors and threads.
#[inline(always)]
pub fn scramble(mut bits: u32) -> u32 {
    bits = (bits ^ (bits >> 16)).wrapping_mul(0x7feb_352d);
    bits = (bits ^ (bits >> 15)).wrapping_mul(0x846c_a68b);
    bits ^ (bits >> 16)
}

/// Values from -1 to 1, for tests.
pub fn random_matrix(rows: usize, columns: usize, seed: u64) -> ndarray::Array2<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    ndarray::Array2::from_shape_simple_fn((rows, columns), || 2.0 * random.f32() - 1.0)
}
