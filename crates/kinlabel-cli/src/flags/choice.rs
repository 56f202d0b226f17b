//! A flag whose value is one of the library's enums.

use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use kinlabel::settings::VariantNames;

/// Parses the enum, and lists its values in the help.
pub fn choice<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr + Clone + Send + Sync + 'static,
    T::Err: std::error::Error + Send + Sync,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|value| value.parse::<T>())
}
