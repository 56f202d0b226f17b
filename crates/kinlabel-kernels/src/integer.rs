//! Integer multiply-and-add steps for x86-64.
#![allow(unsafe_code)]

use super::tile::Product;

/// A tile loop that this processor can run: [`kernels`] is the only way to get one.
#[derive(Clone, Copy)]
pub struct IntegerKernel {
    pub name: &'static str,
    pub lanes: usize,
    /// Values in a word: 2 for `i16`, 4 for `i8`.
    pub word_values: usize,
    /// Whether two neighbouring products must fit in an `i16`.
    pub saturates: bool,
    run: unsafe fn(Product),
}

impl IntegerKernel {
    pub(super) fn run(&self, product: Product) {
        // SAFETY: `kernel!` yields a kernel only where every feature that its function enables was detected.
        unsafe { (self.run)(product) }
    }
}

#[cfg(target_arch = "x86_64")]
macro_rules! kernel {
    (
        $name:literal, $isa:ident + [$($feature:tt),+], $rows:literal rows, $word_values:literal values,
        saturates: $saturates:literal, |$sum:ident, $left:ident, $right:ident| $step:expr
    ) => {{
        type Words = <$isa as Isa>::I32;

        #[derive(Clone, Copy)]
        struct Step;

        impl Dot<$isa> for Step {
            #[inline(always)]
            fn step(self, _: $isa, sum: Words, left: Words, right: Words) -> Words {
                let ($sum, $left, $right) = (sum.0, left.0, right.0);
                // SAFETY: `Step` is named only in `run` below, whose features cover these instructions.
                unsafe { $step }.into()
            }

            #[inline(always)]
            fn to_float(self, isa: $isa, sum: Words) -> <$isa as Isa>::F32 {
                isa.i32().to_float(sum)
            }
        }

        $(#[target_feature(enable = $feature)])+
        fn run(product: Product) {
            product.run::<$isa, Step, $rows>($isa::new().expect("detected before"), Step);
        }

        ($isa::new().is_some() $(&& is_x86_feature_detected!($feature))+).then_some(IntegerKernel {
            name: $name,
            lanes: size_of::<Words>() / 4,
            word_values: $word_values,
            saturates: $saturates,
            run,
        })
    }};
}

/// The kernels that this processor supports, fastest first within each format.
#[cfg(target_arch = "x86_64")]
pub fn kernels() -> impl Iterator<Item = IntegerKernel> {
    use std::arch::x86_64::*;

    use rten_simd::Isa;
    use rten_simd::isa::{Avx2Isa, Avx512Isa};
    use rten_simd::ops::ToFloat;

    use super::tile::Dot;

    [
        kernel!("int8 AVX-512 VNNI", Avx512Isa + ["avx512f", "avx512vl", "avx512bw", "avx512dq", "avx512vnni"],
            6 rows, 4 values, saturates: false, |sum, left, right| _mm512_dpbusd_epi32(sum, left, right)),
        kernel!("int16 AVX-512 VNNI", Avx512Isa + ["avx512f", "avx512vl", "avx512bw", "avx512dq", "avx512vnni"],
            6 rows, 2 values, saturates: false, |sum, left, right| _mm512_dpwssd_epi32(sum, left, right)),
        kernel!("int8 AVX-VNNI", Avx2Isa + ["avx2", "fma", "avxvnni"],
            6 rows, 4 values, saturates: false, |sum, left, right| _mm256_dpbusd_avx_epi32(sum, left, right)),
        kernel!("int16 AVX-VNNI", Avx2Isa + ["avx2", "fma", "avxvnni"],
            6 rows, 2 values, saturates: false, |sum, left, right| _mm256_dpwssd_avx_epi32(sum, left, right)),
        // The vector of ones takes a register, which leaves room for five rows.
        kernel!("int8 AVX2", Avx2Isa + ["avx2", "fma"], 5 rows, 4 values, saturates: true, |sum, left, right| {
            _mm256_add_epi32(sum, _mm256_madd_epi16(_mm256_maddubs_epi16(left, right), _mm256_set1_epi16(1)))
        }),
        kernel!("int16 AVX2", Avx2Isa + ["avx2", "fma"],
            6 rows, 2 values, saturates: false, |sum, left, right| _mm256_add_epi32(sum, _mm256_madd_epi16(left, right))),
    ]
    .into_iter()
    .flatten()
}

#[cfg(not(target_arch = "x86_64"))]
pub fn kernels() -> impl Iterator<Item = IntegerKernel> {
    std::iter::empty()
}
