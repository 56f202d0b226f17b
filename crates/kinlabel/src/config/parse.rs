//! The values of options, from their text.

use std::str::FromStr;

use strum::VariantNames;

use crate::OptionError;

/// Parses `text`, which was given for the option `name`, as one of the library's enums.
///
/// # Errors
/// If it is none of the enum's values. The error lists them.
pub fn parse_choice<T: FromStr + VariantNames>(name: &str, text: &str) -> Result<T, OptionError> {
    OptionError::parse(name, text, &format!("one of {}", T::VARIANTS.join(", ")))
}

pub(super) fn parse_whole<T: FromStr>(name: &str, text: &str) -> Result<T, OptionError> {
    OptionError::parse(name, text, "a whole number, not below 0")
}
