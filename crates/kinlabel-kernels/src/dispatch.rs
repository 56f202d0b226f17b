//! Runs plain loops with the best instruction set that the processor has.

use rten_simd::{Isa, SimdOp};

/// Compiles `work` for each instruction set and runs the best, so that its plain loops use the widest vectors.
///
/// Only inlined code is compiled anew: mark the closure, and what it calls, `#[inline(always)]`.
#[inline]
pub fn vectorized<T>(work: impl FnOnce() -> T) -> T {
    Work(work).dispatch()
}

struct Work<F>(F);

impl<T, F: FnOnce() -> T> SimdOp for Work<F> {
    type Output = T;

    #[inline(always)]
    fn eval<I: Isa>(self, _: I) -> T {
        self.0()
    }
}
