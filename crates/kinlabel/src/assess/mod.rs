//! How good predictions are: confidence and the estimate for a curator, protocols and measures for a researcher.

pub(crate) mod calibration;
mod confidence;
mod cross;
mod estimate;
mod folds;
mod kin;
mod protocol;
pub(crate) mod retrieval;
mod score;
mod verdict;

pub use self::estimate::{ClassEstimate, Estimate};
pub use self::protocol::Protocol;
pub(crate) use self::protocol::Trial;
pub use self::score::Score;
pub(crate) use self::score::{Confusion, mean};
pub(crate) use self::verdict::{Verdict, judge};
pub use crate::data::ChosenBy;

/// The value that this share of the `values` lies below; 0 if there are none.
pub(crate) fn quantile(mut values: Vec<f32>, share: f32) -> f32 {
    let Some(last) = values.len().checked_sub(1) else { return 0.0 };
    *values.select_nth_unstable_by((share * last as f32).round() as usize, f32::total_cmp).1
}
