//! The library's errors as Python's exceptions.

use kinlabel::{Error, ErrorKind, Spelling};
use pyo3::exceptions::{PyKeyboardInterrupt, PyOSError, PyValueError};
use pyo3::prelude::*;

/// Options as keywords, and commands as functions.
struct Keywords;

impl Spelling for Keywords {
    fn option(&self, name: &str) -> String {
        format!("`{}`", name.replace('-', "_"))
    }

    fn option_with(&self, name: &str, value: &str) -> String {
        format!("`{}={value:?}`", name.replace('-', "_"))
    }

    fn command(&self, name: &str) -> String {
        match name {
            // The page has no function.
            "review" => "the command `kinlabel review`".into(),
            _ => format!("`kinlabel.{name}`"),
        }
    }
}

pub fn raise(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    let message = error.message(&Keywords);
    match (error.root(), error.kind()) {
        // PyO3 picks the subclass, such as `FileNotFoundError`.
        (Error::Read { source, .. } | Error::Write { source, .. }, _) => {
            std::io::Error::new(source.kind(), message).into()
        }
        (_, ErrorKind::Input) => PyValueError::new_err(message),
        (_, ErrorKind::System) => PyOSError::new_err(message),
        (_, ErrorKind::Cancelled) => PyKeyboardInterrupt::new_err(()),
    }
}
