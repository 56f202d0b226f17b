//! Summaries of a list of numbers.

use ndarray::ArrayView1;

/// The mean of the `values`; 0 if there are none.
pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0), |(sum, count), value| (sum + value, count + 1));
    sum / f64::from(count.max(1))
}

/// The value that this fraction of the `values` lies below; 0 if there are none.
pub fn quantile(mut values: Vec<f32>, fraction: f32) -> f32 {
    let Some(last) = values.len().checked_sub(1) else { return 0.0 };
    let rank = (fraction * last as f32).round() as usize;
    let (_, value, _) = values.select_nth_unstable_by(rank, f32::total_cmp);
    *value
}

pub fn median(values: Vec<f32>) -> f32 {
    quantile(values, 0.5)
}

/// From 0 if all `shares` are equal to 1 if one has everything: Simpson's index, less that of an even split.
pub fn concentration(shares: ArrayView1<f32>) -> f32 {
    if shares.len() < 2 {
        return 0.0;
    }
    let even = 1.0 / shares.len() as f32;
    ((shares.pow2().sum() - even) / (1.0 - even)).clamp(0.0, 1.0)
}
