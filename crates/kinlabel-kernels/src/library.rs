//! A layer's products through `rten-gemm`, which has kernels for more processors than we do.

use itertools::izip;
use rten_gemm::{GemmExecutor, GemmInT, GemmInputA, GemmInputB, GemmOptions, GemmOutT, PackedBMatrix};
use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};
use rten_tensor::NdTensorView;

use super::tile::{Product, load_up_to, store_up_to};
use super::vectorized;

const WORD_BYTES: usize = size_of::<u32>();

/// `rows` rows of `depth` words each, which start `stride` words apart.
#[derive(Clone, Copy)]
pub struct WordRows<'a> {
    pub words: &'a [f32],
    pub rows: usize,
    pub depth: usize,
    pub stride: usize,
}

impl<'a> WordRows<'a> {
    fn as_floats(self) -> NdTensorView<'a, f32, 2> {
        NdTensorView::from_slice_with_strides([self.rows, self.depth], self.words, [self.stride, 1])
            .expect("the caller sized the words")
    }

    fn as_bytes<Byte: bytemuck::Pod>(self) -> NdTensorView<'a, Byte, 2> {
        let shape = [self.rows, WORD_BYTES * self.depth];
        let strides = [WORD_BYTES * self.stride, 1];
        NdTensorView::from_slice_with_strides(shape, bytemuck::cast_slice(self.words), strides)
            .expect("the caller sized the words")
    }
}

/// Whether this processor's `i8` kernel adds two neighbouring products in an `i16`.
pub fn int8_saturates() -> bool {
    GemmExecutor::<u8, i8, i32>::new().may_saturate()
}

/// Packs `f32` weights that have a row for each output.
pub fn pack_f32(weights: WordRows) -> PackedBMatrix<f32> {
    GemmExecutor::<f32>::new().prepack_b(weights.as_floats().transposed())
}

/// Packs `i8` weights that have a row for each output.
pub fn pack_int8(weights: WordRows) -> PackedBMatrix<i8> {
    GemmExecutor::<u8, i8, i32>::new().prepack_b(weights.as_bytes().transposed())
}

/// Carries out `product` with `left` and `weights` in place of its own two sides.
pub fn multiply_f32(mut product: Product, left: WordRows, weights: &PackedBMatrix<f32>) {
    let beta = if product.accumulate { 1.0 } else { 0.0 };
    let out = product.out.as_slice_mut().expect("standard layout");
    gemm(left.as_floats(), weights, out, beta);
    BiasAndActivation(product).dispatch();
}

/// The same for quantised sides. `sums` is working memory.
pub fn multiply_int8(mut product: Product, left: WordRows, weights: &PackedBMatrix<i8>, sums: &mut Vec<i32>) {
    let columns = product.out.ncols();
    sums.resize(left.rows * columns, 0);
    gemm::<u8, i8, i32>(left.as_bytes(), weights, sums, 0);

    let scales = product.scales.expect("integer products have scales");
    let accumulate = product.accumulate;
    let out = product.out.as_slice_mut().expect("standard layout");
    vectorized(
        #[inline(always)]
        || {
            for (out, sums, row) in izip!(out.chunks_mut(columns), sums.chunks(columns), scales.rows) {
                for (out, &sum, column_scale, column_sum) in izip!(out, sums, scales.columns, scales.column_sums) {
                    let dequantized = (sum as f32 * row.scale + row.offset * column_sum) * column_scale;
                    let previous = if accumulate { *out } else { 0.0 };
                    *out = dequantized + previous;
                }
            }
        },
    );
    BiasAndActivation(product).dispatch();
}

/// `out = left * right + beta * out`.
fn gemm<A: GemmInT, B: GemmInT, C: GemmOutT>(left: NdTensorView<A, 2>, right: &PackedBMatrix<B>, out: &mut [C], beta: C)
where
    GemmExecutor<A, B, C>: Default,
{
    let options = GemmOptions { beta, ..GemmOptions::default() };
    GemmExecutor::new()
        .gemm(out, GemmInputA::Unpacked(left), GemmInputB::Packed(right), options)
        .expect("the layer's shapes agree");
}

/// Ends a product that has a bias, as the last block of a layer does: `out = activation(out + bias)`.
struct BiasAndActivation<'a>(Product<'a>);

impl SimdOp for BiasAndActivation<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let Product { mut out, bias: Some(bias), activation, .. } = self.0 else { return };
        let lanes = isa.f32().len();
        for row in out.rows_mut() {
            let row = row.into_slice().expect("contiguous rows");
            for (out, bias) in row.chunks_mut(lanes).zip(bias.chunks(lanes)) {
                let sum = isa.f32().add(load_up_to(isa, out), load_up_to(isa, bias));
                store_up_to(isa, activation.apply(isa, sum), out);
            }
        }
    }
}
