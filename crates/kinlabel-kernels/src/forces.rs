//! UMAP's forces on sixteen points at once, for a similarity of `1 / (1 + a d^(2b))`.

use rten_simd::ops::{BitOps, FloatOps, NumOps, ToFloat};
use rten_simd::{Isa, Simd, SimdOp};

pub const LANES: usize = 16;
pub type Lanes = [f32; LANES];

/// No pair pushes or pulls harder than this along an axis.
const LIMIT: f32 = 4.0;

pub struct Forces<'a> {
    pub a: f32,
    pub b: f32,
    /// The points' coordinates on each axis.
    pub own: &'a [Lanes],
    /// The weight of each point's first edge, of its second, and so on.
    pub pulls: &'a [Lanes],
    /// For each of those edges, the coordinates of its far ends on each axis.
    pub ends: &'a [Lanes],
    /// For each axis, the coordinates of other points.
    pub crowd: &'a [Vec<f32>],
    /// From each of these places in the crowd on, sixteen push, one on each point.
    pub pushers: &'a [usize],
    pub push: &'a Lanes,
    /// The sum on each axis.
    pub out: &'a mut [Lanes],
}

impl Forces<'_> {
    pub fn run(self) {
        self.dispatch();
    }

    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant indices keep the vectors in registers")]
    fn sum<I: Isa>(&mut self, isa: I, others: &mut [I::F32], sums: &mut [I::F32]) {
        let (floats, lanes, dimensions) = (isa.f32(), isa.f32().len(), others.len());
        for first in (0..LANES).step_by(lanes) {
            sums.fill(floats.zero());
            for (ends, pulls) in self.ends.chunks_exact(dimensions).zip(self.pulls) {
                for axis in 0..dimensions {
                    others[axis] = floats.load(&ends[axis][first..]);
                }
                self.add::<I, true>(isa, first, pulls, others, sums);
            }
            for &pusher in self.pushers {
                for axis in 0..dimensions {
                    others[axis] = floats.load(&self.crowd[axis][pusher + first..]);
                }
                self.add::<I, false>(isa, first, self.push, others, sums);
            }
            for axis in 0..dimensions {
                floats.store(sums[axis], &mut self.out[axis][first..]);
            }
        }
    }

    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant indices keep the vectors in registers")]
    fn add<I: Isa, const PULLS: bool>(
        &self,
        isa: I,
        first: usize,
        weights: &Lanes,
        others: &mut [I::F32],
        sums: &mut [I::F32],
    ) {
        let (floats, own) = (isa.f32(), &self.own[..others.len()]);
        let mut squared = floats.splat(1e-8);
        for axis in 0..others.len() {
            others[axis] = floats.sub(floats.load(&own[axis][first..]), others[axis]);
            squared = floats.mul_add(others[axis], others[axis], squared);
        }
        let scaled = floats.mul(floats.splat(self.a), power(isa, squared, self.b));
        let (above, below) = match PULLS {
            true => (floats.mul(floats.splat(-2.0 * self.b), scaled), squared),
            false => (floats.splat(2.0 * self.b), floats.add(squared, floats.splat(0.001))),
        };
        let (strength, weights) =
            (floats.div(above, floats.mul_add(below, scaled, below)), floats.load(&weights[first..]));
        for axis in 0..others.len() {
            let force = floats.clamp(floats.mul(strength, others[axis]), floats.splat(-LIMIT), floats.splat(LIMIT));
            sums[axis] = floats.mul_add(weights, force, sums[axis]);
        }
    }
}

impl SimdOp for Forces<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(mut self, isa: I) {
        let zero = isa.f32().zero();
        match self.own.len() {
            2 => self.sum(isa, &mut [zero; 2], &mut [zero; 2]),
            8 => self.sum(isa, &mut [zero; 8], &mut [zero; 8]),
            size => self.sum(isa, &mut vec![zero; size], &mut vec![zero; size]),
        }
    }
}

/// `x^exponent` to about a hundredth.
///
/// A float's bits are its logarithm but for a parabola in the mantissa, which is added going in and taken off going out.
#[inline(always)]
fn power<I: Isa>(isa: I, x: I::F32, exponent: f32) -> I::F32 {
    const UNIT: f32 = (1 << 23) as f32;
    let floats = isa.f32();
    let bits = floats.mul(isa.i32().to_float(x.reinterpret_cast()), floats.splat(1.0 / UNIT));
    let logarithm = floats.mul_add(parabola(isa, x), floats.splat(0.3466), floats.sub(bits, floats.splat(127.0)));
    let biased = floats.mul_add(logarithm, floats.splat(exponent * UNIT), floats.splat(127.0 * UNIT));
    let rough = floats.to_int_trunc(biased).reinterpret_cast();
    floats.to_int_trunc(floats.mul_add(parabola(isa, rough), floats.splat(-0.3435 * UNIT), biased)).reinterpret_cast()
}

/// `f (1 - f)`, where `f` is the fraction in the mantissa.
#[inline(always)]
fn parabola<I: Isa>(isa: I, x: I::F32) -> I::F32 {
    let (floats, ints) = (isa.f32(), isa.i32());
    let mantissa: I::F32 =
        ints.or(ints.and(x.reinterpret_cast(), ints.splat(0x007f_ffff)), ints.splat(0x3f80_0000)).reinterpret_cast();
    floats.mul(floats.sub(mantissa, floats.one()), floats.sub(floats.splat(2.0), mantissa))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random_matrix;

    #[test]
    fn sums_equal_plain_ones_in_any_dimension_and_at_any_distance() {
        for (dimensions, scale) in itertools::iproduct!([1, 2, 3, 8], [0.01, 1.0, 50.0]) {
            let [own, ends, crowd] = [1, 2, 3].map(|seed| random_matrix(2 * LANES, dimensions, seed) * scale);
            let (a, b, weights): (f32, f32, Lanes) = (1.577, 0.895, std::array::from_fn(|lane| lane as f32 / 8.0));
            let axes = |points: &ndarray::Array2<f32>, first: usize| -> Vec<Lanes> {
                (0..dimensions).map(|axis| std::array::from_fn(|lane| points[[first + lane, axis]])).collect()
            };
            let mut out = vec![[0.0; LANES]; dimensions];
            Forces {
                a,
                b,
                own: &axes(&own, 0),
                pulls: &[weights; 2],
                ends: &[axes(&ends, 0), axes(&ends, LANES)].concat(),
                crowd: &crowd.columns().into_iter().map(|axis| axis.to_vec()).collect::<Vec<_>>(),
                pushers: &[5],
                push: &[0.5; LANES],
                out: &mut out,
            }
            .run();
            for (lane, axis) in itertools::iproduct!(0..LANES, 0..dimensions) {
                let force = |other: ndarray::ArrayView1<f32>, pulls: bool| {
                    let squared = (&own.row(lane) - &other).pow2().sum();
                    let strength = if pulls { -a * squared.powf(b - 1.0) } else { 1.0 / (0.001 + squared) };
                    (2.0 * b * strength / (1.0 + a * squared.powf(b)) * (own[[lane, axis]] - other[axis]))
                        .clamp(-4.0, 4.0)
                };
                let [first, second] = [lane, lane + LANES].map(|end| weights[lane] * force(ends.row(end), true));
                let push = 0.5 * force(crowd.row(5 + lane), false);
                assert!(
                    (out[axis][lane] - first - second - push).abs() <= 0.02 * (first.abs() + second.abs() + push.abs())
                );
            }
        }
    }
}
