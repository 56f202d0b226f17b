//! UMAP's forces on sixteen points at once.
//!
//! Two points y_i and y_j at a distance d have the similarity 1 / (1 + a d^(2b)). The force on y_i is the negative
//! gradient of UMAP's cross-entropy (McInnes, Healy and Melville, 2018):
//!
//! ```text
//! attraction = -2b a d^(2b) / (d² (1 + a d^(2b)))  · (y_i - y_j)      from a neighbour
//! repulsion  =  2b / ((ε + d²) (1 + a d^(2b)))     · (y_i - y_j)      from a negative sample
//! ```

use rten_simd::ops::{BitOps, FloatOps, NumOps, ToFloat};
use rten_simd::{Isa, Simd, SimdOp};

/// Points whose forces are computed together.
pub const LANES: usize = 16;
/// One value for each of those points.
pub type Lanes = [f32; LANES];

/// The force of one pair is clipped to this along each axis, as in umap-learn.
const MAX_FORCE: f32 = 4.0;
/// ε, as in umap-learn.
const REPULSION_EPSILON: f32 = 0.001;
/// Added to every d², so that points in the same place do not divide by zero.
const MIN_SQUARED_DISTANCE: f32 = 1e-8;

/// The inputs and the output of one sum of forces. Coordinates are stored axis by axis.
pub struct Forces<'a> {
    /// The similarity's a.
    pub a: f32,
    /// The similarity's b.
    pub b: f32,
    /// The points' coordinates on each axis.
    pub points: &'a [Lanes],
    /// The weight of each point's first edge, of its second, and so on.
    pub edge_weights: &'a [Lanes],
    /// For each of those edges in turn, the neighbours' coordinates on each axis.
    pub neighbors: &'a [Lanes],
    /// For each axis, the coordinates of the points from which negative samples are drawn.
    pub negatives: &'a [Vec<f32>],
    /// Each offset draws one negative sample for every point: the one at `offset + lane`.
    pub negative_offsets: &'a [usize],
    /// For each point, the weight of each of its negative samples.
    pub negative_weights: &'a Lanes,
    /// Receives the weighted sum of the forces, on each axis.
    pub out: &'a mut [Lanes],
}

impl SimdOp for Forces<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(mut self, isa: I) {
        let zero = isa.f32().zero();
        // Arrays keep the usual dimensions in registers.
        match self.points.len() {
            2 => self.sum(isa, &mut [zero; 2], &mut [zero; 2]),
            8 => self.sum(isa, &mut [zero; 8], &mut [zero; 8]),
            dimensions => self.sum(isa, &mut vec![zero; dimensions], &mut vec![zero; dimensions]),
        }
    }
}

#[allow(clippy::needless_range_loop, reason = "constant indices keep the vectors in registers")]
impl Forces<'_> {
    /// Writes the sums to `out`.
    pub fn run(self) {
        self.dispatch();
    }

    /// `others` and `sums` are working memory, with a vector for each axis.
    #[inline(always)]
    fn sum<I: Isa>(&mut self, isa: I, others: &mut [I::F32], sums: &mut [I::F32]) {
        const ATTRACT: bool = true;
        const REPEL: bool = false;
        let floats = isa.f32();
        let dimensions = others.len();
        for first_lane in (0..LANES).step_by(floats.len()) {
            sums.fill(floats.zero());
            for (neighbors, weights) in self.neighbors.chunks_exact(dimensions).zip(self.edge_weights) {
                for axis in 0..dimensions {
                    others[axis] = floats.load(&neighbors[axis][first_lane..]);
                }
                self.add_force::<I, ATTRACT>(isa, first_lane, weights, others, sums);
            }
            for &offset in self.negative_offsets {
                for axis in 0..dimensions {
                    others[axis] = floats.load(&self.negatives[axis][offset + first_lane..]);
                }
                self.add_force::<I, REPEL>(isa, first_lane, self.negative_weights, others, sums);
            }
            for axis in 0..dimensions {
                floats.store(sums[axis], &mut self.out[axis][first_lane..]);
            }
        }
    }

    /// Adds to `sums` the force of one other point on each point. It overwrites the coordinates in `others`.
    #[inline(always)]
    fn add_force<I: Isa, const ATTRACTS: bool>(
        &self,
        isa: I,
        first_lane: usize,
        weights: &Lanes,
        others: &mut [I::F32],
        sums: &mut [I::F32],
    ) {
        let floats = isa.f32();
        let dimensions = others.len();
        let points = &self.points[..dimensions];

        let differences = others;
        let mut squared = floats.splat(MIN_SQUARED_DISTANCE);
        for axis in 0..dimensions {
            differences[axis] = floats.sub(floats.load(&points[axis][first_lane..]), differences[axis]);
            squared = floats.mul_add(differences[axis], differences[axis], squared);
        }

        let coefficient = self.coefficient::<I, ATTRACTS>(isa, squared);
        let weights = floats.load(&weights[first_lane..]);
        for axis in 0..dimensions {
            let force = floats.mul(coefficient, differences[axis]);
            let clipped = floats.clamp(force, floats.splat(-MAX_FORCE), floats.splat(MAX_FORCE));
            sums[axis] = floats.mul_add(weights, clipped, sums[axis]);
        }
    }

    /// The factor of y_i - y_j in a force, given d².
    #[inline(always)]
    fn coefficient<I: Isa, const ATTRACTS: bool>(&self, isa: I, squared: I::F32) -> I::F32 {
        let floats = isa.f32();
        // a d^(2b)
        let scaled = floats.mul(floats.splat(self.a), approximate_power(isa, squared, self.b));
        if ATTRACTS {
            let numerator = floats.mul(floats.splat(-2.0 * self.b), scaled);
            floats.div(numerator, floats.mul_add(squared, scaled, squared))
        } else {
            let softened = floats.add(squared, floats.splat(REPULSION_EPSILON));
            floats.div(floats.splat(2.0 * self.b), floats.mul_add(softened, scaled, softened))
        }
    }
}

/// `x^exponent` for a positive x, to about a hundredth, as `2^(exponent * log2(x))`.
///
/// Read as an integer, the bits of 2^e (1 + f) are 2^23 (127 + e + f). That is its logarithm, but for the gap between
/// f and log2(1 + f), which is nearly a parabola. The parabola is added going in, and taken off going out.
#[inline(always)]
fn approximate_power<I: Isa>(isa: I, x: I::F32, exponent: f32) -> I::F32 {
    /// What one step of the exponent adds to a float's bits.
    const UNIT: f32 = (1 << 23) as f32;
    const EXPONENT_BIAS: f32 = 127.0;
    /// For f from 0 to 1, log2(1 + f) is within 0.008 of f + 0.3466 f (1 - f).
    const LOG_CURVATURE: f32 = 0.3466;
    /// For f from 0 to 1, 2^f is within 0.4% of 1 + f - 0.3435 f (1 - f).
    const EXP_CURVATURE: f32 = 0.3435;
    let floats = isa.f32();

    let biased_log = floats.mul(isa.i32().to_float(x.reinterpret_cast()), floats.splat(1.0 / UNIT));
    let rough_log = floats.sub(biased_log, floats.splat(EXPONENT_BIAS));
    let log = floats.mul_add(parabola(isa, x), floats.splat(LOG_CURVATURE), rough_log);

    let rough_bits = floats.mul_add(log, floats.splat(exponent * UNIT), floats.splat(EXPONENT_BIAS * UNIT));
    let rough_power = floats.to_int_trunc(rough_bits).reinterpret_cast();
    let bits = floats.mul_add(parabola(isa, rough_power), floats.splat(-EXP_CURVATURE * UNIT), rough_bits);
    floats.to_int_trunc(bits).reinterpret_cast()
}

/// f (1 - f), where x is 2^e (1 + f).
#[inline(always)]
fn parabola<I: Isa>(isa: I, x: I::F32) -> I::F32 {
    const FRACTION_BITS: i32 = (1 << 23) - 1;
    const BITS_OF_ONE: i32 = 1f32.to_bits() as i32;
    let floats = isa.f32();
    let ints = isa.i32();
    let fraction = ints.and(x.reinterpret_cast(), ints.splat(FRACTION_BITS));
    let one_plus_f: I::F32 = ints.or(fraction, ints.splat(BITS_OF_ONE)).reinterpret_cast();
    floats.mul(floats.sub(one_plus_f, floats.one()), floats.sub(floats.splat(2.0), one_plus_f))
}

#[cfg(test)]
mod tests {
    use itertools::{Itertools, iproduct};
    use ndarray::{Array1, Array2, ArrayView1};

    use super::*;
    use crate::random_matrix;

    const A: f32 = 1.577;
    const B: f32 = 0.895;

    fn plain_force(point: ArrayView1<f32>, other: ArrayView1<f32>, attracts: bool) -> Array1<f32> {
        let difference = &point - &other;
        let squared = difference.pow2().sum();
        let numerator = if attracts { -A * squared.powf(B - 1.0) } else { 1.0 / (0.001 + squared) };
        let coefficient = 2.0 * B * numerator / (1.0 + A * squared.powf(B));
        (difference * coefficient).clamp(-4.0, 4.0)
    }

    fn by_axis(points: &Array2<f32>, first: usize) -> Vec<Lanes> {
        (0..points.ncols()).map(|axis| std::array::from_fn(|lane| points[[first + lane, axis]])).collect()
    }

    #[test]
    fn sums_equal_plain_ones_in_any_dimension_and_at_any_distance() {
        let weights: Lanes = std::array::from_fn(|lane| lane as f32 / 8.0);
        let offset = 5;
        for (dimensions, scale) in iproduct!([1, 2, 3, 8], [0.01, 1.0, 50.0]) {
            let [points, neighbors, negatives] =
                [1, 2, 3].map(|seed| random_matrix(2 * LANES, dimensions, seed) * scale);
            let mut out = vec![[0.0; LANES]; dimensions];
            let forces = Forces {
                a: A,
                b: B,
                points: &by_axis(&points, 0),
                edge_weights: &[weights; 2],
                neighbors: &[by_axis(&neighbors, 0), by_axis(&neighbors, LANES)].concat(),
                negatives: &negatives.columns().into_iter().map(|axis| axis.to_vec()).collect_vec(),
                negative_offsets: &[offset],
                negative_weights: &[0.5; LANES],
                out: &mut out,
            };
            forces.run();
            for (lane, axis) in iproduct!(0..LANES, 0..dimensions) {
                let point = points.row(lane);
                let terms = [
                    weights[lane] * plain_force(point, neighbors.row(lane), true)[axis],
                    weights[lane] * plain_force(point, neighbors.row(LANES + lane), true)[axis],
                    0.5 * plain_force(point, negatives.row(offset + lane), false)[axis],
                ];
                let error = out[axis][lane] - terms.iter().sum::<f32>();
                let tolerance = 0.02 * terms.iter().map(|term| term.abs()).sum::<f32>();
                assert!(error.abs() <= tolerance, "{dimensions} dimensions, scale {scale}: {error}");
            }
        }
    }
}
