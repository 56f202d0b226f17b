//! The similarity of two points in the layout: Φ(d) = 1 / (1 + a d^(2b)), at a distance d.

// umap-learn fits the curve at 300 evenly spaced distances from 0 to 3.
const FIT_SAMPLES: u32 = 300;
const FIT_RANGE: f64 = 3.0;
const FIT_ITERATIONS: usize = 50;
/// The fraction of each Gauss-Newton step that is taken.
const DAMPING: f64 = 0.5;

/// The parameters of Φ.
#[derive(Clone, Copy, Debug)]
pub struct Curve {
    pub a: f32,
    pub b: f32,
}

impl Curve {
    /// The least-squares fit of Φ to Ψ(d) = min(1, exp(min_dist - d)), by Gauss-Newton steps in ln a and b.
    pub fn fit(min_dist: f32) -> Self {
        let mut log_a = 0.0;
        let mut b = 1.0;
        for _ in 0..FIT_ITERATIONS {
            let [log_a_step, b_step] = NormalEquations::at(log_a, b, min_dist.into()).solve();
            log_a += DAMPING * log_a_step;
            b += DAMPING * b_step;
        }
        Self { a: log_a.exp() as f32, b: b as f32 }
    }

    /// 2b a d^(2b) / (d² (1 + a d^(2b))): an edge pulls y_i towards y_j with this multiple of y_j - y_i.
    pub fn attraction(self, squared_distance: f32) -> f32 {
        let scaled = self.a * squared_distance.powf(self.b);
        2.0 * self.b * scaled / (squared_distance * (1.0 + scaled))
    }
}

/// JᵀJ step = Jᵀr, where J has the derivatives of Φ by ln a and by b, and r the residuals Ψ - Φ.
#[derive(Default)]
struct NormalEquations {
    // JᵀJ
    aa: f64,
    ab: f64,
    bb: f64,
    // Jᵀr
    ar: f64,
    br: f64,
}

impl NormalEquations {
    fn at(log_a: f64, b: f64, min_dist: f64) -> Self {
        let mut sums = Self::default();
        // At the first sample, d = 0, both curves are 1 whatever a and b are.
        for sample in 1..FIT_SAMPLES {
            let distance = FIT_RANGE * f64::from(sample) / f64::from(FIT_SAMPLES - 1);
            let similarity = 1.0 / (1.0 + (log_a + 2.0 * b * distance.ln()).exp());
            let residual = (min_dist - distance).exp().min(1.0) - similarity;
            let by_log_a = similarity * (similarity - 1.0);
            let by_b = 2.0 * distance.ln() * by_log_a;
            sums.aa += by_log_a * by_log_a;
            sums.ab += by_log_a * by_b;
            sums.bb += by_b * by_b;
            sums.ar += by_log_a * residual;
            sums.br += by_b * residual;
        }
        sums
    }

    /// The steps in ln a and in b, by Cramer's rule.
    fn solve(self) -> [f64; 2] {
        let Self { aa, ab, bb, ar, br } = self;
        let determinant = aa * bb - ab * ab;
        [(bb * ar - ab * br) / determinant, (aa * br - ab * ar) / determinant]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fit_equals_umap_learns() {
        for (min_dist, a, b) in [(0.0, 1.9328, 0.7905), (0.1, 1.5769, 0.8951), (0.5, 0.5830, 1.3342)] {
            let curve = Curve::fit(min_dist);
            assert!((curve.a - a).abs() < 1e-3 && (curve.b - b).abs() < 1e-3, "{curve:?}");
        }
    }
}
