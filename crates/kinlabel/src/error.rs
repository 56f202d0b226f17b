//! The library's one error type.

use std::io;
use std::path::{Path, PathBuf};

/// The result of anything that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, with the values at fault and a way out.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input or a setting is wrong.
    #[error("{0}")]
    Invalid(String),
    /// A file could not be read.
    #[error("cannot read {}: {source}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// The system's reason.
        source: io::Error,
    },
    /// A file could not be written. What it held before is still there.
    #[error("cannot write {}: {source}", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// The system's reason.
        source: io::Error,
    },
    /// The machine or the network lacks something that the job needs.
    #[error("{0}")]
    Unavailable(String),
    /// The observer asked the run to stop.
    #[error("the run was cancelled")]
    Cancelled,
}

/// Who can put an error right; a caller maps it to an exit code or an exception class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The caller, by changing an input or a setting.
    Input,
    /// The system: disk, memory or network.
    System,
    /// Nobody: the run was stopped on request.
    Cancelled,
}

impl Error {
    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Invalid(_) | Self::Read { .. } => ErrorKind::Input,
            Self::Write { .. } | Self::Unavailable(_) => ErrorKind::System,
            Self::Cancelled => ErrorKind::Cancelled,
        }
    }

    pub(crate) fn reading(path: &Path) -> impl Fn(io::Error) -> Self + '_ {
        move |source| Self::Read { path: path.into(), source }
    }

    pub(crate) fn writing(path: &Path) -> impl Fn(io::Error) -> Self + '_ {
        move |source| Self::Write { path: path.into(), source }
    }

    /// Names the file whose content was at fault.
    pub(crate) fn in_file(self, path: &Path) -> Self {
        match self {
            Self::Invalid(message) if !message.starts_with(&format!("{} ", path.display())) => {
                Self::Invalid(format!("{}: {message}", path.display()))
            }
            other => other,
        }
    }
}

/// Builds an [`Error::Invalid`] from a format string.
macro_rules! invalid {
    ($($message:tt)+) => { $crate::Error::Invalid(format!($($message)+)) };
}

/// Returns an [`Error::Invalid`] unless the condition holds. A comparison with NaN does not hold.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::invalid!($($message)+));
        }
    };
}

/// Refuses each named field of `$params` that lies outside `$range`.
macro_rules! within {
    ($section:literal, $params:expr, $range:expr, $($field:ident),+) => {$(
        $crate::error::require!(
            $range.contains(&$params.$field),
            "{}.{} is {}; use {} to {}", $section, stringify!($field), $params.$field, $range.start(), $range.end()
        );
    )+};
}

pub(crate) use {invalid, require, within};
