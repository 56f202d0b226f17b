//! The similarity of two points in the layout, `1 / (1 + a d^(2b))`, and the forces that follow from it.

#[derive(Clone, Copy, Debug)]
pub struct Curve {
    pub a: f32,
    pub b: f32,
}

impl Curve {
    /// The least-squares fit to a similarity that is 1 up to `min_dist` and then falls exponentially.
    pub fn fit(min_dist: f32) -> Self {
        let (mut log_a, mut b) = (0.0f64, 1.0f64);
        for _ in 0..50 {
            // A Gauss-Newton step.
            let [mut aa, mut ab, mut bb, mut a_error, mut b_error] = [0.0; 5];
            for distance in (1..300).map(|step| 3.0 * f64::from(step) / 299.0) {
                let similarity = 1.0 / (1.0 + (log_a + 2.0 * b * distance.ln()).exp());
                let error = (f64::from(min_dist) - distance).exp().min(1.0) - similarity;
                let by_a = similarity * (similarity - 1.0);
                let by_b = 2.0 * distance.ln() * by_a;
                (aa, ab, bb) = (aa + by_a * by_a, ab + by_a * by_b, bb + by_b * by_b);
                (a_error, b_error) = (a_error + by_a * error, b_error + by_b * error);
            }
            let determinant = aa * bb - ab * ab;
            log_a += 0.5 * (bb * a_error - ab * b_error) / determinant;
            b += 0.5 * (aa * b_error - ab * a_error) / determinant;
        }
        Self { a: log_a.exp() as f32, b: b as f32 }
    }

    /// The force along an edge, for each unit of the difference between its ends.
    pub fn attraction(self, squared: f32) -> f32 {
        let scaled = self.a * squared.powf(self.b);
        -2.0 * self.b * scaled / (squared * (1.0 + scaled))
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
