//! The library's one error type. Its messages are in [`wording`].

mod labels;
mod mismatches;
mod spelling;
mod wording;

use std::io;
use std::path::{Path, PathBuf};

pub use self::labels::LabelError;
pub use self::mismatches::{Conflict, Mention, Mismatches};
pub(crate) use self::spelling::first_few;
pub use self::spelling::{Remedy, Spelling};

/// The result of anything that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, with the values at fault. Its `Display` also gives a way out; see [`Error::message`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text explains its fields")]
pub enum Error {
    /// The content of an input is malformed, in a way that only a person can put right.
    Invalid(String),
    /// `error` was found in the file at `path`. [`Error::root`] looks through this.
    InFile { path: PathBuf, error: Box<Error> },
    /// A file could not be read.
    Read { path: PathBuf, source: io::Error },
    /// Another program wrote the file at `path` while the run was using it.
    InputChanged { path: PathBuf },
    /// A file could not be written. What it held before is still there.
    Write { path: PathBuf, source: io::Error },
    /// The output at `path` is also an input.
    WouldOverwrite { path: PathBuf },
    /// A file of this `format` comes from a later kinlabel.
    NewerVersion { format: &'static str, version: u64 },
    /// A model file is cut short or altered.
    DamagedModel { cause: String },

    /// A feature is NaN or infinite. `row` and `column` count from 0.
    NotFinite { row: usize, column: usize, value: f32 },
    /// There are `found` of `what`, which is past one of the [`limits`](crate::limits).
    LimitExceeded { what: &'static str, found: u64, limit: u64, advice: &'static str },
    /// `what` must have a row for each of the `items`, but has `rows`.
    RowCount { what: &'static str, rows: usize, items: usize },
    /// The graph wants `k` neighbours from lists that hold only `depth`.
    ListsTooShort { k: usize, depth: usize },
    /// The labels cannot be given to the items, or cannot be learnt from.
    Labels(LabelError),
    /// A model reads views of the `expected` widths, and was given the `found` ones.
    WrongDimensions { expected: Vec<usize>, found: Vec<usize> },
    /// A model was made with the `expected` backbone, and the `found` one has other weights or preprocessing.
    WrongBackbone { expected: String, found: String },

    /// An option could not be parsed.
    Option(OptionError),
    /// A setting lies outside the `allowed` range.
    OutOfRange { setting: String, value: String, allowed: String },
    /// These `options` would change nothing, for this `reason`.
    NoEffect { options: Vec<&'static str>, reason: &'static str },
    /// The job needs another option, or another command, to get past `problem`.
    Usage { problem: String, remedy: Remedy },

    /// This `work` needs more bytes of memory than are `available` under the `limit`.
    OutOfMemory { work: String, needed: u64, available: u64, limit: MemoryLimit },
    /// This build left out the Cargo `feature` that `what` needs.
    FeatureDisabled { what: &'static str, feature: &'static str },
    /// The machine or the network lacks something that the job needs.
    Unavailable(String),
    /// The observer asked the run to stop.
    Cancelled,
}

/// What bounds the memory of this process, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MemoryLimit {
    /// The machine's memory and swap.
    Machine(u64),
    /// The limit of its control group, as Slurm or a container sets it.
    ControlGroup(u64),
    /// The limit on its address space, as `ulimit -v` sets it.
    AddressSpace(u64),
}

/// Why an option's name and text could not be parsed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text explains its fields")]
pub enum OptionError {
    /// `name` is neither one of the `known` options nor the path of a setting.
    Unknown { name: String, known: &'static [&'static str] },
    /// The option `name` was given `value`, and takes what `expected` describes.
    BadValue { name: String, value: String, expected: String },
}

impl OptionError {
    /// Parses the `text` that was given for `name`, which takes what `expected` describes.
    pub(crate) fn parse<T: std::str::FromStr>(name: &str, text: &str, expected: &str) -> Result<T, Self> {
        text.parse().map_err(|_| Self::BadValue { name: name.into(), value: text.into(), expected: expected.into() })
    }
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
        match self.root() {
            Self::Write { .. } | Self::OutOfMemory { .. } | Self::Unavailable(_) => ErrorKind::System,
            Self::Cancelled => ErrorKind::Cancelled,
            _ => ErrorKind::Input,
        }
    }

    /// The error itself, without the name of the file that it was found in. Match on this.
    pub fn root(&self) -> &Self {
        match self {
            Self::InFile { error, .. } => error.root(),
            other => other,
        }
    }

    pub(crate) fn reading(path: &Path) -> impl Fn(io::Error) -> Self + '_ {
        move |source| Self::Read { path: path.into(), source }
    }

    pub(crate) fn writing(path: &Path) -> impl Fn(io::Error) -> Self + '_ {
        move |source| Self::Write { path: path.into(), source }
    }

    pub(crate) fn usage(problem: impl Into<String>, remedy: Remedy) -> Self {
        Self::Usage { problem: problem.into(), remedy }
    }

    pub(crate) fn no_effect(options: &[&'static str], reason: &'static str) -> Self {
        Self::NoEffect { options: options.into(), reason }
    }

    /// `what` cannot be done, since no backbone of the job compares pictures with texts.
    pub(crate) fn needs_text_backbone(what: &str) -> Self {
        let problem = format!("{what} needs the features of a backbone that reads text");
        Self::usage(problem, Remedy::Set("backbone", "siglip2-base"))
    }

    /// The same error as the cause of a `problem`, which the job does not have if `option` is off.
    pub(crate) fn unless_turned_off(self, problem: &str, option: &'static str) -> Self {
        match self {
            Self::Cancelled => self,
            cause => {
                Self::usage(format!("{problem}: {cause}. The job can also do without"), Remedy::Set(option, "off"))
            }
        }
    }

    /// Names the file whose content was at fault, unless the error names it already.
    pub(crate) fn in_file(self, path: &Path) -> Self {
        let names_a_file = match &self {
            Self::Read { .. } | Self::InputChanged { .. } | Self::InFile { .. } => true,
            Self::Invalid(message) => message.starts_with(&format!("{} ", path.display())),
            _ => false,
        };
        if names_a_file || self.kind() != ErrorKind::Input {
            return self;
        }
        Self::InFile { path: path.into(), error: Box::new(self) }
    }
}

impl From<LabelError> for Error {
    fn from(error: LabelError) -> Self {
        Self::Labels(error)
    }
}

impl From<kinlabel_kernels::factor::NotConverged> for Error {
    fn from(cause: kinlabel_kernels::factor::NotConverged) -> Self {
        Self::Invalid(format!("the features have no principal components, as {cause}; check them for extreme values"))
    }
}

impl From<OptionError> for Error {
    fn from(error: OptionError) -> Self {
        Self::Option(error)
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

/// Returns an [`Error::OutOfRange`] for the first named field of `$params` that lies outside `$range`.
macro_rules! within {
    ($section:literal, $params:expr, $range:expr, $($field:ident),+) => {$(
        $crate::error::check_range(concat!($section, ".", stringify!($field)), $params.$field, $range)?;
    )+};
}

pub(crate) use {invalid, require, within};

/// Refuses a setting that lies outside `range`, as NaN does.
pub(crate) fn check_range<T>(setting: &str, value: T, range: std::ops::RangeInclusive<T>) -> Result<()>
where
    T: PartialOrd + std::fmt::Display,
{
    if range.contains(&value) {
        return Ok(());
    }
    Err(Error::OutOfRange {
        setting: setting.into(),
        value: value.to_string(),
        allowed: format!("{} to {}", range.start(), range.end()),
    })
}

/// Refuses a count that is past its `limit`.
pub(crate) fn check_limit(what: &'static str, found: usize, limit: usize, advice: &'static str) -> Result<()> {
    if found <= limit {
        return Ok(());
    }
    Err(Error::LimitExceeded { what, found: found as u64, limit: limit as u64, advice })
}
