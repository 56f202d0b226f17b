//! 95% intervals for a number of items, each of which counts with a known probability.
//!
//! Two things can go wrong. Each item may fall either way. And all the probabilities may be too high or too low
//! together, which is taken as one normal error in their log-odds.

use std::ops::AddAssign;

use super::novelty::Novelty;

/// The normal quantile of a two-sided 95% interval.
pub const Z_95: f64 = 1.96;
/// The normal approximation fails for very few items, so this many are added to either side.
const SLACK: f64 = 1.5;

/// The factor on the odds at the upper end of the interval, if their shared error has this standard deviation.
pub fn odds_factor(deviation: f32) -> f64 {
    (Z_95 * f64::from(deviation)).exp()
}

/// The probability whose odds are `factor` times as large.
fn with_odds_times(probability: f64, factor: f64) -> f64 {
    probability * factor / (1.0 - probability + probability * factor)
}

/// Sums over some items.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub items: f64,
    pub expected: f64,
    /// What is expected with the shared error at either end.
    low: f64,
    high: f64,
    variance: f64,
}

impl Tally {
    /// Adds identical items, which fall the same way. They count with this probability `if_known`, and not at all if
    /// they are of a class without labels. The lower end takes that to be as likely as it may be, and the upper end rules it
    /// out, since a known class can have a part that no label has reached.
    pub fn add(&mut self, items: f64, if_known: f32, odds_factor: f64, novelty: Novelty) {
        let if_known = f64::from(if_known);
        let probability = if_known * f64::from(1.0 - novelty.likely);
        self.items += items;
        self.expected += items * probability;
        self.low += items * f64::from(1.0 - novelty.at_most) * with_odds_times(if_known, odds_factor.recip());
        self.high += items * with_odds_times(if_known, odds_factor);
        self.variance += items * items * probability * (1.0 - probability);
    }

    pub fn interval(&self) -> [f64; 2] {
        let by_chance = Z_95 * self.variance.sqrt();
        let low = self.expected - by_chance.hypot(self.expected - self.low) - SLACK;
        let high = self.expected + by_chance.hypot(self.high - self.expected) + SLACK;
        [low, high].map(|end| end.clamp(0.0, self.items))
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.items += other.items;
        self.expected += other.expected;
        self.low += other.low;
        self.high += other.high;
        self.variance += other.variance;
    }
}

/// Wilson's interval for a proportion p of n: `(p + k/2 +- sqrt(k p (1 - p) + k^2/4)) / (1 + k)`, with `k = z^2 / n`.
pub fn wilson(p: f64, n: f64) -> [f64; 2] {
    let k = Z_95 * Z_95 / n;
    let root = (k * p * (1.0 - p) + k * k / 4.0).sqrt();
    [-root, root].map(|offset| ((p + k / 2.0 + offset) / (1.0 + k)).clamp(0.0, 1.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_is_wilsons() {
        // Newcombe (1998), table II: 81 of 263.
        let [low, high] = wilson(81.0 / 263.0, 263.0);
        assert!((low - 0.2553).abs() < 1e-4 && (high - 0.3662).abs() < 1e-4);
    }

    #[test]
    fn a_tally_holds_what_its_own_model_draws() {
        let mut random = fastrand::Rng::with_seed(1);
        let probabilities: Vec<f64> = (0..400).map(|_| random.f64().sqrt()).collect();
        let mut tally = Tally::default();
        probabilities
            .iter()
            .for_each(|&probability| tally.add(1.0, probability as f32, odds_factor(0.3), Novelty::default()));
        let [low, high] = tally.interval();
        let holds = |_: &usize| {
            let error = 0.3 * ((0..12).map(|_| random.f64()).sum::<f64>() - 6.0);
            let happens = |&&p: &&f64| random.f64() < 1.0 / (1.0 + (1.0 - p) / p * (-error).exp());
            (low..=high).contains(&(probabilities.iter().filter(happens).count() as f64))
        };
        let held = (0..1000).filter(holds).count();
        assert!((935..=985).contains(&held), "{held}");
    }
}
