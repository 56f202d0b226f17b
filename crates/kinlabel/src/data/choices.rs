//! Enums whose values are spelled alike in options, files and messages.

/// Declares such an enum. It is written in lower case, and read in any.
macro_rules! choices {
    ($(#[$about:meta])* $name:ident { $($(#[$meta:meta])* $variant:ident),+ $(,)? }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        #[derive(strum::Display, strum::EnumString, strum::VariantNames, strum::VariantArray, strum::IntoStaticStr)]
        #[serde(rename_all = "lowercase")]
        #[strum(serialize_all = "lowercase", ascii_case_insensitive)]
        pub enum $name { $($(#[$meta])* $variant),+ }
    };
}
pub(crate) use choices;
