//! The tile loop compiled with each integer multiply-and-add instruction of x86-64.
#![allow(unsafe_code)]

use super::quantize::Format;
use super::tile::Product;

/// A tile loop that this processor can run: [`kernels`] is the only way to get one.
#[derive(Clone, Copy)]
pub struct IntegerKernel {
    pub(super) name: &'static str,
    /// The words in one of its vectors.
    pub(super) lanes: usize,
    pub(super) format: Format,
    /// Whether the sum of two neighbouring products must fit in an `i16`.
    pub(super) saturates: bool,
    run: unsafe fn(Product),
}

impl IntegerKernel {
    pub(super) fn run(&self, product: Product) {
        // SAFETY: `kernel!` yields a kernel only where every feature that its function enables was detected.
        unsafe { (self.run)(product) }
    }
}

/// Compiles the tile loop around one `step`. Evaluates to the kernel, or to `None` if the processor lacks a feature.
#[cfg(target_arch = "x86_64")]
macro_rules! kernel {
    (
        name: $name:literal,
        isa: $isa:ident,
        features: [$($feature:tt),+],
        format: $format:expr,
        tile_rows: $rows:literal,
        saturates: $saturates:literal,
        step: |$sum:ident, $left:ident, $right:ident| $step:expr,
    ) => {{
        type Words = <$isa as Isa>::I32;

        #[derive(Clone, Copy)]
        struct Step;

        impl MultiplyAdd<$isa> for Step {
            #[inline(always)]
            fn step(self, _: $isa, sum: Words, left: Words, right: Words) -> Words {
                let $sum = sum.0;
                let $left = left.0;
                let $right = right.0;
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

        let supported = $isa::new().is_some() $(&& is_x86_feature_detected!($feature))+;
        let lanes = size_of::<Words>() / size_of::<u32>();
        supported.then_some(IntegerKernel { name: $name, lanes, format: $format, saturates: $saturates, run })
    }};
}

/// The kernels that this processor supports, fastest first within each format.
#[cfg(target_arch = "x86_64")]
pub fn kernels() -> impl Iterator<Item = IntegerKernel> {
    use std::arch::x86_64::*;

    use rten_simd::Isa;
    use rten_simd::isa::{Avx2Isa, Avx512Isa};
    use rten_simd::ops::ToFloat;

    use super::tile::MultiplyAdd;

    let candidates = [
        kernel! {
            name: "int8 AVX-512 VNNI",
            isa: Avx512Isa,
            features: ["avx512f", "avx512vl", "avx512bw", "avx512dq", "avx512vnni"],
            format: Format::Int8,
            tile_rows: 6,
            saturates: false,
            step: |sum, left, right| _mm512_dpbusd_epi32(sum, left, right),
        },
        kernel! {
            name: "int16 AVX-512 VNNI",
            isa: Avx512Isa,
            features: ["avx512f", "avx512vl", "avx512bw", "avx512dq", "avx512vnni"],
            format: Format::Int16,
            tile_rows: 6,
            saturates: false,
            step: |sum, left, right| _mm512_dpwssd_epi32(sum, left, right),
        },
        kernel! {
            name: "int8 AVX-VNNI",
            isa: Avx2Isa,
            features: ["avx2", "fma", "avxvnni"],
            format: Format::Int8,
            tile_rows: 6,
            saturates: false,
            step: |sum, left, right| _mm256_dpbusd_avx_epi32(sum, left, right),
        },
        kernel! {
            name: "int16 AVX-VNNI",
            isa: Avx2Isa,
            features: ["avx2", "fma", "avxvnni"],
            format: Format::Int16,
            tile_rows: 6,
            saturates: false,
            step: |sum, left, right| _mm256_dpwssd_avx_epi32(sum, left, right),
        },
        kernel! {
            name: "int8 AVX2",
            isa: Avx2Isa,
            features: ["avx2", "fma"],
            format: Format::Int8,
            // The vector of ones takes a register, which leaves room for five rows.
            tile_rows: 5,
            saturates: true,
            step: |sum, left, right| {
                let pair_sums = _mm256_maddubs_epi16(left, right);
                _mm256_add_epi32(sum, _mm256_madd_epi16(pair_sums, _mm256_set1_epi16(1)))
            },
        },
        kernel! {
            name: "int16 AVX2",
            isa: Avx2Isa,
            features: ["avx2", "fma"],
            format: Format::Int16,
            tile_rows: 6,
            saturates: false,
            step: |sum, left, right| _mm256_add_epi32(sum, _mm256_madd_epi16(left, right)),
        },
    ];
    candidates.into_iter().flatten()
}

/// Other processors have no integer kernel of ours.
#[cfg(not(target_arch = "x86_64"))]
pub fn kernels() -> impl Iterator<Item = IntegerKernel> {
    std::iter::empty()
}
