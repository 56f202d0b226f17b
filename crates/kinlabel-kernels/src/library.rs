//! A layer's products through `rten-gemm`, which has kernels for more processors than we do.

use rten_gemm::{GemmExecutor, GemmInT, GemmInputA, GemmInputB, GemmOptions, GemmOutT, PackedBMatrix};
use rten_simd::ops::NumOps;
use rten_simd::{Isa, SimdOp};
use rten_tensor::NdTensorView;

use super::tile::{Product, load_up_to, store_up_to};
use super::vectorized;

fn view<T>(values: &[T], shape: [usize; 2], strides: [usize; 2]) -> NdTensorView<'_, T, 2> {
    NdTensorView::from_slice_with_strides(shape, values, strides).expect("the caller sized the values")
}

/// Packs `outputs` rows of `depth` words that lie `stride` words apart.
pub fn pack_floats(words: &[f32], [depth, outputs]: [usize; 2], stride: usize) -> PackedBMatrix<f32> {
    GemmExecutor::<f32>::new().prepack_b(view(words, [depth, outputs], [1, stride]))
}

pub fn pack_bytes(words: &[f32], [depth, outputs]: [usize; 2], stride: usize) -> PackedBMatrix<i8> {
    GemmExecutor::<u8, i8, i32>::new().prepack_b(view(
        bytemuck::cast_slice(words),
        [4 * depth, outputs],
        [1, 4 * stride],
    ))
}

fn multiply<A: GemmInT, B: GemmInT, C: GemmOutT>(
    left: NdTensorView<A, 2>,
    right: &PackedBMatrix<B>,
    out: &mut [C],
    beta: C,
) where
    GemmExecutor<A, B, C>: Default,
{
    let options = GemmOptions { beta, ..GemmOptions::default() };
    let done = GemmExecutor::new().gemm(out, GemmInputA::Unpacked(left), GemmInputB::Packed(right), options);
    done.expect("the layer's shapes agree");
}

/// Carries out `product`, whose left-hand rows lie `stride` apart in `words`.
pub fn floats(mut product: Product, words: &[f32], stride: usize, weights: &PackedBMatrix<f32>) {
    let left = view(words, product.left.dim().into(), [stride, 1]);
    let out = product.out.as_slice_mut().expect("standard layout");
    multiply(left, weights, out, f32::from(product.accumulate));
    Finish(product).dispatch();
}

pub fn bytes(mut product: Product, words: &[f32], stride: usize, weights: &PackedBMatrix<i8>, sums: &mut Vec<i32>) {
    let ((rows, depth), columns) = (product.left.dim(), product.out.ncols());
    sums.resize(rows * columns, 0);
    multiply::<u8, i8, i32>(view(bytemuck::cast_slice(words), [rows, 4 * depth], [4 * stride, 1]), weights, sums, 0);
    let (scales, accumulate) = (product.scales.expect("integer products have scales"), product.accumulate);
    let out = product.out.as_slice_mut().expect("standard layout");
    vectorized(
        #[inline(always)]
        || {
            for (out, sums, row) in itertools::izip!(out.chunks_mut(columns), sums.chunks(columns), scales.rows) {
                for (out, &sum, scale, total) in itertools::izip!(out, sums, scales.columns, scales.column_sums) {
                    *out = (sum as f32 * row.scale + row.offset * total) * scale + if accumulate { *out } else { 0.0 };
                }
            }
        },
    );
    Finish(product).dispatch();
}

/// Adds the bias and applies the activation.
struct Finish<'a>(Product<'a>);

impl SimdOp for Finish<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(mut self, isa: I) {
        let Some(bias) = self.0.bias else { return };
        let lanes = rten_simd::ops::BitOps::len(isa.f32());
        for row in self.0.out.rows_mut() {
            for (out, bias) in row.into_slice().expect("contiguous rows").chunks_mut(lanes).zip(bias.chunks(lanes)) {
                let sum = isa.f32().add(load_up_to(isa, out), load_up_to(isa, bias));
                store_up_to(isa, self.0.activation.apply(isa, sum), out);
            }
        }
    }
}
