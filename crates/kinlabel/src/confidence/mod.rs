//! How far a fit and its labels can be trusted: each row's confidence, the accuracy estimate, the labels that look
//! wrong, and the groups that no label reaches. docs/method.md explains the method.

mod assessment;
mod cross_validation;
mod estimate;
mod features;
mod leakage;
mod novelty;
mod suspects;
mod weights;

pub(crate) use self::assessment::{Assessment, assess};
pub(crate) use self::cross_validation::cross_validate;
pub use self::estimate::{ClassEstimate, Estimate};
pub use self::weights::FittingCase;
pub(crate) use self::weights::fitting_cases;
