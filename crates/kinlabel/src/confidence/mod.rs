//! How far a fit and its labels can be trusted: each row's confidence, the accuracy of the predictions and of the whole
//! table, the sizes of the classes, the labels that look wrong, and the groups that no label reaches. docs/trust.md
//! explains the method.

mod assessment;
mod background;
mod calibrator;
mod counts;
mod cross_validation;
mod estimate;
mod features;
mod groups;
mod interval;
mod leakage;
mod new_site;
mod novelty;
mod situation;
mod suspects;
mod table;
mod uncertainty;
mod weights;

pub(crate) use self::assessment::{Assessment, Evidence, assess};
pub(crate) use self::counts::count_classes;
pub(crate) use self::cross_validation::{cross_validate, cross_validate_sites};
pub use self::estimate::{ClassEstimate, Estimate};
pub use self::new_site::NewSite;
pub use self::table::TableAccuracy;
pub(crate) use self::uncertainty::Uncertainty;
pub(crate) use self::weights::FeatureVector;
