//! Settings that may be left automatic. Numbers are then `None` in Rust, and 0 in a settings file or an option.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::choices;

choices! {
    /// Whether a step is taken where it applies.
    Automatic {
        /// It is.
        Auto,
        /// It is never taken.
        Off,
    }
}

/// A number as the user wrote it, as a setting.
pub fn unless_zero<T: Default + PartialEq>(number: T) -> Option<T> {
    (number != T::default()).then_some(number)
}

pub fn serialize<T: Serialize + Default + Copy, S: Serializer>(setting: &Option<T>, out: S) -> Result<S::Ok, S::Error> {
    setting.unwrap_or_default().serialize(out)
}

pub fn deserialize<'de, T, D>(input: D) -> Result<Option<T>, D::Error>
where
    T: Deserialize<'de> + Default + PartialEq,
    D: Deserializer<'de>,
{
    T::deserialize(input).map(unless_zero)
}
